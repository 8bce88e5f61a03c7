"""What a clone's remote has now, asked without writing a byte in the clone."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from holdshort_probes.clones import Clone, NoClone, Upstream, layout
from holdshort_probes.files import Unreadable, read_bytes
from holdshort_probes.git import GitDir, GitError, git, git_output, offline
from holdshort_probes.heard import Heard
from holdshort_probes.object_cache import ObjectCache
from holdshort_probes.refusals import Refusals
from holdshort_probes.ssh import Connections
from holdshort_probes.urls import on_a_forge

FEW_REFS = 32_000  # bytes of packed-refs, or about 500
AFTER_REFUSAL = 900  # seconds before we try a refused login again: any sooner could get the account locked

# Objects only. Moving tracking refs and FETCH_HEAD would break an agent's pulls and defeat its
# --force-with-lease. The empty refmap is what keeps git from moving the tracking ref.
FETCH_OBJECTS = (
    *("-c", "fetch.writeCommitGraph=false", "-c", "fetch.unpackLimit=1", "-c", "fetch.bundleURI="),
    *("fetch", "--quiet", "--refmap=", "--no-write-fetch-head", "--no-tags", "--no-prune"),
    *("--no-auto-maintenance", "--no-recurse-submodules"),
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
    tip: str | None = None  # None without an error: the remote has no such branch
    error: str | None = None
    objects: str | None = None  # our cache, where the clone may lack the tip's history
    fetch_error: str | None = None  # the tip is known all the same

    @property
    def login_refused(self) -> bool:
        return bool(self.error and refuses_login(self.error))

    @property
    def outcome(self) -> str:
        return "no answer" if self.error else self.tip or "no branch"


class Distance(Struct, frozen=True):
    ahead: int
    behind: int
    related: bool = True


class Reading(Struct, frozen=True):
    """A clone, its remote's answer once there is one, and the distance where it can be counted."""

    clone: Clone | NoClone
    answer: Answer | None = None
    distance: Distance | None = None
    outgoing: tuple[str, ...] = ()


class Remotes:
    """The means of asking, for one pass or for one sweep after another."""

    def __init__(self, state: Path, deadline: float, *, share_ssh: bool = True) -> None:
        self.deadline = deadline
        self.connections = Connections(share=share_ssh)
        self.cache = ObjectCache(state / "cache")
        self.heard = Heard(state / "heard")
        self._refusals = Refusals()

    def start_round(self) -> None:
        self._refusals = Refusals()
        self.connections.forget()

    def ask(self, clone: Clone, upstream: Upstream, *, list_only: bool) -> Answer:
        answer = self.list_tip(clone, upstream)
        self.heard.note(upstream, answer.outcome)
        return answer if list_only else self.with_history(clone, upstream, answer)

    def list_tip(self, clone: Clone, upstream: Upstream) -> Answer:
        if upstream.url.startswith("/"):  # on this disk: one process can say what would take a listing three
            show = ("show-ref", "--verify", "--hash", upstream.ref)
            if (direct := git(GitDir(upstream.url), *show, deadline=self.deadline)).ok:
                return Answer(time.time(), direct.out.strip())
        # With --heads the remote leaves out its tags and pull requests.
        flags = ["--heads"] if upstream.ref.startswith("refs/heads/") else []
        try:
            listing = self.exchange(clone, upstream, "ls-remote", *flags, "--", upstream.remote, upstream.ref)
        except (GitError, OSError) as error:
            return Answer(time.time(), error=str(error))
        # The pattern also matches as a suffix of other names.
        tips = (line.split()[0] for line in listing.splitlines() if line.endswith(f"\t{upstream.ref}"))
        return Answer(time.time(), next(tips, None))

    def with_history(self, clone: Clone, upstream: Upstream, listed: Answer) -> Answer:
        """Never for a shallow clone or Hermes's own: a fetch there can pull the whole history."""
        if listed.tip is None or listed.tip in (clone.head, upstream.tracking_tip) or clone.shallow:
            return listed
        cached = self.cache.of(clone.common_dir)
        tip = f"{listed.tip}^{{commit}}"  # from git 2.45, --missing would also forgive a bare id that is missing
        whole = ("rev-list", "--quiet", "--missing=allow-any", tip, f"^{clone.head}")
        if cached and git(clone.path, *whole, objects=cached, env=offline()).ok:
            return replace(listed, objects=cached)
        try:
            with self.cache.filling(clone.common_dir, 2 * self.deadline) as objects:
                self._fetch(clone, upstream, listed.tip, objects)
        except (GitError, OSError) as error:
            return replace(listed, fetch_error=str(error))
        return replace(listed, objects=str(objects))

    def exchange(self, clone: Clone, upstream: Upstream, *arguments: str, objects: str | None = None) -> str:
        with (
            self._refusals.asking(upstream.url, upstream.access[1:]),
            self.connections.reach(upstream.url, clone.path, upstream.ssh_command, self.deadline) as env,
        ):
            command = (*_protocol(clone, upstream), *arguments)
            return git_output(clone.path, *command, env=env, objects=objects, deadline=self.deadline)

    def _fetch(self, clone: Clone, upstream: Upstream, tip: str, objects: Path) -> None:
        last = objects / "info/last-tip"  # no ref names it, so git must be told that we have it
        have = ["HEAD", "refs/remotes/*", *os.fsdecode(read_bytes(last) or b"").split()]
        hints = (f"--negotiation-tip={each}" for each in have)
        self.exchange(
            clone, upstream, *FETCH_OBJECTS, *hints, "--", upstream.remote, upstream.ref, objects=str(objects)
        )
        last.write_text(tip)


