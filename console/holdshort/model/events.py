"""What happened on a host."""

from typing import Any

from msgspec import Struct


class Event(Struct, frozen=True):
    at: float
    kind: str
    subject: str
    summary: str
    data: dict[str, Any] = {}
