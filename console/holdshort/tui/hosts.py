"""Every host, worst first."""

import time

from textual.app import ComposeResult
from textual.binding import Binding

from holdshort.show.lines import SYMBOLS
from holdshort.tui.page import HELP, Page
from holdshort.tui.rows import Contents, Item, RowList
from holdshort.verdicts.findings import in_order
from holdshort.verdicts.hosts import COLUMNS, host_row


class HostsPage(Page):
    BINDINGS = [
        Binding("enter", "open", "Open", tooltip="Show this host's panels"),
        Binding("a", "review", "Review", tooltip="Review what is parked, on any host"),
        Binding("c", "app.compare(True)", "Compare"),
        Binding("r", "app.refresh_hosts", "Refresh", tooltip="Measure again, and reconnect now"),
        HELP,
        Binding("q", "app.quit", "Quit"),
        Binding("escape", "back"),
    ]

    def body(self) -> ComposeResult:
        yield RowList(id="hosts", headed=True)

    def header_hosts(self) -> list[str]:
        return list(self.console.hosts)

    def why_not(self, action: str) -> str | None:
        return self.console.why_no_review() if action == "review" else None

    def draw(self) -> None:
        rows = in_order(
            host_row(name, self.console.snapshots.get(name), SYMBOLS, time.time())
            for name in self.console.hosts
        )
        items = [Item(row.id, "clones", row) for row in rows]
        self.query_one(RowList).show(Contents(f"Hosts · {len(rows):,}", "", COLUMNS, 2, items))

    def on_row_list_opened(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if item := self.query_one(RowList).selected:
            self.console.current = item.host
            self.action_back()

    def action_review(self) -> None:
        from holdshort.tui.review import ReviewPage

        if not self.refuses("review"):
            self.app.push_screen(ReviewPage(*self.console.waiting()[0].key))
