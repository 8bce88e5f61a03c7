"""Guarding one clone, in its own git config."""

import json
import os
import shlex
from collections.abc import Iterator
from functools import partial

from holdshort.config.places import Places
from holdshort.errors import Refused
from holdshort.guards.push_rule import LOCAL_PREFIXES, push_rule
from holdshort.guards.steps import Step
from holdshort_probes.git import git, git_output, toplevel
from holdshort_probes.guards import PUSH_PREFIX, RULE_KEY

BEFORE_KEY = "holdshort.before"  # the values that we replaced, to put back on removal

# `guard run` and `guard profile` exempt local paths by longer prefixes. Among equals git takes the first
# that it read, and it reads a clone's config before the environment.
_LOCAL_RULES = {f"url.{PUSH_PREFIX}{prefix}.pushInsteadOf": prefix for prefix in LOCAL_PREFIXES}

# The LFS hook runs before we do, and would upload content that nobody has approved. Its uploads go instead
# to a transfer agent that refuses them; downloads are untouched.
_NO_LFS = "file:///holdshort/no-lfs"
_LFS_REFUSAL = {"error": {"code": 1, "message": "holdshort: NOT PUSHED: Git LFS files cannot be parked"}}
_LFS_SETTINGS = {
    "lfs.pushurl": _NO_LFS,
    f"url.{_NO_LFS}.pushInsteadOf": _NO_LFS,  # LFS applies git's rules to it, ours included
    f"lfs.{_NO_LFS}.standalonetransferagent": "holdshort",
    "lfs.customtransfer.holdshort.direction": "upload",
    "lfs.customtransfer.holdshort.concurrent": "false",
    "lfs.customtransfer.holdshort.path": "sh",
    "lfs.customtransfer.holdshort.args": shlex.join(["-c", 'read init; echo "$0"', json.dumps(_LFS_REFUSAL)]),
}

Values = dict[str, list[str]]


def clone_at(path: str, *, may_be_gone: bool = False) -> str:
    if may_be_gone and not os.path.exists(path):
        return os.path.realpath(path)
    if (top := toplevel(path)) is None:
        raise Refused(f"{path} is not inside a git work tree")
    return top


def with_submodules(clone: str) -> list[str]:
    """`push --recurse-submodules` pushes each from its own config."""
    if not os.path.exists(f"{clone}/.gitmodules"):
        return [clone]
    listing = git_output(clone, "submodule", "--quiet", "foreach", "--recursive", r'printf "%s\0" "$PWD"')
    return [clone, *filter(None, listing.split("\0"))]


def plan_install(clone: str, places: Places) -> Iterator[Step]:
    for path in with_submodules(clone):
        wanted: Values = {
            key: [value] for key, value in (push_rule(places) | _LOCAL_RULES | _LFS_SETTINGS).items()
        }
        wanted |= _escaping_addresses(path)
        before = _before(path)
        before |= {key: _values(path, key) for key in wanted if key not in before}
        yield from _changes(path, {BEFORE_KEY: [json.dumps(before)], **wanted})


def plan_removal(clone: str) -> Iterator[Step]:
    for path in with_submodules(clone) if os.path.exists(clone) else ():
        # The rule first: without its helper it would only make every push fail.
        restored = dict(sorted(_before(path).items(), key=lambda item: not item[0].startswith("url.")))
        for key in restored:
            if key.startswith("remote.") and restored[key]:  # the user may have changed the address since
                restored[key] = [url.removeprefix(PUSH_PREFIX) for url in _values(path, key)]
        yield from _changes(path, {**restored, BEFORE_KEY: []})


def _escaping_addresses(path: str) -> Iterator[tuple[str, list[str]]]:
    """A `pushurl`, or a longer `pushInsteadOf` of the user's, beats our rule. Those are redirected by name."""
    for remote in git_output(path, "remote").split():
        urls = git_output(
            path, "-c", f"{RULE_KEY}=", "remote", "get-url", "--push", "--all", "--", remote
        ).splitlines()
        if not all(url.startswith(PUSH_PREFIX) for url in urls):
            yield f"remote.{remote}.pushurl", [PUSH_PREFIX + url.removeprefix(PUSH_PREFIX) for url in urls]


def _changes(path: str, wanted: Values) -> Iterator[Step]:
    for key, values in wanted.items():
        if values != _values(path, key):
            said = f"set {key} = {', '.join(values) or '(empty)'}" if values else f"unset {key}"
            if key in _LFS_SETTINGS or key in _LOCAL_RULES:
                said = (
                    f"{'set' if values else 'unset'} lfs.*, which refuses uploads"
                    if key == "lfs.pushurl"
                    else ""
                )
            yield Step(path, "" if key == BEFORE_KEY else said, partial(_set, path, key, values))


def _set(path: str, key: str, values: list[str]) -> None:
    if not values:
        git_output(path, "config", "--local", "--unset-all", key)
    for index, value in enumerate(values):
        git_output(path, "config", "--local", "--add" if index else "--replace-all", key, value)


def _values(path: str, key: str) -> list[str]:
    return git(path, "config", "--local", "-z", "--get-all", key).out.split("\0")[:-1]


def _before(path: str) -> Values:
    before: Values = json.loads(next(iter(_values(path, BEFORE_KEY)), "{}"))
    return before
