"""Actions that wait for an operator, and what the operator is shown of them."""

import shlex
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from holdshort.text import count, some, tilde

State = Literal[
    "parked", "running", "done", "failed", "unknown", "rejected", "stale", "superseded", "expired", "bypassed"
]
RefClass = Literal["create", "fast-forward", "rewrite", "delete", "tag move"]
FixName = Literal["fast-forward", "reset", "start", "restart", "pause", "resume", "workdir"]

DECIDABLE: tuple[State, ...] = ("parked", "stale", "unknown")  # an operator can at least reject these
UNSETTLED: tuple[State, ...] = (*DECIDABLE, "running")


PROPOSED = "refs/for/"  # a push there opens a pull request or a review, and makes no such ref
SINCE = "Since"  # leads the headings of a review that compare it with the requests that it replaced


def object_format_of(ids: Iterable[str | None]) -> str:
    return "sha256" if any(each and len(each) == 64 for each in ids) else "sha1"


class RefUpdate(Struct, frozen=True):
    ref: str
    old: str | None
    new: str | None
    kind: RefClass

    @property
    def name(self) -> str:
        return self.ref.split("/", 2 if self.is_branch or self.is_tag else 1)[-1]

    @property
    def is_branch(self) -> bool:
        return self.ref.startswith("refs/heads/")

    @property
    def is_tag(self) -> bool:
        return self.ref.startswith("refs/tags/")

    @property
    def is_proposal(self) -> bool:
        return self.ref.startswith(PROPOSED)

    @property
    def destroys(self) -> bool:
        return self.kind not in ("create", "fast-forward")


class Push(Struct, frozen=True, tag="push", tag_field="kind"):
    clone: str
    remote: str
    url: str  # without any login
    updates: tuple[RefUpdate, ...]
    options: tuple[str, ...] = ()
    commits: int = 0
    # Digests of the commits new to the remote and of the clone's own transport settings. They are part of
    # the request, so that when either grows the request's digest changes and it must be reviewed again.
    commits_digest: str = ""
    settings: tuple[str, ...] = ()
    follows: str | None = None  # the request that this one superseded
    merged: bool = False  # we made its tip
    profile: str | None = None  # whose .env may hold its login
    presumed: bool = False  # the remote has not answered yet, so each `old` is what the clone last heard
    atomic: bool = False  # its asker said --atomic
    piecemeal: bool = False  # the remote lacks --atomic, so each ref lands or fails by itself

    @property
    def lands_as_one(self) -> bool:
        return len(self.updates) > 1 and not self.piecemeal

    @property
    def tips(self) -> list[str]:
        return [update.new for update in self.updates if update.new]

    @property
    def object_format(self) -> str:
        return object_format_of(each for update in self.updates for each in (update.old, update.new))

    @property
    def target(self) -> str:
        return f"{tilde(self.clone)} → {self.remote} {some([update.name for update in self.updates])}"

    @property
    def effect(self) -> str:
        kinds = ", ".join(dict.fromkeys(update.kind for update in self.updates))
        return f"{kinds}, {count(self.commits, 'commit')}" if self.commits else kinds


class Binding(Struct, frozen=True):
    """What a command's outcome rests on, as paths with their fingerprints."""

    files: tuple[tuple[str, str], ...] = ()  # those that it names
    uncommitted: tuple[tuple[str, str], ...] = ()


class Command(Struct, frozen=True, tag="command", tag_field="kind"):
    argv: tuple[str, ...]
    cwd: str
    verify: tuple[str, ...] = ()
    branch: str | None = None
    head: str | None = None
    binding: Binding | None = None  # None: an earlier release parked it, and nobody has looked since

    @property
    def target(self) -> str:
        return shlex.join(self.argv)

    @property
    def effect(self) -> str:
        return f"in {tilde(self.cwd)}"


class Fix(Struct, frozen=True, tag="fix", tag_field="kind"):
    name: FixName
    subject: str  # a row's id
    target: str  # what it does, in a few words
    effect: str  # and in full
    expects: str = ""  # the HEAD or pid that it was offered for
    value: str = ""  # the commit to move to, or the workdir to set


Action = Push | Command | Fix


class Asker(Struct, frozen=True):
    user: str
    host: str
    profile: str | None = None
    job: str | None = None
    reason: str | None = None

    def __str__(self) -> str:
        parts = (self.profile and f"profile {self.profile}", self.job and f"job {self.job}")
        return ", ".join([*filter(None, parts), f"{self.user}@{self.host}"])


class Request(Struct, frozen=True):
    id: str
    state: State
    digest: str
    action: Action
    asker: Asker
    parked_at: float
    changed_at: float
    note: str = ""  # why it is in this state: the read-back, the rejection, what moved
    decided_by: str | None = None

    @property
    def kind(self) -> str:
        return str(self.action.__struct_config__.tag)

    @property
    def summary(self) -> str:
        return f"{self.action.target} ({self.action.effect})"

    @property
    def names_to_type(self) -> list[str]:
        updates = self.action.updates if isinstance(self.action, Push) else ()
        return [each.name for each in updates if each.destroys]


class Check(Struct, frozen=True):
    """Something verified just now (`ok`), worth a second look (`warn`), or in the way (`fail`)."""

    verdict: Literal["ok", "warn", "fail"]
    text: str


class CommitLine(Struct, frozen=True):
    id: str
    author: str
    at: float
    message: str


class FileLine(Struct, frozen=True):
    path: str
    change: str


class Review(Struct, frozen=True):
    request: Request
    checks: tuple[Check, ...]
    facts: tuple[tuple[str, str], ...]
    commits: dict[str, tuple[CommitLine, ...]] = {}  # by heading
    files: tuple[FileLine, ...] = ()
    diff: str = ""
    output: str = ""
    scripts: dict[str, str] = {}  # the text of those that a command names, by path

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be approved as it stands."""
        if self.request.state != "parked":
            return f"it is {self.request.state}" + (f": {self.request.note}" if self.request.note else "")
        return next((check.text for check in self.checks if check.verdict == "fail"), None)


class Approval(Struct, frozen=True):
    id: str
    digest: str
    typed: tuple[str, ...] = ()
