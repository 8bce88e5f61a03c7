"""A whole host as one row."""

from collections import Counter
from collections.abc import Mapping

from holdshort.model.panels import Finding, Row, Snapshot
from holdshort.text import count, how_long
from holdshort.verdicts.findings import finding, in_order

COLUMNS = ("Host", "Rows")

_COUNTED = ("fail", "unknown", "warn", "parked")


def unreachable(snapshot: Snapshot, now: float) -> Finding:
    age = f"; its last data is {how_long(now - snapshot.measured_at)} old" if snapshot.panels else ""
    return finding("host.unreachable", f"{snapshot.trouble}{age}", host=snapshot.host)


def host_row(name: str, snapshot: Snapshot | None, marks: Mapping[str, str], now: float) -> Row:
    if snapshot and snapshot.trouble:
        return Row(name, (name, ""), (unreachable(snapshot, now),), "", {})
    rows = snapshot.rows if snapshot else []
    counts = Counter(row.status for row in rows)
    cells = (name, " ".join(f"{marks[status]}{counts[status]:,}" for status in _COUNTED if counts[status]))
    findings = []
    if troubled := in_order(row for row in rows if row.status in _COUNTED):
        label, lead = troubled[0].cells[0], troubled[0].findings[0]
        findings.append(Finding(lead.code, lead.verdict, f"{label}: {lead.summary}", lead.remedy))
    elif not (snapshot and snapshot.complete):
        findings.append(finding("host.pending", "measuring…" if snapshot else "connecting…"))
    calm = f"{count(len(rows), 'row')}, all ok" if rows else "nothing to watch"
    return Row(name, cells, tuple(findings), calm, {})
