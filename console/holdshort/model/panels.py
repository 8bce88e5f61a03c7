"""What a measurement of a host looks like once it has been judged."""

from collections.abc import Iterable
from typing import Any, Literal, get_args

from msgspec import Struct

from holdshort.model.passes import PassInfo

Verdict = Literal["fail", "unknown", "warn", "ok"]
PanelName = Literal["clones", "profiles", "gateways", "cron", "queue"]
Evidence = tuple[tuple[str, str], ...]  # labels and values

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)  # worst first
# A row's verdict, or a state that waits rather than alarms; in the order that rows are shown.
STATUSES = ("fail", "unknown", "warn", "parked", "pending", "snoozed", "ok")
PANELS: tuple[PanelName, ...] = get_args(PanelName)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=VERDICTS.index, default="ok")


class Finding(Struct, frozen=True):
    code: str
    verdict: Verdict
    summary: str
    remedy: str
    since: float | None = None
    snoozed_until: float | None = None
    snoozed_for: str | None = None

    @property
    def status(self) -> str:
        """The verdict, or a state that waits rather than alarms: `parked`, `pending` or `snoozed`."""
        state = self.code.partition(".")[2]
        return "snoozed" if self.snoozed_until else state if state in ("parked", "pending") else self.verdict


class Link(Struct, frozen=True):
    panel: PanelName
    id: str


class Row(Struct, frozen=True):
    id: str
    cells: tuple[str, ...]  # one for each of the panel's columns
    findings: tuple[Finding, ...]  # worst first
    calm: str  # what the row says when it has no findings
    fields: dict[str, Any]  # the rest of its JSON
    evidence: Evidence = ()
    links: tuple[Link, ...] = ()
    named: bool = False  # by a job or the config, so it leads its equals
    seen_at: float | None = None  # when its remote answered, for a clone

    @property
    def verdict(self) -> Verdict:
        """A snoozed finding no longer alarms, but its row is not green either."""
        if self.status == "snoozed":
            return "warn"
        return self.findings[0].verdict if self.findings else "ok"

    @property
    def status(self) -> str:
        return self.findings[0].status if self.findings else "ok"

    @property
    def summary(self) -> str:
        return "; ".join(finding.summary for finding in self.findings) or self.calm


class Panel(Struct, frozen=True):
    name: PanelName
    headline: str
    columns: tuple[str, ...]
    rows: tuple[Row, ...]  # worst first
    empty: str  # where it looked and what to do next
    measured_at: float | None  # of its oldest row; None before the first measurement
    note: str = ""
    lead: int = 2  # how many columns are shown however narrow the screen

    def row(self, row_id: str) -> Row | None:
        return next((row for row in self.rows if row.id == row_id), None)


class Snapshot(Struct, frozen=True):
    host: str
    measured_at: float
    panels: tuple[Panel, ...]
    passes: tuple[PassInfo, ...] = ()
    notices: tuple[str, ...] = ()
    trouble: str | None = None  # why the host cannot be measured; any panels are then its last data

    @property
    def rows(self) -> list[Row]:
        return [row for panel in self.panels for row in panel.rows]

    @property
    def verdict(self) -> Verdict:
        return "unknown" if self.trouble else worst(row.verdict for row in self.rows)

    @property
    def complete(self) -> bool:
        measured = sum(bool(panel.measured_at) for panel in self.panels)
        return measured == len(PANELS) and not any(row.status == "pending" for row in self.rows)

    def panel(self, name: PanelName) -> Panel | None:
        return next((panel for panel in self.panels if panel.name == name), None)


class Section(Struct, frozen=True):
    """Part of a row's detail that is read only on request."""

    title: str
    lines: tuple[str, ...]
