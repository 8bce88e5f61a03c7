"""What happened, newest first."""

import time
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding

from holdshort.model.events import APPROVALS, CHANGES, PASSES, Events, Query
from holdshort.show.history import event_line
from holdshort.show.lines import Line, line, paragraph, span
from holdshort.text import clock, count, shown
from holdshort.tui.document import Document
from holdshort.tui.page import BACK, HELP, Page
from holdshort.tui.painting import set_titles
from holdshort.tui.rows import Item

PAGE = 2000
KINDS = {"everything": (), "changes": CHANGES, "passes": PASSES, "approvals": APPROVALS}
PERIODS = {"all time": None, "last day": 86400, "last week": 7 * 86400, "last month": 31 * 86400}


class HistoryPage(Page):
    BINDINGS = [
        Binding("o", "only_row", "This row", tooltip="Only the row that was selected, or every row"),
        Binding("f", "cycle('kind')", "Kind", tooltip="Changes, passes or approvals"),
        Binding("w", "cycle('period')", "When", tooltip="The last day, week or month"),
        Binding("m", "more", "More", tooltip="Read further back"),
        Binding("r", "reload", "Refresh"),
        HELP,
        BACK,
    ]

    def __init__(self, item: Item | None, *, only_row: bool = False) -> None:
        super().__init__()
        self._item, self._only_row = item, only_row
        self._choices = {"kind": list(KINDS), "period": list(PERIODS)}
        self._limit, self._cut = PAGE, False
        self._query: Query | None = None

    def body(self) -> ComposeResult:
        yield Document()

    def on_mount(self) -> None:
        self.console.unread_changes[self.console.current] = 0
        self.action_reload()

    def why_not(self, action: str) -> str | None:
        reasons = {
            "only_row": None if self._item else "No row was selected.",
            "more": None if self._cut else "That is all of it.",
        }
        return reasons.get(action)

    def action_only_row(self) -> None:
        if not self.refuses("only_row"):
            self._only_row = not self._only_row
            self.action_reload()

    def action_cycle(self, which: str) -> None:
        self._choices[which].append(self._choices[which].pop(0))
        self.action_reload()

    def action_more(self) -> None:
        if not self.refuses("more"):
            self._limit *= 4
            self.action_reload(from_top=False)

    def action_reload(self, from_top: bool = True) -> None:
        kind, period = self._choices["kind"][0], self._choices["period"][0]
        item, seconds = self._item if self._only_row else None, PERIODS[period]
        query = self._query = Query(
            time.time() - seconds if seconds else 0,
            None,
            KINDS[kind],
            item.row.id if item else None,
            self._limit,
        )
        document, host = (
            self.query_one(Document),
            self.console.hosts[item.host if item else self.console.current],
        )
        set_titles(
            document, shown(f"History · {item.row.cells[0] if item else 'every row'} · {kind} · {period}")
        )

        def arrived(found: Events) -> None:
            if query is self._query:
                self._cut = found.total > len(found.events)
                document.show(self._lines(found), from_top=from_top)
                self.draw_keys()

        self.console.call(
            self, partial(host.log, query), arrived, lambda said: document.show(paragraph(said, "fail"))
        )

    def _lines(self, found: Events) -> list[Line]:
        now, looked = time.time(), self.console.looked_before
        lines = [event_line(event, now) for event in reversed(found.events)]
        if looked and 0 < (new := sum(event.at > looked for event in found.events)) < len(lines):
            lines.insert(new, line(span(f"{'─' * 12}  you last looked {clock(looked, now)}", "accent")))
        if self._cut:
            lines.append(
                line(span(f"{count(found.total - len(found.events), 'earlier event')}; press m", "muted"))
            )
        return lines or [line(span("Nothing that matches is recorded.", "muted"))]
