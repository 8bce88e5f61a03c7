"""One row's evidence, on the whole screen."""

from textual.app import ComposeResult

from holdshort.show.lines import line, span
from holdshort.tui.document import Document
from holdshort.tui.page import BACK, HELP
from holdshort.tui.row_page import COPY, FIX, HISTORY, PASS, RELATED, REVIEW, SNOOZE, RowPage
from holdshort.tui.rows import Item


class EvidencePage(RowPage):
    BINDINGS = [RELATED, PASS, REVIEW, FIX, HISTORY, SNOOZE, COPY, HELP, BACK]

    HISTORY_OF_ROW = True

    def __init__(self, item: Item) -> None:
        super().__init__()
        self._item = item

    @property
    def selected(self) -> Item | None:
        return self.console.item(self._item.host, self._item.panel, self._item.row.id)

    def body(self) -> ComposeResult:
        yield Document()

    def draw(self) -> None:
        if self.selected:
            self.draw_evidence(self.query_one(Document))
        else:
            self.query_one(Document).show([line(span(f"{self._item.row.id} is no longer listed.", "muted"))])
