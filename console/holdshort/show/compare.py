"""A comparison."""

from collections import defaultdict
from collections.abc import Iterator

from holdshort.show.lines import BLANK, Line, Span, line, span
from holdshort.show.wrapping import cell_len, padded
from holdshort.text import count, some
from holdshort.verdicts.compare import Comparison, Differing


def comparison_lines(comparison: Comparison, noun: str, width: int) -> list[Line]:
    """Side by side where that fits without cutting anything; otherwise each value with those who have it."""
    columns, rows = comparison.columns, comparison.rows
    if len(columns) < 2:
        how_many = "only one" if columns else "no"
        return [line(span(f"There is {how_many} {noun}, so there is nothing to compare.", "muted"))]
    counts = f"{count(len(rows), 'value differs', 'values differ')}, {comparison.same:,} the same"
    lead = line(span(f"{count(len(columns), noun)}: {counts}. ! marks the odd one out.", "muted"))
    table = _side_by_side(comparison) if rows else []
    if table and cell_len(table[0].text) <= width:
        return [lead, BLANK, *table]
    return [lead, *(each for row in rows for each in _by_value(row))]


def _side_by_side(comparison: Comparison) -> list[Line]:
    table = [[span(""), *(span(f"  {name}", "heading") for name in comparison.columns)]]
    for row in comparison.rows:
        table.append([span(row.key, "strong"), *(_value(row, name) for name in comparison.columns)])
    widths = [max(cell_len(text) for text, _ in column) + 2 for column in zip(*table, strict=True)]
    return [
        line(*((padded(text, width), style) for (text, style), width in zip(cells, widths, strict=True)))
        for cells in table
    ]


def _by_value(row: Differing) -> Iterator[Line]:
    holders = defaultdict(list)
    for name, value in row.values.items():
        holders[value].append(name)
    yield from (BLANK, line(span(row.key, "strong")))
    for names in sorted(holders.values(), key=len):
        listed = some(names, 20 if names[0] in row.odd else 4)
        yield line(_value(row, names[0]), span(f"  {listed}", "muted"), hang=4)


def _value(row: Differing, name: str) -> Span:
    return span(f"! {row.values[name]}", "warn") if name in row.odd else span(f"  {row.values[name]}")