def refuses_login(complaint: str) -> bool:
    return bool(_REFUSED_LOGIN.search(complaint))


def is_missing(complaint: str) -> bool:
    """A forge answered, and has no such repository for this login."""
    return bool(_NO_SUCH_REPOSITORY.search(complaint))


def compare(clone: Clone, answer: Answer) -> Reading:
    if not (clone.head and answer.tip):
        return Reading(clone, answer)
    if clone.head == answer.tip:
        return Reading(clone, answer, Distance(0, 0))
    # --missing keeps a partial clone from fetching a tip that we only listed.
    either_side = ("--missing=allow-any", "--left-right", "--boundary", f"{clone.head}...{answer.tip}")
    result = git(clone.path, "rev-list", *either_side, objects=answer.objects, env=offline())
    marked = result.out.split()
    outgoing = tuple(commit[1:] for commit in marked if commit[0] == "<")
    incoming = [commit[1:] for commit in marked if commit[0] == ">"]
    if not result.ok or _cut_off(clone, {*outgoing, *incoming}):
        return Reading(clone, answer)  # history is missing, so any count would be invented
    related = any(commit[0] == "-" for commit in marked)
    return Reading(clone, answer, Distance(len(outgoing), len(incoming), related), outgoing)


def cached_objects(state: Path, clone: str) -> str | None:
    """For asking about commits that an earlier look fetched."""
    return ObjectCache(state / "cache").of(layout(clone)[1])


def dropped_commits(clone: str, old_tip: str, new_tip: str, state: Path) -> bool:
    """Only if that is certain: where the commits were not fetched, or history is cut off, nothing is claimed."""
    with suppress(GitError):
        objects = cached_objects(state, clone)
        ancestry = git(clone, "merge-base", "--is-ancestor", old_tip, new_tip, objects=objects, env=offline())
        if ancestry.code == 1:
            return git_output(clone, "rev-parse", "--is-shallow-repository") == "false"
    return False


def _cut_off(clone: Clone, commits: set[str]) -> bool:
    """Whether a shallow clone may lack the parents of one of these."""
    with suppress(Unreadable):
        return not commits.isdisjoint(
            os.fsdecode(read_bytes(Path(clone.common_dir, "shallow")) or b"").split()
        )
    return True


def _protocol(clone: Clone, upstream: Upstream) -> tuple[str, ...]:
    """Version 0 saves a round trip, but sends every ref: not for a forge with its pull requests, or many tags."""
    with suppress(OSError):
        if os.path.getsize(f"{clone.common_dir}/packed-refs") < FEW_REFS and not on_a_forge(upstream.url):
            return ("-c", "protocol.version=0")
    return ()
