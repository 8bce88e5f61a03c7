"""What a clone says about itself, without asking its remote."""

import os
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from holdshort_probes.files import modified
from holdshort_probes.git import GitError, git, git_output, settings
from holdshort_probes.guards import helper_fault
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
_AFFECTS_ACCESS = re.compile(
    r"(credential|http|ssh|protocol)\.|core\.(sshcommand|askpass|gitproxy)|remote\..*\.(uploadpack|proxy|vcs)"
)
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}  # in `git status --porcelain=v2`


@dataclass(frozen=True)
class Upstream:
    """The branch that a clone follows. Worktrees that follow the same one have equal values."""

    common_dir: str
    remote: str
    ref: str
    url: str = field(repr=False)  # may hold a password
    tracking_tip: str | None  # what the clone last heard; None without a tracking ref
    ssh_command: str | None = field(repr=False)
    access: tuple[object, ...] = field(
        repr=False
    )  # equal for clones that would get the same answer from the remote

    @property
    def name(self) -> str:
        return f"{self.remote}/{self.ref.removeprefix('refs/heads/')}"


@dataclass(frozen=True)
class Clone:
    path: str
    read_at: float
    git_dir: str
    common_dir: str
    shallow: bool
    head: str | None  # None before the first commit
    branch: str | None  # None when detached
    upstream: Upstream | None
    urls: dict[str, str] = field(repr=False)  # by remote
    push_urls: tuple[tuple[str, str], ...] = field(repr=False)  # remote and address, after rewriting
    guarded: bool
    guard_fault: str | None
    cached_ahead: int | None
    cached_behind: int | None
    changes: tuple[str, ...]
    operation: str | None
    locked_since: float | None

    @property
    def main_worktree(self) -> str | None:
        """Set for a linked worktree."""
        return self.common_dir.removesuffix("/.git") if self.git_dir != self.common_dir else None


@dataclass(frozen=True)
class NoClone:
    path: str
    read_at: float
    cause: str
    missing: bool  # there is no clone here, as opposed to one that git could not read


def read_clone(path: str) -> Clone | NoClone:
    try:
        os.lstat(f"{path}/.git")
        return _read(path)
    except (FileNotFoundError, NotADirectoryError):
        cause = "not the top of a git work tree" if os.path.isdir(path) else "no such folder"
        return NoClone(path, time.time(), cause, missing=True)
    except (GitError, OSError) as error:
        return NoClone(path, time.time(), str(error), missing=False)


def _read(path: str) -> Clone:
    read_at = time.time()
    git_dir, common_dir = _layout(path)
    headers, changes = _status(path)
    in_effect = settings(path)
    config = {key: value for _, key, value in in_effect}
    config |= {
        key: value for _, key, value in reversed(in_effect) if key.endswith(".url")
    }  # fetches use the first
    counts = [abs(int(count)) for count in headers.get("branch.ab", "").split()]
    urls, push_urls = _remotes(path, config)
    branch = None if headers["branch.head"] == "(detached)" else headers["branch.head"]
    remote, ref = (config.get(f"branch.{branch}.{key}") for key in ("remote", "merge"))
    upstream = None
    if branch and ref and remote and remote != ".":
        tracking_tip = (
            git_output(path, "rev-parse", "@{u}")
            if any(counts)
            else headers["branch.oid"]
            if counts
            else None
        )
        own = ((key, value) for _, key, value in in_effect if _AFFECTS_ACCESS.match(key))
        relative = path if "core.sshcommand" in config else None  # it may name a key inside the clone
        access = (absolute(urls.get(remote, remote), path), relative, *own)
        upstream = Upstream(
            common_dir,
            remote,
            ref,
            urls.get(remote, remote),
            tracking_tip,
            config.get("core.sshcommand"),
            access,
        )
    return Clone(
        path=path,
        read_at=read_at,
        git_dir=git_dir,
        common_dir=common_dir,
        shallow=os.path.exists(f"{common_dir}/shallow"),
        head=None if headers["branch.oid"] == "(initial)" else headers["branch.oid"],
        branch=branch,
        upstream=upstream,
        urls=urls,
        push_urls=push_urls,
        guarded="url.holdshort::.pushinsteadof" in config,
        guard_fault=helper_fault(config.get("alias.remote-holdshort")),
        cached_ahead=counts[0] if counts else None,
        cached_behind=counts[1] if counts else None,
        changes=changes,
        operation=next((op for name, op in _OPERATIONS.items() if os.path.exists(f"{git_dir}/{name}")), None),
        locked_since=modified(Path(git_dir, "index.lock")),
    )


def _layout(path: str) -> tuple[str, str]:
    """The git folder and the common one. Git is asked only when they are not simply `.git`."""
    usual = os.path.realpath(f"{path}/.git")
    if os.path.isdir(usual) and not os.path.exists(f"{usual}/commondir"):
        return usual, usual
    answers = (
        git_output(path, "--git-dir=.git", "rev-parse", flag) for flag in ("--git-dir", "--git-common-dir")
    )
    git_dir, common_dir = (os.path.realpath(os.path.join(path, answer)) for answer in answers)
    return git_dir, common_dir


def _status(path: str) -> tuple[dict[str, str], tuple[str, ...]]:
    flags = ("--porcelain=v2", "--branch", "--ahead-behind", "--untracked-files=normal", "--no-renames", "-z")
    headers, changes = {}, []
    # The ceiling keeps git from climbing out of a broken .git to report on an enclosing clone.
    env = os.environ | {"GIT_CEILING_DIRECTORIES": os.path.dirname(path)}
    for entry in git_output(path, "status", *flags, env=env).split("\0")[:-1]:
        if entry[0] == "#":
            _, key, value = entry.split(" ", 2)
            headers[key] = value
        else:
            changes.append(entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])[-1])
    return headers, tuple(changes)


def _remotes(path: str, config: dict[str, str]) -> tuple[dict[str, str], tuple[tuple[str, str], ...]]:
    urls = {
        key[7:-4]: url for key, url in config.items() if key.startswith("remote.") and key.endswith(".url")
    }
    if not any(key.endswith(("insteadof", ".pushurl")) for key in config):
        return urls, tuple(urls.items())
    # Let git apply its own rewriting rules.
    return {name: git_output(path, "ls-remote", "--get-url", "--", name) for name in urls}, tuple(
        (name, url)
        for name in urls
        for url in git(path, "remote", "get-url", "--push", "--all", "--", name).out.splitlines()
    )
