"""A clone's uncommitted changes, listed without running its filters."""

import os
from collections.abc import Iterator

from holdshort_probes.git import config_count, config_variables, git, git_output, scoped_config
from holdshort_probes.push_rule import submodules

# A submodule's work tree is asked by itself, since it has filters of its own.
_STATUS = ("status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=dirty")
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


def uncommitted(folder: str) -> Iterator[tuple[str, str]]:
    """Each changed or untracked path of the clone that holds this folder, if one does, with git's entry for it."""
    if top := git(folder, "rev-parse", "--show-toplevel").out.removesuffix("\n"):
        for clone in (top, *submodules(top)):
            for entry in _status(clone).split("\0"):
                if fields := _FIELDS_BEFORE_PATH.get(entry[:1]):
                    yield os.path.join(clone, entry.split(" ", fields)[-1]), entry


def _status(clone: str) -> str:
    config = scoped_config(clone)
    filters = {key.rpartition(".")[0] for _, key, _ in config if key.startswith("filter.")}
    settings = [(f"{name}.{key}", "") for name in filters for key in ("clean", "process", "required")]
    settings.append(("core.excludesFile", os.devnull))  # the answer must not depend on whose HOME asks
    untracked = "no" if ("local", "status.showuntrackedfiles", "no") in config else "all"
    env = os.environ | config_variables(settings, config_count(os.environ))
    return git_output(clone, *_STATUS, f"--untracked-files={untracked}", env=env)
