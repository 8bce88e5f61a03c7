"""What every full screen has: a header, the keys that apply, and a reason for each key that does not."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.css.query import NoMatches
from textual.screen import Screen

from holdshort.tui.bars import KeyBar
from holdshort.tui.header import Header
from holdshort.tui.painting import console_of

if TYPE_CHECKING:
    from holdshort.tui.app import Console

BACK = Binding("escape,q", "back", "Back", key_display="esc")
HELP = Binding("question_mark", "app.help", "Help", key_display="?")


class Page(Screen[None]):
    ALLOW_SELECT = False

    @property
    def console(self) -> Console:
        return console_of(self)

    def compose(self) -> ComposeResult:
        yield Header(id="header")
        yield from self.body()
        with Vertical(id="foot"):
            yield from self.foot()
            yield KeyBar()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def foot(self) -> ComposeResult:
        return ()

    def draw(self) -> None:
        """Bring the body up to date with the latest snapshots."""

    def why_not(self, action: str) -> str | None:
        """Why this action does not apply now."""
        return None

    def refuses(self, action: str) -> bool:
        if reason := self.why_not(action):
            self.console.tell(reason, "warning")
        return bool(reason)

    def own_bindings(self) -> Iterator[Binding]:
        return (binding for binding in self.BINDINGS if isinstance(binding, Binding) and binding.description)

    def redraw(self) -> None:
        with suppress(NoMatches):  # a snapshot can arrive while the screen is being put up or taken down
            self.draw()
            self.query_one(Header).draw(self.header_hosts())
            self.draw_keys()

    def draw_keys(self) -> None:
        shown = (
            binding for binding in self.own_bindings() if binding.show and not self.why_not(binding.action)
        )
        self.query_one(KeyBar).offer(
            [(each.key_display or each.key, each.description, each.action) for each in shown]
        )

    def on_screen_resume(self) -> None:
        self.redraw()

    def action_back(self) -> None:
        if self.is_active:
            self.app.pop_screen()

    def header_hosts(self) -> list[str]:
        return [self.console.current]
