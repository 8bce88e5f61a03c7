"""Profiles, or hosts, side by side."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding

from holdshort.model.traits import Traits
from holdshort.show.compare import comparison_lines
from holdshort.show.lines import line, mark
from holdshort.tui.document import Document
from holdshort.tui.page import BACK, HELP, Page
from holdshort.tui.painting import set_titles
from holdshort.verdicts.compare import compare_hosts, compare_profiles


class ComparePage(Page):
    BINDINGS = [Binding("o", "switch", "Hosts or profiles"), HELP, BACK]

    def __init__(self, *, of_hosts: bool) -> None:
        super().__init__()
        self._of_hosts = of_hosts
        self._answers: dict[str, Traits | str | None] = {}  # a refusal is its text; None while it is awaited

    def body(self) -> ComposeResult:
        yield Document()

    def on_mount(self) -> None:
        self._ask()

    def on_resize(self) -> None:
        self.redraw()

    def header_hosts(self) -> list[str]:
        return list(self.console.hosts) if self._of_hosts else super().header_hosts()

    def why_not(self, action: str) -> str | None:
        return (
            "Only one host is open; use --all-hosts."
            if action == "switch" and len(self.console.hosts) < 2
            else None
        )

    def action_switch(self) -> None:
        if not self.refuses("switch"):
            self._of_hosts = not self._of_hosts
            self._ask()

    def draw(self) -> None:
        document, noun = self.query_one(Document), "host" if self._of_hosts else "profile"
        answers = {name: self._answers.get(name) for name in self.header_hosts()}
        traits = {name: answer for name, answer in answers.items() if isinstance(answer, Traits)}
        lines = [
            line(mark("unknown"), answer, hang=2) for answer in answers.values() if isinstance(answer, str)
        ]
        lines += [
            line(mark("pending"), f"measuring {name}…") for name, answer in answers.items() if answer is None
        ]
        if traits:
            comparison = (
                compare_hosts(traits) if self._of_hosts else compare_profiles(traits[self.console.current])
            )
            lines += comparison_lines(comparison, noun, self.size.width - 4)
        set_titles(document, f"Compare · {noun}s")
        document.show(lines)

    def _ask(self) -> None:
        def arrived(name: str, answer: Traits | str) -> None:
            self._answers[name] = answer
            self.redraw()

        for name in self.header_hosts():
            if name not in self._answers:
                self._answers[name] = None
                self.console.call(
                    self, self.console.hosts[name].traits, partial(arrived, name), partial(arrived, name)
                )
        self.redraw()
