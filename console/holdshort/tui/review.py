"""Reviewing requests, one after another. A decision is bound to the id and digest that were shown."""

import time
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Button

from holdshort.host.interface import Host
from holdshort.model.requests import DECIDABLE, Approval, Push, Request, Review
from holdshort.show.lines import Line, line, mark, paragraph, span
from holdshort.show.review import review_lines, warning_lines
from holdshort.text import shown
from holdshort.tui.bars import Bar
from holdshort.tui.dialogs import Ask, Confirm
from holdshort.tui.document import SCROLL_KEYS, Document
from holdshort.tui.page import BACK, HELP, Page
from holdshort.tui.painting import set_titles

MOST_WARNINGS = 4
_DECISIONS = ("approve", "merge", "reject", "acknowledge")


class ReviewPage(Page):
    AUTO_FOCUS = "#cancel"
    BINDINGS = [
        Binding("a", "approve", "Approve"),
        Binding("r", "reject", "Reject"),
        Binding(
            "m", "merge", "Merge", tooltip="Merge a stale push with the remote's new tip, and review that"
        ),
        Binding("x", "acknowledge", "Acknowledge", tooltip="Close a push that landed without approval"),
        Binding("n", "next", "Next", tooltip="Go to the next request without deciding"),
        Binding("right_square_bracket", "file(1)", "Next file", key_display="]"),
        Binding("left_square_bracket", "file(-1)", "Previous file", key_display="[", show=False),
        Binding("y", "copy", "Copy id", show=False),
        HELP,
        BACK,
        Binding("right", "app.focus_next"),
        Binding("left", "app.focus_previous"),
        *(Binding(keys, f"scroll('{action}')") for keys, action in SCROLL_KEYS.items()),
    ]

    def __init__(self, host: str, request_id: str) -> None:
        super().__init__()
        self._key = (host, request_id)
        self._review: Review | None = None
        self._busy: str | None = None
        self._decided: set[tuple[str, str]] = set()

    def body(self) -> ComposeResult:
        document = Document()
        document.can_focus = False
        yield document

    def foot(self) -> ComposeResult:
        with Horizontal(classes="buttons"):
            yield Button("Cancel", id="cancel", action="screen.back", compact=True)
            for name in _DECISIONS:
                yield Button(name.capitalize(), id=name, action=f"screen.{name}", compact=True, disabled=True)
            yield Bar(id="state")

    def on_mount(self) -> None:
        self._open(self._key)

    def header_hosts(self) -> list[str]:
        return [self._key[0]]

    def why_not(self, action: str) -> str | None:
        review = self._review
        if action == "next":
            return None if self._others() else "No other request waits."
        if action.startswith("file"):
            return None if review and review.diff else "It has no diff."
        if action not in _DECISIONS:
            return None
        if self._host.read_only:
            return "Decisions are off in read-only mode."
        if self._busy or review is None:
            return self._busy or "It could not be reviewed."
        request = review.request
        allowed = {
            "approve": not review.obstacle,
            "reject": request.state in DECIDABLE,
            "merge": request.state == "stale" and isinstance(request.action, Push),
            "acknowledge": request.state == "bypassed",
        }
        return None if allowed[action] else f"Cannot {action}: {review.obstacle or 'it is parked'}"

    def draw(self) -> None:
        bypassed = bool(self._review and self._review.request.state == "bypassed")
        for name in _DECISIONS:
            button = self.query_one(f"#{name}", Button)
            button.disabled, button.display = bool(self.why_not(name)), bypassed == (name == "acknowledge")
        others = len(self._others())
        kind = f"{self._review.request.kind} " if self._review else ""
        set_titles(
            self.query_one(Document),
            shown(f"Review · {kind}{self._key[1]}"),
            f"{others:,} more waiting" if others else "",
        )
        # Someone else may decide it, or an agent replace it, while it is being read.
        listed = self.console.item(self._key[0], "queue", self._key[1])
        was_open = self._review and self._review.request.state in ("parked", "stale")
        state = self._busy or ("It has left the queue since this review." if was_open and not listed else "")
        self.query_one("#state", Bar).show([span(state, "muted")])

    async def action_scroll(self, action: str) -> None:
        await self.query_one(Document).run_action(action)

    def action_file(self, step: int) -> None:
        self.query_one(Document).jump("file", step)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._key[1])
        self.console.tell(f"Sent to the terminal's clipboard: {self._key[1]}")

    def action_next(self) -> None:
        if not self._busy and not self.refuses("next"):
            self._open(self._others()[0])

    def action_approve(self) -> None:
        if self.refuses("approve") or (review := self._review) is None:
            return
        request, names = review.request, review.request.names_to_type
        approval, host = Approval(request.id, request.digest, tuple(names)), self._key[0]

        def go(answer: object) -> None:
            if answer:
                self._working("Checking it again, and starting it…")
                self.console.carry_out(
                    host, partial(self._host.approve, approval), self._move_on, self._refused
                )

        def complaint(index: int, said: str) -> str | None:
            return None if said.strip() == names[index] else "That is not its name."

        title, lines = f"Approve {request.id}?", _in_brief(review)
        if prompts := {f"Type {name} to confirm": "" for name in names}:
            self.app.push_screen(Ask(title, lines, prompts, complaint), go)
        else:
            self.app.push_screen(Confirm(title, lines), go)

    def action_reject(self) -> None:
        reject, title = partial(self._host.reject, self._key[1]), f"Reject {self._key[1]}?"

        def go(answer: list[str] | None) -> None:
            if answer:
                self._working("Rejecting…")
                self.console.call(self, partial(reject, answer[0]), rejected, self._refused)

        def rejected(request: Request) -> None:
            self.console.tell(f"{request.id} rejected: {request.note}")
            self._move_on()

        if not self.refuses("reject"):
            prompts = {"Why? The agent is told this if it tries again.": ""}
            ask = Ask(title, (), prompts, lambda _, said: None if said.strip() else "Give a reason.")
            self.app.push_screen(ask, go)

    def action_acknowledge(self) -> None:
        if not self.refuses("acknowledge"):
            self._working("Acknowledging…")
            self.console.call(
                self, partial(self._host.acknowledge, self._key[1]), lambda _: self._move_on(), self._refused
            )

    def action_merge(self) -> None:
        host, request_id = self._key

        def merged(request: Request) -> None:
            self._decided.add(self._key)
            self._open((host, request.id))

        if not self.refuses("merge"):
            self._working("Merging with the new tip…")
            self.console.call(self, partial(self._host.merge, request_id), merged, self._refused)

    @property
    def _host(self) -> Host:
        return self.console.hosts[self._key[0]]

    def _others(self) -> list[tuple[str, str]]:
        """Those still waiting, starting after this one."""
        keys = [item.key for item in self.console.waiting()]
        start = keys.index(self._key) if self._key in keys else 0
        return [
            key for key in (*keys[start:], *keys[:start]) if key != self._key and key not in self._decided
        ]

    def _working(self, what: str | None) -> None:
        self._busy = what
        self.redraw()
        self.query_one("#cancel").focus()

    def _open(self, key: tuple[str, str], refusal: str | None = None) -> None:
        def read() -> tuple[Review, list[Line]]:
            review = self.console.hosts[key[0]].review(key[1])
            return review, review_lines(review, time.time())  # off the screen's thread: a diff can be long

        def loaded(review: Review | None, lines: list[Line]) -> None:
            self._review = review
            refused = [*paragraph(refusal, "fail"), Line()] if refusal else []
            self.query_one(Document).show([*refused, *lines], from_top=True)
            self._working(None)

        self._key, self._review = key, None
        self.query_one(Document).show([line(mark("pending"), "checking it now…")])
        self._working("It is still being checked.")
        self.console.call(
            self, read, lambda both: loaded(*both), lambda said: loaded(None, paragraph(said, "fail"))
        )

    def _refused(self, reason: str) -> None:
        if self.is_attached:
            self._open(self._key, reason)
        else:
            self.console.tell(reason, "error")

    def _move_on(self) -> None:
        self._decided.add(self._key)
        if self.is_attached and (others := self._others()):
            self._open(others[0])
        elif self.is_attached:
            self._working("Decided.")
            self.action_back()


def _in_brief(review: Review) -> list[Line]:
    action, warnings = review.request.action, warning_lines(review)
    if len(warnings) > MOST_WARNINGS:
        warnings[MOST_WARNINGS:] = [line(f"and {len(warnings) - MOST_WARNINGS} more")]
    return [line(span(action.target, "strong")), line(action.effect), *warnings]
