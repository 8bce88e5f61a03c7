"""A clone's uncommitted changes, listed without running its filters."""

import os
from collections.abc import Iterator

from holdshort_probes.clones import FIELDS_BEFORE_PATH
from holdshort_probes.filters import switched_off
from holdshort_probes.git import config_count, config_variables, git, git_output, scoped_config
from holdshort_probes.push_rule import submodules

# A submodule's work tree is asked by itself, since it has filters of its own.
_STATUS = ("status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=dirty")


def uncommitted(folder: str) -> Iterator[tuple[str, str]]:
    """Each changed or untracked path of the clone that holds this folder, if one does, with git's entry for it."""
    if top := git(folder, "rev-parse", "--show-toplevel").out.removesuffix("\n"):
        for clone in (top, *submodules(top)):
            for entry in _status(clone).split("\0"):
                if fields := FIELDS_BEFORE_PATH.get(entry[:1]):
                    yield os.path.join(clone, entry.split(" ", fields)[-1]), entry


def _status(clone: str) -> str:
    config = scoped_config(clone)
    settings = switched_off((key, value) for _, key, value in config)
    settings.append(("core.excludesFile", os.devnull))  # the answer must not depend on whose HOME asks
    untracked = "no" if ("local", "status.showuntrackedfiles", "no") in config else "all"
    env = os.environ | config_variables(settings, config_count(os.environ))
    return git_output(clone, *_STATUS, f"--untracked-files={untracked}", env=env)
