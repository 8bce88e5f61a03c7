"""One-line bars: the header, the status line and the keys."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual.events import Click
from textual.strip import Strip
from textual.widget import Widget

from holdshort.show.lines import Span
from holdshort.tui.painting import strip_of


class Bar(Widget):
    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._left: Sequence[Span] = ()
        self._right: Sequence[Span] = ()

    def show(self, left: Sequence[Span], right: Sequence[Span] = ()) -> None:
        if (left, right) != (self._left, self._right):
            self._left, self._right = left, right
            self.refresh()

    def render_line(self, y: int) -> Strip:
        right = list(self._right)
        while right and self._gap(right) < 0:  # the last give way first
            right.pop()
        right = [(" " * self._gap(right), ""), *right] if right else []
        return strip_of(self, [(" ", ""), *self._left, *right], self.size.width)

    def _gap(self, right: Sequence[Span]) -> int:
        return self.size.width - 2 - sum(cell_len(text) for text, _ in (*self._left, *right))


class KeyBar(Bar):
    """The keys that apply now. On a narrow screen the last ones but two give way."""

    def __init__(self) -> None:
        super().__init__()
        self._keys: Sequence[tuple[str, str, str]] = ()
        self._ends: list[tuple[int, str]] = []

    def offer(self, keys: Sequence[tuple[str, str, str]]) -> None:
        """Each is a key, its label and its action."""
        self._keys = keys
        kept = list(keys)
        while (
            len(kept) > 2 and sum(len(key) + len(label) + 3 for key, label, _ in kept) - 1 > self.size.width
        ):
            del kept[-3]
        spans: list[Span] = []
        self._ends = []
        for key, label, action in kept:
            spans += [("  " if spans else "", ""), (key, "accent"), (f" {label}", "muted")]
            self._ends.append((1 + sum(len(text) for text, _ in spans), action))
        self.show(spans)

    def on_resize(self) -> None:
        self.offer(self._keys)

    async def on_click(self, event: Click) -> None:
        if action := next((action for end, action in self._ends if event.x < end), None):
            await self.screen.run_action(action)
