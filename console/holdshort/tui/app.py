"""The console: it wires hosts to screens, and does little else."""

import os
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from rich.text import Text
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.filter import LineFilter
from textual.message_pump import MessagePump
from textual.notifications import SeverityLevel
from textual.screen import Screen

from holdshort.config.places import Places
from holdshort.config.preferences import load_preferences, save_preferences
from holdshort.host.interface import Host
from holdshort.model.events import CHANGES, Events, Query
from holdshort.model.panels import PanelName, Snapshot
from holdshort.model.requests import DECIDABLE, Request
from holdshort.show.lines import line, terminal_is_utf8
from holdshort.show.review import state_line
from holdshort.text import shown_lines
from holdshort.tui import news, themes
from holdshort.tui.overview import Overview
from holdshort.tui.page import Page
from holdshort.tui.painting import AsciiOnly
from holdshort.tui.rows import Item

T = TypeVar("T")


class Console(App[None], inherit_bindings=False):
    TITLE = "holdshort"
    CSS = themes.STYLESHEET
    BINDINGS = [
        Binding(
            "colon,ctrl+p", "command_palette", "Commands", key_display=":", tooltip="Search every command"
        ),
        Binding("c", "compare", "Compare", tooltip="What differs between profiles, or hosts"),
        Binding("H", "hosts", "Hosts", tooltip="Every host, worst first"),
        Binding("t", "toolchain", "Toolchain", tooltip="The manifest beside the host as it is"),
        Binding("T", "theme", "Theme"),
        Binding("question_mark", "help"),
        Binding("ctrl+c,ctrl+q", "quit", "Quit", key_display="ctrl+c", priority=True),
    ]

    def __init__(self, hosts: Sequence[Host], places: Places) -> None:
        self._colourless = "NO_COLOR" in os.environ
        super().__init__(ansi_color=True if self._colourless else None)
        self.hosts = {host.name: host for host in hosts}
        self.current = hosts[0].name
        self.snapshots: dict[str, Snapshot] = {}
        self.preferences = load_preferences(places.state)
        self.looked_before = self.preferences.looked_at
        self.animation_level = "none"
        self._places = places
        self._ascii = [] if terminal_is_utf8() else [AsciiOnly()]
        self._redraw_due = False
        self._announced: dict[str, dict[str, str]] = {}
        self.unread_changes: dict[str, int] = {}
        self._colours, self._theme_trouble = themes.load_themes(places.config.parent / "themes")
        for name, colours in self._colours.items():
            self.register_theme(themes.textual_theme(name, colours))
        few_colours = self.console.color_system in ("standard", None) and self.console.is_terminal
        chosen = self.preferences.theme if self.preferences.theme in self._colours else None
        self._wear(
            themes.PLAIN if self._colourless else chosen or (themes.PLAIN if few_colours else themes.DEFAULT)
        )

    @property
    def host(self) -> Host:
        return self.hosts[self.current]

    def get_default_screen(self) -> Overview:
        return Overview()

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return {"muted": "grey", "frame": "grey"}

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    def on_mount(self) -> None:
        for name, host in self.hosts.items():
            self.call(self, partial(host.watch, partial(self._received, name)), lambda _: None)
        for complaint in self._theme_trouble:
            self.tell(complaint, "warning")
        if len(self.hosts) > 1:
            self.action_hosts()
        self._tick()

    def on_unmount(self) -> None:
        self.preferences.looked_at = time.time()
        save_preferences(self._places.state, self.preferences)
        for host in self.hosts.values():
            host.close()

    def item(self, host: str, panel: PanelName, row_id: str) -> Item | None:
        found = self.snapshots[host].panel(panel) if host in self.snapshots else None
        return Item(host, panel, row) if found and (row := found.row(row_id)) else None

    def items(self, panel: PanelName) -> list[Item]:
        """Of every host that answers."""
        panels = (
            (host, each.panel(panel)) for host, each in self.snapshots.copy().items() if not each.trouble
        )
        return [Item(host, panel, row) for host, found in panels if found for row in found.rows]

    def waiting(self) -> list[Item]:
        return [
            item for item in self.items("queue") if item.row.fields.get("state") in (*DECIDABLE, "bypassed")
        ]

    def why_no_review(self) -> str | None:
        if self.waiting():
            return None
        answering = (each for each in self.snapshots.copy().values() if not each.trouble)
        queues = (queue for each in answering if (queue := each.panel("queue")))
        # A row without a state says why the queue could not be read.
        read = sum(
            all(row.fields.get("state") or row.id == "notify" for row in queue.rows) for queue in queues
        )
        return (
            "Nothing is parked." if read == len(self.hosts) else "Nothing to review, but a queue is unread."
        )

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        self.clear_notifications()
        self.notify(
            shown_lines(text)[:600], severity=severity, markup=False, timeout=12 if severity == "error" else 4
        )

    def call(
        self,
        owner: MessagePump,
        work: Callable[[], T],
        then: Callable[[T], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Do slow work off the screen's thread. A daemon, so that quitting never waits for it."""

        def run() -> None:
            try:
                owner.call_later(then, work())
            except Exception as error:  # as text: a crash report would print locals, secrets included
                owner.call_later(failed or partial(self.tell, severity="error"), str(error) or repr(error))

        threading.Thread(target=run, daemon=True).start()

    def carry_out(
        self,
        host: str,
        start: Callable[[], Request],
        started: Callable[[], object] = lambda: None,
        refused: Callable[[str], object] | None = None,
    ) -> None:
        """Start an action, and report its read-back whichever screen is open by then."""

        def follow(request: Request) -> None:
            self.call(self, partial(self.hosts[host].wait, request.id, None, lambda _: None), ended)
            started()

        def ended(request: Request) -> None:
            self.tell(state_line(request).text, "information" if request.state == "done" else "error")

        self.call(self, start, follow, refused)

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        offered = [(screen, each) for each in screen.own_bindings()] if isinstance(screen, Page) else []
        shared = [
            (self, each) for each in self.BINDINGS[1:] if isinstance(each, Binding) and each.description
        ]
        commands = {each.description: (owner, each) for owner, each in (*shared, *offered)}
        for title, (owner, each) in commands.items():
            hint = f"{each.key_display or each.key}  {each.tooltip}"
            yield SystemCommand(title, hint, partial(self.run_action, each.action, owner))

    def action_help(self) -> None:
        from holdshort.tui.reference import KeysPage

        if isinstance(page := self.screen, Page) and not isinstance(page, KeysPage):
            self.push_screen(KeysPage({"Here": page.BINDINGS, "Everywhere": self.BINDINGS}))

    def action_refresh_hosts(self) -> None:
        for host in self.hosts.values():
            self.call(self, host.refresh, lambda _: None)

    def action_hosts(self) -> None:
        from holdshort.tui.hosts import HostsPage

        if len(self.hosts) < 2:
            self.tell("Only one host is open; use --all-hosts.", "warning")
        elif not isinstance(self.screen, HostsPage):
            while len(self.screen_stack) > 1:  # they are about the host that is being left
                self.pop_screen()
            self.push_screen(HostsPage())

    def action_compare(self, of_hosts: bool = False) -> None:
        from holdshort.tui.compare import ComparePage

        if not isinstance(self.screen, ComparePage):
            self.push_screen(ComparePage(of_hosts=of_hosts))

    def action_toolchain(self) -> None:
        from holdshort.tui.reference import ToolchainPage

        if not isinstance(self.screen, ToolchainPage):
            self.push_screen(ToolchainPage(self.host))

    def action_theme(self) -> None:
        from holdshort.tui.dialogs import Choose

        names, before = list(self._colours), self.theme

        def chosen(index: int | None) -> None:
            self._wear(before if index is None else names[index])
            if index is not None:
                self.preferences.theme = names[index]
                save_preferences(self._places.state, self.preferences)

        if self._colourless:
            self.tell("NO_COLOR is set, so there is no theme to choose.", "warning")
        else:
            self.push_screen(
                Choose("Theme", [*map(line, names)], names.index(before), lambda at: self._wear(names[at])),
                chosen,
            )

    def _fatal_error(self) -> None:
        """Textual's own crash report prints local variables, which can hold secrets."""
        self.panic(Text(shown_lines(traceback.format_exc())))

    def _wear(self, name: str) -> None:
        self.palette = themes.palette(self._colours[name])
        self.theme = name

    def _received(self, host: str, snapshot: Snapshot) -> None:
        """On the host's thread. However many arrive, one redraw is pending at most."""
        self.snapshots[host] = snapshot
        if not self._redraw_due:
            self._redraw_due = True
            self.call_later(self._redraw)

    def _redraw(self) -> None:
        self._redraw_due = False
        if page := next((screen for screen in reversed(self.screen_stack) if isinstance(screen, Page)), None):
            page.redraw()
        self._announce()

    def _announce(self) -> None:
        """Ring for what was parked or blocked while the console was open, and count what changed before."""
        for host, snapshot in self.snapshots.copy().items():
            if (now := news.alarms(snapshot)) is not None:
                if fresh := [text for key, text in now.items() if key not in self._announced.get(host, now)]:
                    self.bell()
                    self.tell("\n".join(fresh[: news.MOST_LINES]), "warning")
                self._announced[host] = now
        open_now, looked = self.snapshots.get(self.current), self.looked_before
        if looked and open_now and open_now.complete and (name := self.current) not in self.unread_changes:
            self.unread_changes[name] = 0

            def arrived(found: Events) -> None:
                self.unread_changes[name] = found.total
                self._redraw()

            self.call(self, partial(self.host.log, Query(looked, kinds=CHANGES, limit=1)), arrived)

    def _tick(self) -> None:
        self._redraw()
        self.set_timer(60.05 - time.time() % 60, self._tick)
