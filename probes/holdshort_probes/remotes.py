"""What a clone's remote has now, asked so that an agent working in the clone never notices."""

import hashlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from holdshort_probes.clones import Clone, NoClone, Upstream
from holdshort_probes.files import Unreadable, read_bytes
from holdshort_probes.git import GitDir, GitError, git, git_output
from holdshort_probes.locks import flocked
from holdshort_probes.runner import current_scope
from holdshort_probes.ssh import Connections
from holdshort_probes.urls import on_a_forge

FEW_REFS = 32_000  # bytes of packed-refs, or about 500
AFTER_REFUSAL = (
    900  # seconds before we try a refused login again: any sooner could get the account locked out
)

# An ordinary fetch moves tracking refs and FETCH_HEAD, which breaks an agent's pulls and defeats its
# --force-with-lease. The empty refmap is what keeps git from moving the tracking ref as well.
_PRIVATE_FETCH = (
    *("-c", "fetch.writeCommitGraph=false", "-c", "core.logAllRefUpdates=false"),
    *("fetch", "--quiet", "--refmap=", "--no-write-fetch-head", "--no-tags", "--no-prune"),
    *("--no-auto-maintenance", "--no-recurse-submodules"),
)
# After a 401, git has the user's helpers erase the saved login, and no later try could succeed.
_GET_ONLY = (
    *("-c", "credential.helper="),
    *("-c", 'credential.helper=!f() { test "$1" = get && GIT_CONFIG_PARAMETERS= git credential fill; }; f'),
)
_REFUSED_LOGIN = re.compile(
    r"permission denied \(|permission denied, please|authentication fail|could not read (username|password)"
    r"|host key verification failed|returned error: 40[13]|access denied",
    re.IGNORECASE,
)
_NO_SUCH_REPOSITORY = re.compile(
    r"repository ('.*' )?not found|cannot find repository|repository does not exist|project .* could not be found",
    re.IGNORECASE,
)


class Answer(Struct, frozen=True):
    at: float
    fetched: bool  # False: only listed, so the tip's objects may not be in the clone
    tip: str | None = None  # None without an error: the remote has no such branch
    error: str | None = None

    @property
    def login_refused(self) -> bool:
        return bool(self.error and refuses_login(self.error))

    @property
    def method(self) -> str:
        return "a private git fetch" if self.fetched else "git ls-remote"


class Distance(Struct, frozen=True):
    ahead: int
    behind: int


class Reading(Struct, frozen=True):
    """A clone, its remote's answer once there is one, and the distance where it can be counted."""

    clone: Clone | NoClone
    answer: Answer | None = None
    distance: Distance | None = None
    outgoing: tuple[str, ...] = ()


def refuses_login(complaint: str) -> bool:
    return bool(_REFUSED_LOGIN.search(complaint))


def is_missing(complaint: str) -> bool:
    """A forge answered, and has no such repository for this login."""
    return bool(_NO_SUCH_REPOSITORY.search(complaint))


def fetch(clone: Clone, upstream: Upstream, connections: Connections, deadline: float) -> Answer:
    """Never for a shallow clone or Hermes's own: a fetch there can pull the whole history."""
    # Flat names, so that a branch `a` and a later `a/b` cannot collide.
    private = "refs/holdshort/" + hashlib.sha256(os.fsencode(upstream.name)).hexdigest()[:16]
    arguments = (*_PRIVATE_FETCH, "--", upstream.remote, f"+{upstream.ref}:{private}")
    try:
        with _our_turn(upstream.common_dir, 2 * deadline):
            _exchange(clone, upstream, connections, deadline, arguments)
            tip = git_output(clone.path, "rev-parse", "--verify", private)
    except (GitError, OSError) as error:
        branch_is_gone = "couldn't find remote ref" in str(error)
        return Answer(time.time(), fetched=True, error=None if branch_is_gone else str(error))
    return Answer(time.time(), fetched=True, tip=tip)


