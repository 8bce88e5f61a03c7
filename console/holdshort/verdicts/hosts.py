"""A whole host as one row."""

from collections import Counter
from collections.abc import Mapping

from holdshort.model.panels import Finding, Row, Snapshot
from holdshort.text import count, span
from holdshort.verdicts.findings import finding, in_order

COLUMNS = ("Host", "Rows")

_COUNTED = ("fail", "unknown", "warn", "parked")


def unreachable(snapshot: Snapshot, now: float) -> Finding:
    age = f"; its last data is {span(now - snapshot.measured_at)} old" if snapshot.panels else ""
    return finding("host.unreachable", f"{snapshot.trouble}{age}", host=snapshot.host)


def host_row(name: str, snapshot: Snapshot | None, marks: Mapping[str, str], now: float) -> Row:
    if snapshot and snapshot.trouble:
        return Row(name, (name, ""), (unreachable(snapshot, now),), "", {})
    rows = [row for panel in snapshot.panels for row in panel.rows] if snapshot else []
    counts = Counter(row.status for row in rows)
    cells = (name, " ".join(f"{marks[status]}{counts[status]:,}" for status in _COUNTED if counts[status]))
    if (first := next(iter(in_order(row for row in rows if row.status in _COUNTED)), None)) is not None:
        lead = first.findings[0]
        return Row(
            name,
            cells,
            (Finding(lead.code, lead.verdict, f"{first.cells[0]}: {lead.summary}", lead.remedy),),
            "",
            {},
        )
    if counts["pending"] or not (snapshot and snapshot.complete):
        return Row(
            name, cells, (finding("host.pending", "measuring…" if snapshot else "connecting…"),), "", {}
        )
    return Row(name, cells, (), f"{count(len(rows), 'row')}, all ok" if rows else "nothing to watch", {})
