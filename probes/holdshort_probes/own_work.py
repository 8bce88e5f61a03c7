"""What was made in a clone, and what was pushed from it, by its own reflogs."""

import re

from msgspec import Struct

from holdshort_probes.git import git_output
from holdshort_probes.push_rule import PUSH_PREFIX

_ENTRY = re.compile(r"^(\w+) (\S+)@\{(\d+)\} (.*)", re.MULTILINE)
_MAKES_A_COMMIT = re.compile(
    r"(commit|revert|am)\b|cherry-pick: (?!fast-forward)"
    r"|(rebase|pull)[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\)|(merge|pull).*: Merge made by"
)


class OwnWork(Struct, frozen=True):
    made: frozenset[str]
    pushed: dict[str, tuple[str, str]]  # the remote and the ref of each tip that git saw land


def read_own_work(clone: str, since: float) -> OwnWork:
    listing = git_output(
        clone, "log", "--walk-reflogs", "--all", "--date=unix", "--no-show-signature", "--format=%H %gD %gs"
    )
    made, pushed = set(), {}
    for commit, ref, at, action in _ENTRY.findall(listing):
        if int(at) < int(since):
            continue
        if action == "update by push" and ref.startswith("refs/remotes/"):
            remote, _, branch = ref.removeprefix("refs/remotes/").partition("/")
            pushed[commit] = (remote, f"refs/heads/{branch}")
        elif _MAKES_A_COMMIT.match(action):
            made.add(commit)
    return OwnWork(frozenset(made), pushed)


def addresses(clone: str) -> list[tuple[str, str]]:
    """Each remote's name with each place that it pushes to or fetches from."""
    listed = re.findall(r"^(.*)\t(.*) \((?:fetch|push)\)", git_output(clone, "remote", "-v"), re.MULTILINE)
    return list(dict.fromkeys((name, url.removeprefix(PUSH_PREFIX)) for name, url in reversed(listed)))
