"""A scrolling view of lines. Only what is on screen is styled, so a diff of any length stays responsive."""

from collections.abc import Sequence

from textual.binding import Binding
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from holdshort.show.lines import Line, Span
from holdshort.show.wrapping import wrapped
from holdshort.tui.painting import strip_of

# Keys, and the action of a Document that each runs.
SCROLL_KEYS = {
    "down,j": "scroll_down",
    "up,k": "scroll_up",
    "pagedown,space,ctrl+d": "page_down",
    "pageup,ctrl+u": "page_up",
    "home": "scroll_home",
    "end,G": "scroll_end",
}


class Document(ScrollView, can_focus=True):
    BINDINGS = [Binding(keys, action, show=False) for keys, action in SCROLL_KEYS.items()]

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id, classes="framed")
        self.lines: Sequence[Line] = ()
        self._rows: list[Sequence[Span]] = []
        self._width = 0

    def show(self, lines: Sequence[Line], *, from_top: bool = False) -> None:
        if lines != self.lines:
            self.lines = lines
            self._wrap()
        if from_top:
            self.scroll_to(y=0, animate=False, immediate=True)

    def jump(self, style: str, step: int) -> None:
        """To the next or the previous line that starts in this style."""
        top = round(self.scroll_y)
        ahead = range(top + step, len(self._rows) if step > 0 else -1, step)
        if (
            row := next((y for y in ahead if self._rows[y] and self._rows[y][0][1] == style), None)
        ) is not None:
            self.scroll_to(y=row, animate=False, immediate=True)

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._width:
            self._wrap()

    def render_line(self, y: int) -> Strip:
        row = y + round(self.scroll_y)
        return strip_of(self, self._rows[row] if row < len(self._rows) else (), self.size.width)

    def _wrap(self) -> None:
        self._width = self.scrollable_content_region.width
        self._rows = [row for line in self.lines for row in wrapped(line, self._width)] if self._width else []
        self.virtual_size = Size(self._width, len(self._rows))
        self.refresh()
