"""A list of rows, drawn line by line so that an unchanged one sends nothing to the terminal."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from textual.binding import Binding
from textual.events import Click, MouseScrollDown, MouseScrollUp
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from holdshort.model.panels import PanelName, Row
from holdshort.show.lines import SYMBOLS, Span, line, mark, span
from holdshort.show.panels import since
from holdshort.show.wrapping import cut, wrapped
from holdshort.text import shown
from holdshort.tui.painting import set_titles, strip_of

WIDEST_COLUMN = 32
SUMMARY_WANTS = 64  # further columns appear only once the summaries have this much, or all that they need


class Item(NamedTuple):
    host: str
    panel: PanelName
    row: Row

    @property
    def key(self) -> tuple[str, str]:
        return self.host, self.row.id


class Contents(NamedTuple):
    title: str = ""
    note: str = ""
    columns: Sequence[str] = ()
    lead: int = 1
    items: Sequence[Item] = ()
    empty: str = ""
    old: bool = False  # the last data of a host that no longer answers, so nothing in it is green


class RowList(Widget, can_focus=True):
    BINDINGS = [
        Binding("down,j", "move(1)", show=False),
        Binding("up,k", "move(-1)", show=False),
        Binding("pagedown,space,ctrl+d", "page(1)", show=False),
        Binding("pageup,ctrl+u", "page(-1)", show=False),
        Binding("home", "page(-1000000)", show=False),
        Binding("end,G", "page(1000000)", show=False),
    ]

    class Moved(Message):
        pass

    class Opened(Message):
        pass

    class Left(Message):
        """The cursor ran off an end."""

        def __init__(self, step: int) -> None:
            super().__init__()
            self.step = step

    def __init__(self, *, id: str, headed: bool = False) -> None:
        super().__init__(id=id, classes="framed")
        self.contents = Contents()
        self.headed = headed
        self.in_use = True  # a list that is not goes back to its worst rows
        self._index = self._top = 0
        self._chosen = False  # until the user moves it, the cursor stays with whatever is worst
        self._widths: list[int] = []
        self._drawn: list[tuple[Sequence[Span], bool]] = []

    @property
    def selected(self) -> Item | None:
        return self.contents.items[self._index] if self.contents.items else None

    def show(self, contents: Contents) -> None:
        before, self.contents = self.selected, contents
        index = self._where_now(before) if before and self._chosen else self._index
        if self._top:
            self._top += index - self._index
        if not self.in_use:
            self._top = 0
            if index >= self._room:
                index, self._chosen = 0, False
        self._go(index)

    def hold(self) -> None:
        """Keep the cursor on its row from now on."""
        self._chosen = True

    def action_move(self, step: int) -> None:
        if 0 <= self._index + step < len(self.contents.items):
            self._choose(self._index + step)
        else:
            self.post_message(self.Left(step))

    def action_page(self, pages: int) -> None:
        self._choose(self._index + pages * self._room)

    def on_click(self, event: Click) -> None:
        offset = event.get_content_offset(self)
        if offset and 0 <= (index := self._top + offset.y - self.headed) < len(self.contents.items):
            self._choose(index)
            if event.chain == 2:
                self.post_message(self.Opened())

    def on_mouse_scroll_down(self, _: MouseScrollDown) -> None:
        self.focus()
        self._choose(self._index + 1)

    def on_mouse_scroll_up(self, _: MouseScrollUp) -> None:
        self.focus()
        self._choose(self._index - 1)

    def on_resize(self) -> None:
        self._top = 0
        self.show(self.contents)

    def watch_has_focus(self, focused: bool) -> None:
        super().watch_has_focus(focused)
        self._draw()
        self.post_message(self.Moved())

    def render_line(self, y: int) -> Strip:
        spans, cursor = self._drawn[y] if y < len(self._drawn) else ((), False)
        return strip_of(self, spans, self.size.width, cursor=cursor)

    @property
    def _room(self) -> int:
        return max(1, self.size.height - self.headed)

    def _where_now(self, before: Item) -> int:
        """The cursor follows its row, unless that has just been snoozed and sinks out of the way."""
        for index, item in enumerate(self.contents.items):
            if item.key == before.key:
                return self._index if item.row.status == "snoozed" != before.row.status else index
        return self._index

    def _choose(self, index: int) -> None:
        self._chosen = True
        self._go(index)
        self.post_message(self.Moved())

    def _go(self, index: int) -> None:
        total = len(self.contents.items)
        self._index = max(0, min(index, total - 1))
        self._top = max(0, min(max(self._top, self._index - self._room + 1), self._index, total - self._room))
        self._measure()
        self._draw()

    def _measure(self) -> None:
        contents, width = self.contents, self.size.width
        # Rows further down do not squeeze those on screen, and columns do not jump at every step.
        end = self._top + self._room
        rows = [item.row for item in contents.items[max(0, end - 200) : end]]
        wanted = min(SUMMARY_WANTS, max((len(row.summary) for row in rows), default=0))
        self._widths, used = [], 2
        for index, name in enumerate(contents.columns):
            widest = max(map(cell_len, {row.cells[index] for row in rows}), default=0)
            limit = (
                max(width // 4, width - used - wanted - 14) if index == 0 else min(WIDEST_COLUMN, width // 6)
            )
            size = min(max(widest, len(name) if self.headed else 0), max(9, limit)) if widest else 0
            if index >= contents.lead and (
                used + size + 2 + wanted > width or (size < widest and not self.headed)
            ):
                break
            self._widths.append(size)
            used += size + 2 if size else 0

    def _draw(self) -> None:
        contents, width = self.contents, self.size.width
        visible = contents.items[self._top : self._top + self._room]
        lines: list[tuple[Sequence[Span], bool]] = [
            (self._spans(item.row), self.has_focus and index == self._index)
            for index, item in enumerate(visible, self._top)
        ]
        if not contents.items:
            lines = [(row, False) for row in wrapped(line(span(contents.empty, "muted")), max(width, 10))]
        elif self.headed:
            lines.insert(0, ([(f"  {''.join(self._cells(contents.columns))}Says", "muted")], False))
        before, self._drawn = self._drawn, lines
        for y in range(max(len(before), len(lines))):
            if before[y : y + 1] != lines[y : y + 1]:
                self.refresh(Region(0, y, width, 1))
        set_titles(self, shown(contents.title), self._rest(), shown(contents.note))

    def _spans(self, row: Row) -> list[Span]:
        label, *others = self._cells(row.cells) or [""]
        rest, calm = "".join(others), row.status in ("ok", "pending", "snoozed") or self.contents.old
        status = "pending" if self.contents.old and row.status == "ok" else row.status
        summary = span(row.summary, "muted" if calm else "")
        when = shown(since(row.findings[0], time.time())) if row.findings else ""
        fits = 2 + cell_len(label + rest + summary[0] + when) <= self.size.width
        return [
            mark(status),
            (label, "muted" if row.status == "snoozed" else ""),
            (rest, "muted"),
            summary,
            (when if fits else "", "muted"),
        ]

    def _cells(self, cells: Sequence[str]) -> list[str]:
        sized = zip(cells, self._widths, strict=False)
        return [cut(shown(cell), size) + "  " if size else "" for cell, size in sized]

    def _rest(self) -> str:
        """A cut list says how many more there are, and how they stand."""
        items = self.contents.items
        hidden = Counter(item.row.status for item in (*items[: self._top], *items[self._top + self._room :]))
        if not hidden:
            return ""
        trouble = [f"{hidden[status]:,} {status}" for status in SYMBOLS if hidden[status] and status != "ok"]
        return (
            f"{hidden.total():,} more, {', '.join(trouble) or ('were ok' if self.contents.old else 'all ok')}"
        )
