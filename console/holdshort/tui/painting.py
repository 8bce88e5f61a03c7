"""From spans to what Textual draws. Host data never passes through its markup parser."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast
from weakref import WeakKeyDictionary

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.color import Color
from textual.content import Content
from textual.dom import DOMNode
from textual.filter import LineFilter
from textual.strip import Strip
from textual.widget import Widget

from holdshort.show.lines import ASCII, Span
from holdshort.show.wrapping import cut

if TYPE_CHECKING:
    from holdshort.tui.app import Console


_TITLES: WeakKeyDictionary[Widget, object] = WeakKeyDictionary()


def console_of(node: DOMNode) -> Console:
    return cast("Console", node.app)


def strip_of(widget: Widget, spans: Iterable[Span], width: int, *, cursor: bool = False) -> Strip:
    """Exactly `width` cells; what does not fit ends in an ellipsis."""
    palette = console_of(widget).palette
    base = widget.rich_style + palette["cursor"] if cursor else widget.rich_style
    spans = [span for span in spans if span[0]]
    overflows = sum(cell_len(text) for text, _ in spans) > width
    segments, room = [], width
    for text, name in spans:
        if overflows and cell_len(text) >= room:
            text = cut(f"{text} ", room)
        segments.append(Segment(text, base if cursor and base.reverse else base + palette[name]))
        if (room := room - cell_len(text)) <= 0:
            break
    return Strip([*segments, Segment(" " * max(0, room), base)], width)


def text_of(node: DOMNode, spans: Iterable[Span]) -> Text:
    palette = console_of(node).palette
    return Text.assemble(*((text, palette[name]) for text, name in spans))


def set_titles(widget: Widget, title: str, subtitle: str = "", note: str = "") -> None:
    """Takes inert text. Only on a change: setting a title repaints the whole widget."""
    gap = widget.size.width - cell_len(title) - cell_len(note) - 4
    rule = (f" {'─' * gap} ", f"not bold {'$accent' if widget.has_focus else '$frame'}")
    parts = (title, rule, (note, "not bold $muted")) if note and gap > 0 else (title,)
    if _TITLES.get(widget) != (parts, subtitle):
        _TITLES[widget] = (parts, subtitle)
        widget.border_title = Content.assemble(*parts)
        widget.border_subtitle = Content(subtitle) if subtitle else None


class AsciiOnly(LineFilter):
    """For a terminal whose locale is not UTF-8."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(_ascii(text), style or Style(), control) for text, style, control in segments]


def _ascii(text: str) -> str:
    text = text.translate(ASCII)
    return (
        text if text.isascii() else "".join(each if each.isascii() else "?" * cell_len(each) for each in text)
    )
