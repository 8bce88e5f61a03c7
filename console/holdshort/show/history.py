"""Events, and comparisons."""

from collections import defaultdict
from collections.abc import Iterator

from holdshort.model.events import Event
from holdshort.show.lines import BLANK, Line, line, span
from holdshort.show.wrapping import cell_len
from holdshort.text import clock, count, shown, some, tilde
from holdshort.verdicts.compare import Comparison

_STYLES = {
    "cleared": "ok",
    "done": "ok",
    "parked": "parked",
    "failed": "fail",
    "forced": "warn",
    "vanished": "warn",
    "stale": "warn",
    "unknown": "unknown",
}


def event_line(event: Event, now: float, host: str = "") -> Line:
    style = event.data.get("verdict", "") if event.kind == "appeared" else _STYLES.get(event.kind, "")
    if event.data.get("ok") is False or event.data.get("outcome") == "blocked":
        style = "fail"
    subject = event.data.get("label") or tilde(event.subject)
    noun = {"gateways": "gateway ", "profiles": "profile ", "toolchain": "tool "}.get(
        event.data.get("panel", ""), ""
    )
    by = f"  by {event.data['by']}" if event.data.get("by") else ""
    return line(
        span(f"{clock(event.at, now):>12}  ", "muted"),
        span(f"{event.kind:<10} ", style),
        span(f"{host and host + ': '}{noun}{subject}  ", "strong"),
        event.summary,
        span(by, "muted"),
        hang=25,
    )


def comparison_lines(comparison: Comparison, noun: str, width: int) -> Iterator[Line]:
    """Side by side where that fits without cutting anything; otherwise each value with those who have it."""
    columns, rows = comparison.columns, comparison.rows
    if len(columns) < 2:
        yield line(
            span(
                f"There {'is only one' if columns else 'is no'} {noun}, so there is nothing to compare.",
                "muted",
            )
        )
        return
    differ = count(len(rows), "value differs", "values differ")
    yield line(
        span(
            f"{count(len(columns), noun)}: {differ}, {comparison.same:,} the same. ! marks the odd one out.",
            "muted",
        )
    )
    table = [["", *(f"  {shown(name)}" for name in columns)]]
    table += [
        [
            shown(row.key),
            *(f"{'!' if name in row.odd else ' '} {shown(row.values[name])}" for name in columns),
        ]
        for row in rows
    ]
    widths = [max(map(cell_len, cells)) + 2 for cells in zip(*table, strict=True)]
    if rows and sum(widths) <= width:
        yield BLANK
        for number, cells in enumerate(table):
            styles = (
                "heading" if not number else "warn" if at and cell[0] == "!" else "" if at else "strong"
                for at, cell in enumerate(cells)
            )
            yield Line(
                tuple(
                    (cell + " " * (room - cell_len(cell)), style)
                    for cell, room, style in zip(cells, widths, styles, strict=True)
                )
            )
        return
    for row in rows:
        holders = defaultdict(list)
        for name, value in row.values.items():
            holders[value].append(name)
        yield from (BLANK, line(span(row.key, "strong")))
        for value, names in sorted(holders.items(), key=lambda item: len(item[1])):
            odd = names[0] in row.odd
            yield line(
                span(f"{'!' if odd else ' '} {value}", "warn" * odd),
                span(f"  {some(names, 20 if odd else 4)}", "muted"),
                hang=4,
            )
