"""What happened on a host, and how hosts and profiles differ."""

from typing import Any

from msgspec import Struct

from holdshort.model.panels import PanelName

# Kinds of event that a measurement records. The others are passes, gates, guards and steps of a request.
CHANGES = ("appeared", "cleared", "changed", "added", "vanished", "forced")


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


class Snooze(Struct, frozen=True):
    row: str
    code: str
    until: float  # one in the past ends a snooze
    reason: str
    panel: PanelName | None = None


class Traits(Struct, frozen=True):
    """The values that are worth setting side by side."""

    host: dict[str, str]
    profiles: dict[str, dict[str, str]]
