"""Fitting lines to a width, in terminal cells."""

from collections.abc import Sequence

from holdshort.show.lines import Line, Span


def cell_len(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich import cells

    return cells.cell_len(text)


def padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def cut(text: str, width: int) -> str:
    """Exactly `width` cells. What was shortened says so."""
    from rich.cells import set_cell_size

    if width <= 0:
        return ""
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def wrapped(line: Line, width: int) -> list[Sequence[Span]]:
    """Broken at a space where one is near, and with a hanging indent. Nothing is dropped."""
    text = line.text
    if cell_len(text) <= width:
        return [line.spans]
    hang = min(line.hang, width // 3)
    rows: list[Sequence[Span]] = []
    start = 0
    while start < len(text):
        room = max(2, width - (hang if rows else 0))
        end = min(len(text), start + room)
        while (excess := cell_len(text[start:end]) - room) > 0:
            end -= (excess + 1) // 2
        if end < len(text):
            end = text.rfind(" ", start + room // 2, end) + 1 or end
        indent = [(" " * hang, "")] if rows else []
        rows.append([*indent, *_between(line.spans, start, end)])
        start = end
    return rows


def _between(spans: Sequence[Span], start: int, end: int) -> list[Span]:
    pieces, offset = [], 0
    for text, style in spans:
        if piece := text[max(0, start - offset) : max(0, end - offset)]:
            pieces.append((piece, style))
        offset += len(text)
    return pieces
