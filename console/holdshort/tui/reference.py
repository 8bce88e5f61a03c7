"""Screens that only show a text: the keys, and the toolchain."""

from collections.abc import Callable, Iterable, Iterator

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from holdshort.host.interface import Host
from holdshort.show.lines import SYMBOLS, Line, heading, labelled, line, mark, paragraph
from holdshort.show.panels import section_lines
from holdshort.tui.document import Document
from holdshort.tui.page import BACK, HELP, Page
from holdshort.tui.painting import set_titles

_MEANINGS = {
    "fail": "fail: it is broken",
    "unknown": "unknown: it could not be measured, which is never ok",
    "warn": "warn: it has drifted",
    "ok": "ok: measured, and as it should be",
    "parked": "parked: it waits for your decision",
    "pending": "being measured, or too old to stand",
    "snoozed": "snoozed: known, and accepted for a time",
}
_MOVING = (
    ("↑ ↓  j k", "Move, or scroll"),
    ("pgup pgdn  space", "By a page"),
    ("home end", "To either end"),
    ("mouse", "Click to select, twice to open; the wheel scrolls"),
)


class TextPage(Page):
    def __init__(self, title: str, read: Callable[[], list[Line]]) -> None:
        super().__init__()
        self._heading, self._read = title, read

    def body(self) -> ComposeResult:
        yield Document()

    def on_mount(self) -> None:
        document = self.query_one(Document)
        set_titles(document, self._heading)
        document.show([line(mark("pending"), "reading…")])
        self.console.call(
            self, self._read, document.show, lambda said: document.show(paragraph(said, "fail"))
        )


class ToolchainPage(TextPage):
    BINDINGS = [HELP, BACK]

    def __init__(self, host: Host) -> None:
        super().__init__("Toolchain", lambda: section_lines(host.toolchain())[1:])


class KeysPage(TextPage):
    BINDINGS = [BACK]

    def __init__(self, sections: dict[str, Iterable[BindingType]]) -> None:
        super().__init__("Keys", lambda: _help_lines(sections))


def _help_lines(sections: dict[str, Iterable[BindingType]]) -> list[Line]:
    """From the bindings themselves, so that it cannot fall behind them."""
    lines: list[Line] = []
    for title, bindings in sections.items():
        lines += [*heading(title), *labelled(_described(bindings))]
    lines += [*heading("Moving"), *labelled(_MOVING), *heading("Marks")]
    return [*lines, *(line(mark(status), _MEANINGS[status]) for status in SYMBOLS)][1:]


def _described(bindings: Iterable[BindingType]) -> Iterator[tuple[str, str]]:
    for each in bindings:
        if isinstance(each, Binding) and each.description:
            yield (
                (each.key_display or each.key).ljust(16),
                each.description + (each.tooltip and f": {each.tooltip[0].lower()}{each.tooltip[1:]}"),
            )
