"""The findings that no single measurement can show, and what the history adds to the others."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from holdshort.model.events import Event
from holdshort.model.history import Snooze, Standing
from holdshort.model.panels import Finding, Panel, Row
from holdshort.text import clock, quoted
from holdshort.verdicts.changes import same_address
from holdshort.verdicts.findings import finding, in_order, worst_first
from holdshort.verdicts.shapes import CRON

FLAPPING_STARTS, FLAPPING_WITHIN = 4, 3600
NEWS_LASTS = 3 * 86400  # past a weekend

# The kinds of event that each panel's findings are drawn from, and how far back.
LOOKS_BACK = {
    "gateways": (("changed",), FLAPPING_WITHIN),
    "cron": (("vanished",), NEWS_LASTS),
    "clones": (("forced", "repointed"), NEWS_LASTS),
}


def with_history_findings(panel: Panel, recent: Sequence[Event], now: float) -> Panel:
    by_row = defaultdict(list)
    for event in recent:
        if event.data.get("panel") == panel.name and event.kind in LOOKS_BACK[panel.name][0]:
            by_row[event.subject].append(event)
    if not by_row:
        return panel
    rows = []
    for row in panel.rows:
        if events := by_row.pop(row.id, None):
            row = replace(row, findings=worst_first((*row.findings, *_findings(events, now))))
        rows.append(row)
    for row_id, (*_, event) in by_row.items():  # those that no longer have a row
        if event.kind == "vanished" and event.data.get("lasting"):
            gone = finding("cron.vanished", f"vanished from jobs.json, noticed {clock(event.at, now)}")
            rows.append(CRON.bare_row(row_id, event.data["label"], [gone], ("Id", row_id)))
    return replace(panel, rows=in_order(rows))


def _findings(events: Sequence[Event], now: float) -> Iterator[Finding]:
    starts = sum(event.data.get("field") == "pid" and event.data["new"] is not None for event in events)
    if starts >= FLAPPING_STARTS:
        yield finding("gateway.flapping", f"flapping: {starts} new processes within an hour")
    if forced := [event for event in events if event.kind == "forced"]:
        yield finding("clone.force_pushed", _noticed(forced[-1], now))
    if repointed := [event for event in events if event.kind == "repointed"]:
        first, last = repointed[0], repointed[-1]
        set_back = same_address(last.subject, first.data["old"], last.data["new"])
        if not set_back:
            path, address = quoted(last.subject), quoted(first.data["old"])
            yield finding("clone.address_changed", _noticed(last, now), path=path, address=address)


def _noticed(event: Event, now: float) -> str:
    return f"{event.summary}, noticed {clock(event.at, now)}"


def annotated(panel: Panel, standings: Mapping[str, Standing], snoozes: Sequence[Snooze]) -> Panel:
    """Each finding with its "since", and its snooze if it has one."""
    muted = {(each.row, each.code): each for each in snoozes if each.panel == panel.name}

    def annotate(row: Row) -> Row:
        known = standings[row.id].findings if row.id in standings else {}
        findings = []
        for each in row.findings:
            snooze = muted.get((row.id, each.code))
            since = known[each.code].since if each.code in known else None
            until, reason = (snooze.until, snooze.reason) if snooze else (None, None)
            findings.append(replace(each, since=since, snoozed_until=until, snoozed_for=reason))
        return replace(row, findings=worst_first(findings))

    rows = [annotate(row) if row.findings else row for row in panel.rows]
    return replace(panel, rows=in_order(rows) if muted else tuple(rows))
