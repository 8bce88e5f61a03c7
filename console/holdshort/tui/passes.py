"""A pass, filling in fact by fact."""

from __future__ import annotations

import re
import time
from functools import partial
from typing import TYPE_CHECKING

import msgspec
from textual.app import ComposeResult
from textual.binding import Binding

from holdshort.model.passes import Fact, PassReport, PassRequest
from holdshort.show.lines import line, mark, paragraph
from holdshort.show.passes import fact_lines, report_lines
from holdshort.text import shown, tilde
from holdshort.tui.dialogs import Ask
from holdshort.tui.document import Document
from holdshort.tui.page import BACK, HELP
from holdshort.tui.painting import set_titles
from holdshort.tui.row_page import FIX, RowPage
from holdshort.tui.rows import Item

if TYPE_CHECKING:
    from holdshort.tui.app import Console


def open_pass(console: Console, request: PassRequest, patterns: dict[str, str]) -> None:
    def run(values: list[str] | None) -> None:
        if values is not None:
            params = dict(zip(patterns, values, strict=True))
            console.push_screen(PassPage(console.current, msgspec.structs.replace(request, params=params)))

    def complaint(index: int, value: str) -> str | None:
        pattern = list(patterns.values())[index]
        return None if re.fullmatch(pattern, value) else f"It must match {pattern}"

    if patterns:
        prompts = {f"{key}  ({pattern})": request.params.get(key, "") for key, pattern in patterns.items()}
        console.push_screen(Ask(f"Pass {request.name}", (), prompts, complaint), run)
    else:
        run([])


class PassPage(RowPage):
    BINDINGS = [Binding("r,p", "rerun", "Run again", key_display="r"), FIX, HELP, BACK]

    def __init__(self, host: str, request: PassRequest) -> None:
        super().__init__()
        self._host, self._request = host, request
        self._facts: dict[str, Fact] = {}
        self._outcome: PassReport | str | None = None  # a refusal is its text

    @property
    def selected(self) -> Item | None:
        if self._request.gateway:
            return self.console.item(self._host, "gateways", self._request.gateway)
        clone = self._outcome.clone if isinstance(self._outcome, PassReport) else None
        return self.console.item(self._host, "clones", clone) if clone else None

    def body(self) -> ComposeResult:
        yield Document()

    def on_mount(self) -> None:
        self._run()

    def why_not(self, action: str) -> str | None:
        return (
            "It is still running." if action == "rerun" and self._outcome is None else super().why_not(action)
        )

    def draw(self) -> None:
        request, document = self._request, self.query_one(Document)
        params = "".join(f" {key}={value}" for key, value in request.params.items())
        set_titles(
            document, shown(f"Pass · {request.name or request.gateway or tilde(request.clone or '')}{params}")
        )
        if isinstance(self._outcome, PassReport):
            document.show(report_lines(self._outcome, time.time()))
        elif self._outcome:
            document.show(paragraph(self._outcome, "fail"))
        else:
            document.show([line(mark("pending"), "measuring…"), *fact_lines(list(self._facts.values()))])

    def action_rerun(self) -> None:
        if not self.refuses("rerun"):
            self._run()

    def _run(self) -> None:
        def measured(fact: Fact) -> None:
            self._facts[fact.name] = fact
            self.redraw()

        def progress(fact: Fact) -> None:
            self.call_later(measured, fact)

        def ended(outcome: PassReport | str) -> None:
            self._outcome = outcome
            self.redraw()

        self._facts, self._outcome = {}, None
        self.redraw()
        self.console.call(
            self, partial(self.console.hosts[self._host].run_pass, self._request, progress), ended, ended
        )
