"""Panels, rows and their evidence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from holdshort.model.panels import STATUSES, Finding, Panel, Row, Section
from holdshort.show.lines import BLANK, SYMBOLS, Line, Span, heading, labelled, line, mark, paragraph, span
from holdshort.show.wrapping import cell_len, padded
from holdshort.text import clock, shown

TITLES = {
    "clones": "Clones",
    "profiles": "Profiles",
    "gateways": "Gateways",
    "cron": "Cron",
    "queue": "Parked",
}


def tally(rows: Iterable[Row]) -> list[Span]:
    counts = Counter(row.status for row in rows if row.status != "ok")
    return [
        (f"{SYMBOLS[status]} {counts[status]:,} {'measuring' if status == 'pending' else status}", status)
        for status in STATUSES
        if counts[status]
    ]


def since(finding: Finding, now: float) -> str:
    words = f"  since {clock(finding.since, now)}" if finding.since else ""
    if words and finding.snoozed_until:
        words += f", snoozed until {clock(finding.snoozed_until, now)}: {finding.snoozed_for}"
    return words


def panel_lines(panel: Panel, now: float) -> Iterator[Line]:
    """For the command line: nothing is cut, and each finding has its remedy."""
    yield line(
        span(f"{TITLES[panel.name]} · {panel.headline}", "heading"),
        span(panel.note and f"  {panel.note}", "muted"),
    )
    if not panel.rows:
        yield line("  ", span(panel.empty, "muted"), hang=2)
    leads = [[shown(cell) for cell in row.cells[: panel.lead]] for row in panel.rows]
    widths = [min(36, max(map(cell_len, column))) for column in zip(*leads, strict=True)]
    indent = 2 + sum(width + 2 for width in widths if width)
    for row, cells in zip(panel.rows, leads, strict=True):
        lead = "".join(f"{padded(cell, width)}  " for cell, width in zip(cells, widths, strict=True) if width)
        summary = span(row.summary, "muted" if row.status in ("ok", "snoozed") else "")
        when = span(since(row.findings[0], now) if row.findings else "", "muted")
        yield line(mark(row.status), (lead, ""), summary, when, hang=indent)
        for finding in row.findings:
            if finding.status not in ("ok", "snoozed"):
                yield line(" " * indent, span(f"→ {finding.remedy}", "muted"), hang=indent + 2)


def evidence_lines(row: Row, now: float, sections: Sequence[Section] = ()) -> list[Line]:
    lines = [] if row.findings else [line(mark("ok"), row.calm, hang=2)]
    for finding in row.findings:
        aside = span(f"{since(finding, now)}  {finding.code}", "muted")
        lines.append(line(mark(finding.status), span(finding.summary, "strong"), aside, hang=2))
        lines.append(line("  → ", finding.remedy, hang=4))
    lines += [BLANK, *labelled(row.evidence)]
    return lines + section_lines(sections)


def section_lines(sections: Sequence[Section]) -> list[Line]:
    return [
        each
        for part in sections
        for each in (*heading(part.title), *paragraph("\n".join(part.lines), indent=2))
    ]
