"""What a clone says about itself, without asking its remote."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from holdshort_probes.confidential import Confidential
from holdshort_probes.files import is_there, modified
from holdshort_probes.filters import second_look, switched_off
from holdshort_probes.git import (
    GitError,
    config_and_own,
    config_count,
    config_in_effect,
    config_variables,
    git,
    git_output,
    offline,
)
from holdshort_probes.push_rule import (
    HELPER_KEY,
    has_rule,
    helper_fault,
    helper_interpreter,
    outdated_fault,
    submodules,
    ways_round,
)
from holdshort_probes.urls import absolute

# What git keeps in its folder while an operation waits to be finished.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}
_KEPT_AS_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD")  # by reftable, which has no file for them
_AFFECTS_ACCESS = re.compile(
    r"(credential|http|ssh|protocol)\.|core\.(sshcommand|askpass|gitproxy)|remote\..*\.(uploadpack|proxy|vcs)"
)
# Git only warns of these, and exits 0.
_UNSEEN = re.compile(
    r"^warning: could not open directory '(.*)': |^(?!warning: )(.*): Permission denied$", re.MULTILINE
)
_REMOTE_URL = re.compile(r"remote\.(.+)\.url")
FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}  # in `git status --porcelain=v2`


class Upstream(Confidential, frozen=True):
    """The branch that a clone follows. Worktrees that follow the same one have equal values."""

    common_dir: str
    remote: str
    ref: str
    url: str  # may hold a password
    tracking_tip: str | None  # what the clone last heard; None without a tracking ref
    ssh_command: str | None
    # Equal for clones that would get the same answer from the remote.
    access: tuple[object, ...]

    @property
    def name(self) -> str:
        return f"{self.remote}/{self.ref.removeprefix('refs/heads/')}"


class Clone(Confidential, frozen=True):
    path: str
    read_at: float
    git_dir: str
    common_dir: str
    shallow: bool
    head: str | None  # None before the first commit
    branch: str | None  # None when detached
    upstream: Upstream | None
    urls: dict[str, str]  # by remote
    guarded: bool
    guard_fault: str | None
    guard_interpreter: str | None
    escapes: tuple[str, ...]  # the remotes, prefixes and submodules that get round its guard
    cached_ahead: int | None
    cached_behind: int | None
    changes: tuple[str, ...]
    unseen: tuple[str, ...]  # paths in the work tree that git could not look at
    sparse: bool
    operation: str | None
    locked_since: float | None

    @property
    def main_worktree(self) -> str | None:
        """Set for a linked worktree."""
        return self.common_dir.removesuffix("/.git") if self.git_dir != self.common_dir else None


class NoClone(Struct, frozen=True):
    path: str
    read_at: float
    cause: str
    missing: bool  # there is no clone here, as opposed to one that git could not read


class _Status(NamedTuple):
    head: str | None
    branch: str | None
    counts: tuple[int, ...]  # ahead and behind; empty without a tracking ref
    changes: tuple[str, ...]
    unseen: tuple[str, ...]


def read_clone(path: str) -> Clone | NoClone:
    if cause := no_clone_at(path):
        return NoClone(path, time.time(), cause, missing=True)
    try:
        return _read(path)
    except (GitError, OSError) as error:
        return NoClone(path, time.time(), str(error), missing=False)


def no_clone_at(path: str) -> str | None:
    """Why there is certainly none."""
    with suppress(OSError):
        if not is_there(f"{path}/.git"):
            return "not the top of a git work tree" if os.path.isdir(path) else "no such folder"
    return None


def _read(path: str) -> Clone:
    read_at = time.time()
    git_dir, common_dir = layout(path)
    entries, own = config_and_own(path)
    status = _status(path, entries)
    # The last value of a key wins, except that a fetch uses a remote's first address.
    config = dict(entries) | {key: value for key, value in reversed(entries) if key.endswith(".url")}
    urls, guarded = _fetch_urls(path, config), has_rule(own)
    cached_ahead, cached_behind = status.counts or (None, None)
    return Clone(
        path=path,
        read_at=read_at,
        git_dir=git_dir,
        common_dir=common_dir,
        shallow=os.path.exists(f"{common_dir}/shallow"),
        head=status.head,
        branch=status.branch,
        upstream=_upstream(path, common_dir, status, entries, urls),
        urls=urls,
        guarded=guarded,
        guard_fault=helper_fault(config.get(HELPER_KEY)) or outdated_fault(own, entries),
        guard_interpreter=helper_interpreter(config.get(HELPER_KEY)) if guarded else None,
        escapes=ways_round(path, entries) if guarded else (),
        cached_ahead=cached_ahead,
        cached_behind=cached_behind,
        changes=status.changes,
        unseen=status.unseen,
        sparse=config.get("core.sparsecheckout") == "true",
        operation=_operation(path, git_dir),
        locked_since=modified(Path(git_dir, "index.lock")),
    )


def _operation(path: str, git_dir: str) -> str | None:
    signs = {name for name in _OPERATIONS if os.path.exists(f"{git_dir}/{name}")}
    if os.path.isdir(f"{git_dir}/reftable"):
        roots = git_output(path, "for-each-ref", "--include-root-refs", "--format=%(refname)", *_KEPT_AS_REFS)
        signs.update(roots.split())
    return next((operation for name, operation in _OPERATIONS.items() if name in signs), None)


def _upstream(
    path: str, common_dir: str, status: _Status, entries: list[tuple[str, str]], urls: dict[str, str]
) -> Upstream | None:
    config = dict(entries)
    remote, ref = (config.get(f"branch.{status.branch}.{key}") for key in ("remote", "merge"))
    if not (status.branch and ref and remote) or remote == ".":
        return None
    tracking_tip = None
    if status.counts:
        tracking_tip = git_output(path, "rev-parse", "@{u}") if any(status.counts) else status.head
    url, ssh_command = urls.get(remote, remote), config.get("core.sshcommand")
    logins = [(key, value) for key, value in entries if _AFFECTS_ACCESS.match(key)]
    access = (absolute(url, path), ssh_command and path, *logins)  # a command may name a key in the clone
    return Upstream(common_dir, remote, ref, url, tracking_tip, ssh_command, access)


def layout(path: str) -> tuple[str, str]:
    """The git folder and the common one. Git is asked only when they are not simply `.git`."""
    usual = os.path.realpath(f"{path}/.git")
    if os.path.isdir(usual) and not os.path.exists(f"{usual}/commondir"):
        return usual, usual
    answers = (
        git_output(path, "--git-dir=.git", "rev-parse", flag) for flag in ("--git-dir", "--git-common-dir")
    )
    git_dir, common_dir = (os.path.realpath(os.path.join(path, answer)) for answer in answers)
    return git_dir, common_dir


def _status(path: str, config: list[tuple[str, str]]) -> _Status:
    flags = ("--porcelain=v2", "--branch", "--ahead-behind", "--untracked-files=normal", "--no-renames", "-z")
    headers, changes, edited = {}, [], []
    no_filters = switched_off(
        [*config, *(each for inner in submodules(path) for each in config_in_effect(inner))]
    )
    # The ceiling keeps git from climbing out of a broken .git to report on an enclosing clone.
    env = offline() | {"GIT_CEILING_DIRECTORIES": os.path.dirname(path)}
    env |= config_variables(no_filters, config_count(env))
    if not (result := git(path, "status", *flags, env=env)).ok:
        raise GitError(result.complaint)
    for entry in result.out.split("\0")[:-1]:
        if entry[0] == "#":
            _, key, value = entry.split(" ", 2)
            headers[key] = value
        else:
            changes.append(entry.split(" ", FIELDS_BEFORE_PATH[entry[0]])[-1])
            if entry.startswith("1 .M N") and len(set(entry.split(" ")[3:6])) == 1:  # only its content
                edited.append(changes[-1])
    changed = second_look(path, edited) if edited and no_filters else {}
    unseen = [folder or file for folder, file in _UNSEEN.findall(result.err)]
    unseen += (name for name, answer in changed.items() if answer is None)
    if headers["branch.head"] == "(unknown)":
        raise GitError("the ref of its branch is empty or unreadable")
    return _Status(
        head=None if headers["branch.oid"] == "(initial)" else headers["branch.oid"],
        branch=None if headers["branch.head"] == "(detached)" else headers["branch.head"],
        counts=tuple(abs(int(count)) for count in headers.get("branch.ab", "").split()),
        changes=tuple(name for name in changes if changed.get(name, True)),
        unseen=tuple(dict.fromkeys(unseen)),
    )


def _fetch_urls(path: str, config: dict[str, str]) -> dict[str, str]:
    urls = {named[1]: url for key, url in config.items() if (named := _REMOTE_URL.fullmatch(key))}
    if any(key.endswith(".insteadof") for key in config):  # let git apply its own rewriting rules
        return {name: git_output(path, "ls-remote", "--get-url", "--", name) for name in urls}
    return urls
