"""A row as the history remembers it, and a finding that has been snoozed."""

from msgspec import Struct

from holdshort.model.panels import PanelName, Verdict


class Known(Struct, frozen=True, array_like=True):
    since: float
    verdict: Verdict
    summary: str  # as it first appeared


class Standing(Struct, frozen=True):
    label: str
    is_thing: bool  # as opposed to a row that stands for a file that could not be read
    seen_at: float  # of the measurement that last changed it; an older one may not change it back
    values: dict[str, str | None]
    findings: dict[str, Known]  # by code


class Snooze(Struct, frozen=True):
    row: str
    code: str
    until: float  # one in the past ends a snooze
    reason: str
    panel: PanelName | None = None
