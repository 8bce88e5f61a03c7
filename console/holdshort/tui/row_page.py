"""What can be done to a row, on whichever screen it is selected."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from textual.binding import Binding

from holdshort.model.panels import Section
from holdshort.model.passes import PassInfo, PassRequest
from holdshort.show.lines import Line, line, mark, span
from holdshort.show.panels import TITLES, evidence_lines
from holdshort.show.passes import verdict_line
from holdshort.text import shown, tilde
from holdshort.tui.document import Document
from holdshort.tui.page import Page
from holdshort.tui.painting import set_titles
from holdshort.tui.rows import Item
from holdshort.verdicts.fixes import offers

T = TypeVar("T")

PASS = Binding("p", "pass", "Pass", tooltip="Run a prerequisite pass")
REVIEW = Binding("a", "review", "Review", tooltip="Review what is parked")
FIX = Binding("x", "fix", "Fix", tooltip="Fix this row")
RELATED = Binding("g", "related", "Related", tooltip="Go to a related row")
HISTORY = Binding("h", "history", "History", tooltip="What changed, and when")
SNOOZE = Binding("z", "snooze", "Snooze", show=False, tooltip="Mute a finding for a time, or wake it")
COPY = Binding("y", "copy", "Copy id", show=False, tooltip="Copy this row's whole id")


class RowPage(Page):
    HISTORY_OF_ROW = False
    _detail: tuple[object, tuple[Section, ...]] = (None, ())

    @property
    def selected(self) -> Item | None:
        raise NotImplementedError

    def why_not(self, action: str) -> str | None:
        item = self.selected
        if action == "review":
            return self.console.why_no_review()
        if action == "pass":
            return (
                None
                if self._passes()
                else "No pass is configured: select a clone or a gateway, or run holdshort init."
            )
        if action not in ("fix", "related", "copy", "open", "snooze"):
            return None
        if item is None:
            return "No row is selected."
        if action == "related" and not self._related(item):
            return "No other row is related to this one."
        if action in ("fix", "snooze") and self.console.host.read_only:
            return "That is off in read-only mode."
        if action == "snooze" and not any(each.since for each in item.row.findings):
            return "This row has no finding to snooze."
        if action == "fix" and not any(offers(item.panel, item.row)):
            return f"No fix is offered here. {item.row.findings[0].remedy if item.row.findings else ''}"
        return None

    def draw_evidence(self, document: Document) -> None:
        """At once from the row; commits, logs and runs follow when they have been read."""
        if (item := self.selected) is None:
            set_titles(document, "Evidence")
            return document.show([line(span("No row is selected.", "muted"))])
        subject = (item.panel, item.key)
        version = (subject, item.row.cells, item.row.summary)
        same_row = isinstance(self._detail[0], tuple) and self._detail[0][0] == subject
        if self._detail[0] != version:
            self._detail = (version, self._detail[1] if same_row else ())
            self.set_timer(0.01 if same_row else 0.08, partial(self._read_detail, item, version))
        related = [f"{TITLES[each.panel]}: {each.row.cells[0]}" for each in self._related(item)]
        sections = (*([Section("Related (g)", tuple(related))] if related else ()), *self._detail[1])
        set_titles(document, line(f"{TITLES[item.panel]} · {item.row.cells[0]}").text)
        return document.show(evidence_lines(item.row, time.time(), sections), from_top=not same_row)

    def action_copy(self) -> None:
        if not self.refuses("copy") and (item := self.selected):
            whole = shown(item.row.id)  # it will be pasted into a terminal
            self.app.copy_to_clipboard(whole)
            self.console.tell(f"Sent to the terminal's clipboard: {whole}")

    def action_history(self) -> None:
        from holdshort.tui.history import HistoryPage

        self.app.push_screen(HistoryPage(self.selected, only_row=self.HISTORY_OF_ROW))

    def action_snooze(self) -> None:
        from holdshort.tui.changing import snooze

        if not self.refuses("snooze") and (item := self.selected):
            options = [
                (line(mark(each.status), each.summary), each) for each in item.row.findings if each.since
            ]
            self._pick("Snooze or wake", options, partial(snooze, self.console, item))

    def action_review(self) -> None:
        from holdshort.tui.review import ReviewPage

        if not self.refuses("review"):
            item, waiting = self.selected, self.console.waiting()
            linked = [each for each in self._related(item) if each.panel == "queue"] if item else []
            is_request = item and item.panel == "queue" and item.row.fields.get("state")
            first = item if item and is_request else (linked or waiting)[0]
            self.app.push_screen(ReviewPage(first.host, first.row.id))

    def action_related(self) -> None:
        from holdshort.tui.evidence import EvidencePage

        if not self.refuses("related") and (item := self.selected):
            options = [
                (line(mark(each.row.status), f"{TITLES[each.panel]}: {each.row.cells[0]}"), each)
                for each in self._related(item)
            ]
            self._pick("Go to", options, lambda each: self.app.push_screen(EvidencePage(each)))

    def action_pass(self) -> None:
        from holdshort.tui.passes import open_pass

        if not self.refuses("pass"):
            self._pick("Run a pass", self._passes(), lambda choice: open_pass(self.console, *choice))

    def action_fix(self) -> None:
        from holdshort.tui.changing import confirm_fix

        if not self.refuses("fix") and (item := self.selected):
            options = [(line(fix.target), fix) for fix in offers(item.panel, item.row)]
            self._pick("Fix", options, partial(confirm_fix, self.console, item.host))

    def _pick(self, title: str, options: Sequence[tuple[Line, T]], then: Callable[[T], object]) -> None:
        from holdshort.tui.dialogs import Choose

        def chosen(index: int | None) -> None:
            if index is not None:
                then(options[index][1])

        if len(options) == 1:
            chosen(0)
        else:
            self.app.push_screen(Choose(title, [label for label, _ in options]), chosen)

    def _related(self, item: Item) -> list[Item]:
        return [
            each for link in item.row.links if (each := self.console.item(item.host, link.panel, link.id))
        ]

    def _passes(self) -> list[tuple[Line, tuple[PassRequest, dict[str, str]]]]:
        """What `p` offers, each with its params' patterns: this row's passes, then the other named ones."""
        item, snapshot = self.selected, self.console.snapshots.get(self.console.current)
        row_id = item.row.id if item else None
        named = sorted(snapshot.passes if snapshot else (), key=lambda info: info.clone != row_id)
        options = [(_pass_label(info), (_request(info), info.params)) for info in named]
        own = None
        if item and item.panel == "clones":
            own = (
                line(f"  the bare pass on {tilde(item.row.id)}"),
                PassRequest(clone=row_id, by_operator=True),
            )
        elif item and item.panel == "gateways":
            own = line(f"  would gateway {row_id} start?"), PassRequest(gateway=row_id, by_operator=True)
        if own:
            options.insert(sum(info.clone == row_id for info in named), (own[0], (own[1], {})))
        return options

    def _read_detail(self, item: Item, version: object) -> None:
        def arrived(sections: tuple[Section, ...]) -> None:
            if self._detail[0] == version:
                self._detail = (version, sections)
                self.redraw()

        if self._detail[0] == version:  # the cursor has come to rest
            read = partial(self.console.hosts[item.host].detail, item.panel, item.row.id)
            self.console.call(
                self, read, arrived, lambda said: arrived((Section("Could not read the rest", (said,)),))
            )


def _request(info: PassInfo) -> PassRequest:
    last = info.last.request.params if info.last else {}
    return PassRequest(info.name, {key: last.get(key, "") for key in info.params}, by_operator=True)


def _pass_label(info: PassInfo) -> Line:
    if info.last:
        return verdict_line(info.last, time.time())
    return line(mark("pending"), f"pass {info.name} on {tilde(info.clone)} has not run yet")
