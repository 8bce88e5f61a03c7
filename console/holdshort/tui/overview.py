"""The first screen: what needs me?"""

import time
from typing import cast

import msgspec
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.geometry import Region
from textual.widgets import Input

from holdshort.model.panels import PANELS, PanelName
from holdshort.show.lines import Span, mark, span
from holdshort.show.panels import TITLES
from holdshort.show.passes import verdict_line
from holdshort.text import clock
from holdshort.tui.bars import Bar
from holdshort.tui.document import Document
from holdshort.tui.field import Field
from holdshort.tui.layout import DETAIL, TWO_COLUMNS_FROM, overview_regions, single_regions
from holdshort.tui.page import HELP
from holdshort.tui.row_page import COPY, FIX, HISTORY, PASS, RELATED, REVIEW, SNOOZE, RowPage
from holdshort.tui.rows import Contents, Item, RowList
from holdshort.verdicts.hosts import unreachable

SMALLEST_OVERVIEW = (70, 20)
BARS = 3

_ZOOM = "Give this panel the whole screen"


class Overview(RowPage):
    AUTO_FOCUS = "#clones"
    BINDINGS = [
        PASS,
        Binding("enter", "open", "Evidence", tooltip="Show this row's evidence"),
        REVIEW,
        FIX,
        Binding(
            "r", "app.refresh_hosts", "Refresh", tooltip="Measure everything again, and retry refused logins"
        ),
        # With priority, so that text typed straight after it over a slow link already goes to the filter.
        Binding("slash", "filter", "Filter", key_display="/", tooltip="Filter the rows", priority=True),
        HISTORY,
        HELP,
        Binding("q", "app.quit", "Quit"),
        *(
            Binding(str(number), f"zoom('{name}')", TITLES[name], show=False, tooltip=_ZOOM)
            for number, name in enumerate(PANELS, 1)
        ),
        Binding("tab", "step(1)", "Next panel", show=False),
        Binding("shift+tab", "step(-1)", "Previous panel", show=False),
        Binding("exclamation_mark", "problems", "Problems only", show=False, key_display="!"),
        Binding("s", "sort", "Sort", show=False, tooltip="By name, or worst first"),
        Binding("J", "detail(1)", "Scroll the detail down", show=False),
        Binding("K", "detail(-1)", "Scroll the detail up", show=False),
        Binding("g", "related", "Related", show=False, tooltip=RELATED.tooltip),
        SNOOZE,
        COPY,
        Binding("escape", "back", "Back", show=False, key_display="esc"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._lists = {name: RowList(id=name) for name in PANELS}
        self._panel: PanelName = "clones"
        self._zoomed = self._problems_only = self._by_name = False
        self._filter = ""
        self._regions: dict[str, Region] = {}

    @property
    def selected(self) -> Item | None:
        return self._lists[self._panel].selected

    def body(self) -> ComposeResult:
        detail = Document(id=DETAIL)
        detail.can_focus = False
        yield Container(*self._lists.values(), detail, id="panels")

    def foot(self) -> ComposeResult:
        yield Bar(id="status")
        yield Field(placeholder="filter", id="filter", disabled=True)

    def draw(self) -> None:
        for name, rows in self._lists.items():
            rows.headed, rows.in_use = self._single, self._single or name == self._panel
            rows.show(self._contents(name))
        self._arrange()
        self._draw_detail()
        self.query_one("#status", Bar).show(self._status())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (action == "filter" and isinstance(self.focused, Input))

    def on_resize(self) -> None:
        self.redraw()

    def on_row_list_moved(self) -> None:
        if isinstance(self.focused, RowList) and self.focused.id != self._panel:
            self._panel = cast(PanelName, self.focused.id)
            self.redraw()
        else:
            self._draw_detail()
            self.draw_keys()

    def on_row_list_opened(self) -> None:
        self.action_open()

    def on_row_list_left(self, event: RowList.Left) -> None:
        here = self._regions.get(self._panel, Region())
        beyond = here.bottom if event.step > 0 else here.y - 1
        for name in PANELS:
            if name in self._regions and self._regions[name].contains(here.x, beyond):
                self._focus(name)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._filter = event.value.strip().casefold()
        self.redraw()

    def on_input_submitted(self) -> None:
        self._edit_filter(editing=False)

    def action_open(self) -> None:
        from holdshort.tui.evidence import EvidencePage

        if not self.refuses("open") and (item := self.selected):
            self._lists[self._panel].hold()
            self.app.push_screen(EvidencePage(item))

    def action_zoom(self, name: PanelName) -> None:
        self._zoomed = not (self._zoomed and name == self._panel)
        self._focus(name)

    def action_step(self, step: int) -> None:
        self._focus(PANELS[(PANELS.index(self._panel) + step) % len(PANELS)])

    def action_filter(self) -> None:
        self._edit_filter(editing=True)

    def action_problems(self) -> None:
        self._problems_only = not self._problems_only
        self.redraw()

    def action_sort(self) -> None:
        self._by_name = not self._by_name
        self._lists[self._panel].hold()
        self.redraw()

    def action_detail(self, step: int) -> None:
        self.query_one(Document).scroll_relative(y=5 * step, animate=False)

    def action_back(self) -> None:
        if self._filter or isinstance(self.focused, Input):
            self.query_one(Input).value = self._filter = ""
            self._edit_filter(editing=False)
        elif self._zoomed or self._problems_only:
            self._zoomed, self._problems_only = False, self._zoomed and self._problems_only
        elif len(self.console.hosts) > 1:
            self.console.action_hosts()
        self.redraw()

    @property
    def _single(self) -> bool:
        width, height = self.app.size
        return self._zoomed or width < SMALLEST_OVERVIEW[0] or height < SMALLEST_OVERVIEW[1]

    def _focus(self, name: PanelName) -> None:
        self._panel = name
        self._edit_filter(editing=False)

    def _edit_filter(self, *, editing: bool) -> None:
        field = self.query_one(Input)
        field.display, field.disabled = editing, not editing
        self.query_one("#status").display = not editing
        self.redraw()
        self.set_focus(field if editing else self._lists[self._panel], scroll_visible=False)

    def _contents(self, name: PanelName) -> Contents:
        console, title = self.console, f"{PANELS.index(name) + 1} {TITLES[name]}"
        snapshot = console.snapshots.get(console.current)
        if snapshot is None or (panel := snapshot.panel(name)) is None:
            return Contents(title, empty="not measured" if snapshot and snapshot.trouble else "measuring…")
        items = [Item(console.current, name, row) for row in panel.rows]
        columns, lead, headline = panel.columns, panel.lead, panel.headline
        if name == "queue" and len(console.hosts) > 1:  # one queue for the whole fleet
            items = [_with_its_host(item) for item in console.items("queue")]
            columns, lead, headline = ("Id", "Kind", "Host"), 3, f"{len(items):,} on all hosts"
        kept = [item for item in items if self._keeps(item)] if self._filter or self._problems_only else items
        if self._by_name:
            kept = sorted(kept, key=lambda item: item.row.cells[0].casefold())
        note = f"{len(kept):,} of {len(items):,} shown" if len(kept) < len(items) else panel.note
        empty = "No row matches." if items else panel.empty if panel.measured_at else "measuring…"
        old = bool(snapshot.trouble) and (name != "queue" or len(console.hosts) == 1)
        note = f"as of {clock(snapshot.measured_at, time.time())}" if old else note
        return Contents(f"{title} · {headline}", note, columns, lead, kept, empty, old)

    def _keeps(self, item: Item) -> bool:
        row = item.row
        if self._problems_only and row.status == "ok":
            return False
        words = (*row.cells, row.summary, row.status, row.id if item.panel == "cron" else "")
        return self._filter in " ".join(words).casefold()

    def _arrange(self) -> None:
        width, height = self.app.size.width, self.app.size.height - BARS
        if self._single:
            regions = single_regions(self._panel, len(self._lists[self._panel].contents.items), width, height)
        else:
            narrowest = width if width < TWO_COLUMNS_FROM else width * 2 // 5
            regions = overview_regions(
                {name: self._statuses(name, narrowest) for name in PANELS}, width, height
            )
        if regions == self._regions:  # a new layout repaints everything
            return
        widgets = self.query_one("#panels").children
        if len(widgets) <= len(self._lists):  # still being mounted; the first resize comes back here
            return
        self._regions = regions
        for widget in widgets:
            if region := regions.get(widget.id or ""):
                widget.styles.offset = region.offset
                widget.styles.width, widget.styles.height = region.size
            widget.display = bool(region)

    def _statuses(self, name: PanelName, width: int) -> list[str]:
        contents = self._lists[name].contents
        lines_if_empty = 1 + len(contents.empty) // max(1, width - 12)
        return [item.row.status for item in contents.items[:100]] or ["ok"] * lines_if_empty

    def _draw_detail(self) -> None:
        if (document := self.query_one(Document)).display:
            self.draw_evidence(document)

    def _status(self) -> list[Span]:
        snapshot = self.console.snapshots.get(self.console.current)
        modes = {
            f"/{self._filter}": self._filter,
            "problems only": self._problems_only,
            "by name": self._by_name,
        }
        left: list[Span] = [span(f"{mode}  ", "accent") for mode, on in modes.items() if on]
        reports = [info.last for info in snapshot.passes if info.last] if snapshot else []
        if snapshot and snapshot.trouble:
            left += [mark("unknown"), span(unreachable(snapshot, time.time()).summary)]
        elif snapshot and snapshot.notices:
            left += [mark("warn"), span(snapshot.notices[0])]
        elif reports:
            foremost = max(reports, key=lambda report: (not report.ok, report.at))
            left += verdict_line(foremost, time.time()).spans
        return left


def _with_its_host(request: Item) -> Item:
    request_id, kind, *_ = (*request.row.cells, "")
    return request._replace(row=msgspec.structs.replace(request.row, cells=(request_id, kind, request.host)))
