"""What happened on a host, and asking for it."""

from typing import Any, get_args

from msgspec import Struct

from holdshort.model.requests import State

# The kinds of event, by what records them.
CHANGES = ("appeared", "cleared", "changed", "added", "vanished", "forced", "repointed")
PASSES = ("pass", "gate")
APPROVALS = ("approved", "widened", "acknowledged", *get_args(State))
KINDS = (*CHANGES, *PASSES, *APPROVALS, "guard", "snooze", "resolve")


class Event(Struct, frozen=True):
    at: float
    kind: str
    subject: str
    summary: str
    data: dict[str, Any] = {}


class Query(Struct, frozen=True):
    since: float = 0
    until: float | None = None
    kinds: tuple[str, ...] = ()
    row: str | None = None
    limit: int | None = None  # keeps the newest


class Events(Struct, frozen=True):
    events: tuple[Event, ...]  # oldest first
    total: int  # before the limit