def list_tip(clone: Clone, upstream: Upstream, connections: Connections, deadline: float) -> Answer:
    if upstream.url.startswith("/"):  # on this disk: one process can say what would take a listing three
        show = ("show-ref", "--verify", "--hash", upstream.ref)
        if (direct := git(GitDir(upstream.url), *show, deadline=deadline)).ok:
            return Answer(time.time(), fetched=False, tip=direct.out.strip())
    # With --heads the remote leaves out its tags and pull requests.
    flags = ["--heads"] if upstream.ref.startswith("refs/heads/") else []
    arguments = ("ls-remote", *flags, "--", upstream.remote, upstream.ref)
    try:
        lines = _exchange(clone, upstream, connections, deadline, arguments).splitlines()
    except (GitError, OSError) as error:
        return Answer(time.time(), fetched=False, error=str(error))
    # The pattern also matches as a suffix of other names.
    tips = (line.split()[0] for line in lines if line.endswith(f"\t{upstream.ref}"))
    return Answer(time.time(), fetched=False, tip=next(tips, None))


def ask(
    clone: Clone, upstream: Upstream, connections: Connections, deadline: float, *, list_only: bool
) -> Answer:
    """In one exchange, since a fetch that finds nothing new costs what a listing does."""
    return (list_tip if list_only or clone.shallow else fetch)(clone, upstream, connections, deadline)


def compare(clone: Clone, answer: Answer) -> Reading:
    if not (clone.head and answer.tip):
        return Reading(clone, answer)
    if clone.head == answer.tip:
        return Reading(clone, answer, Distance(0, 0))
    # --missing keeps a partial clone from fetching a tip that we only listed.
    either_side = f"{clone.head}...{answer.tip}"
    result = git(clone.path, "rev-list", "--missing=allow-any", "--left-right", either_side)
    commits = result.out.split()
    if not result.ok or _cut_off(clone, {commit[1:] for commit in commits}):
        return Reading(clone, answer)  # history is missing, so any count would be invented
    outgoing = tuple(commit[1:] for commit in commits if commit[0] == "<")
    return Reading(clone, answer, Distance(len(outgoing), len(commits) - len(outgoing)), outgoing)


def dropped_commits(clone: str, old_tip: str, new_tip: str) -> bool:
    """Only if that is certain: where the commits were not fetched, or history is cut off, nothing is claimed."""
    offline = os.environ | {"GIT_NO_LAZY_FETCH": "1"}
    definite_no = git(clone, "merge-base", "--is-ancestor", old_tip, new_tip, env=offline).code == 1
    return definite_no and git(clone, "rev-parse", "--is-shallow-repository").out.strip() == "false"


def _cut_off(clone: Clone, commits: set[str]) -> bool:
    """Whether a shallow clone may lack the parents of one of these."""
    with suppress(Unreadable):
        return not commits.isdisjoint(
            os.fsdecode(read_bytes(Path(clone.common_dir, "shallow")) or b"").split()
        )
    return True


def _exchange(
    clone: Clone, upstream: Upstream, connections: Connections, deadline: float, arguments: Sequence[str]
) -> str:
    with connections.reach(upstream.url, clone.path, upstream.ssh_command, deadline) as env:
        settings = (*_protocol(clone, upstream), *_GET_ONLY)
        return git_output(clone.path, *settings, *arguments, env=env, deadline=deadline)


def _protocol(clone: Clone, upstream: Upstream) -> tuple[str, ...]:
    """Version 0 saves a round trip, but sends every ref: not for a forge with its pull requests, or many tags."""
    with suppress(OSError):
        if os.path.getsize(f"{clone.common_dir}/packed-refs") < FEW_REFS and not on_a_forge(upstream.url):
            return ("-c", "protocol.version=0")
    return ()


@contextmanager
def _our_turn(common_dir: str, patience: float) -> Iterator[None]:
    """Two fetches into one ref fail each other. Git never flocks its folder, so only we meet this lock."""
    give_up = time.monotonic() + patience
    while time.monotonic() < give_up and not current_scope().cancelled:
        with flocked(common_dir) as lock:
            if lock is not None:
                yield
                return
        time.sleep(0.01)
    raise GitError("another Holdshort fetch of this clone did not finish")
