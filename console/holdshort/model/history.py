"""A row as the history remembers it."""

from msgspec import Struct


class Known(Struct, frozen=True, array_like=True):
    since: float
    verdict: str
    summary: str  # as it first appeared


class Standing(Struct, frozen=True):
    label: str
    is_thing: bool  # as opposed to a row that stands for a file that could not be read
    seen_at: float  # of the measurement that last changed it; an older one may not change it back
    values: dict[str, str | None]
    findings: dict[str, Known]  # by code
