"""What every full screen has: a header, the keys that apply, and a reason for each key that does not."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.css.query import NoMatches
from textual.screen import Screen

from holdshort.show.lines import Span, span
from holdshort.show.panels import tally
from holdshort.text import clock, count
from holdshort.tui.bars import Bar, KeyBar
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
        yield Bar(id="header")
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
            self._draw_header()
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

    def _draw_header(self) -> None:
        console, names = self.console, self.header_hosts()
        snapshots = [console.snapshots[name] for name in names if name in console.snapshots]
        rows = [
            row
            for snapshot in snapshots
            if not snapshot.trouble
            for panel in snapshot.panels
            for row in panel.rows
        ]
        down = sum(bool(snapshot.trouble) for snapshot in snapshots)
        counts = [
            *[(f"? {down} down" if len(names) > 1 else "? not answering", "unknown")] * bool(down),
            *tally(rows),
        ]
        if not counts:  # never green before everything has answered
            whole = len(snapshots) == len(names) and all(snapshot.complete for snapshot in snapshots)
            counts = (
                [("· measuring", "pending")]
                if not whole
                else [("✓ all ok", "ok")]
                if rows
                else [("nothing to watch", "muted")]
            )
        where = names[0] if len(names) == 1 else f"{len(names)} hosts"
        left: list[Span] = [
            ("holdshort  ", "heading"),
            span(where[:20] + "…" * (len(where) > 20), "strong"),
            (" ", ""),
        ]
        for each in counts:
            left += [("  ", ""), each]
        mode = [("read-only  ", "warn")] if console.host.read_only else []
        if unread := console.unread_changes.get(where):
            roomy = f"{count(unread, 'change')} since you last looked ({clock(console.looked_before, time.time())})"
            mode.append(
                (f"{roomy}: press h  " if self.size.width >= 130 else f"{unread:,} new (h)  ", "accent")
            )
        self.query_one("#header", Bar).show(left, [*mode, (time.strftime("%H:%M"), "muted")])
