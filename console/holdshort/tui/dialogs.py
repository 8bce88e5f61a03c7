"""Small questions. Esc always cancels, and where a button has the focus it is Cancel."""

from collections.abc import Callable, Mapping, Sequence
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button, Input, OptionList, Static

from holdshort.show.lines import Line, line
from holdshort.text import shown
from holdshort.tui.field import Field
from holdshort.tui.painting import set_titles, text_of

T = TypeVar("T")


class Dialog(ModalScreen[T | None], Generic[T]):
    BINDINGS = [Binding("escape", "cancel")]
    HINT = ""

    def __init__(self, title: str, lines: Sequence[Line] = ()) -> None:
        super().__init__()
        self._heading, self._lines = shown(title), lines

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            set_titles(frame, self._heading, self.HINT)
            if self._lines:
                yield Static(
                    text_of(self, [span for each in self._lines for span in (("\n", ""), *each.spans)][1:])
                )
            yield from self.controls()

    def controls(self) -> ComposeResult:
        raise NotImplementedError

    def answer(self, value: T | None) -> None:
        if self.is_active:  # a repeated key must not answer twice
            self.dismiss(value)

    def action_cancel(self) -> None:
        self.answer(None)


class Confirm(Dialog[bool]):
    AUTO_FOCUS = "#cancel"
    BINDINGS = [Binding("y", "yes"), Binding("n", "cancel"), Binding("left,right", "app.focus_next")]
    HINT = "y Yes  esc Cancel"

    def controls(self) -> ComposeResult:
        with Horizontal(classes="buttons"):
            yield Button("Cancel", id="cancel", action="screen.cancel", compact=True)
            yield Button("Yes", id="yes", action="screen.yes", compact=True)

    def action_yes(self) -> None:
        self.answer(True)


class Ask(Dialog[list[str]]):
    """One input for each prompt. `complaint` says what is wrong with an answer, if anything."""

    AUTO_FOCUS = "Input"
    HINT = "enter OK  esc Cancel"

    def __init__(
        self,
        title: str,
        lines: Sequence[Line],
        prompts: Mapping[str, str],
        complaint: Callable[[int, str], str | None],
    ) -> None:
        super().__init__(title, lines)
        self._prompts, self._complaint = prompts, complaint

    def controls(self) -> ComposeResult:
        for prompt, value in self._prompts.items():
            yield Static(text_of(self, line(prompt).spans), classes="prompt")
            yield Field(shown(value))
        yield Static(id="complaint")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        inputs = list(self.query(Input))
        for index, each in enumerate(inputs):
            if complaint := self._complaint(index, each.value):
                said = shown(complaint) if each is event.input or each.value else ""
                self.query_one("#complaint", Static).update(text_of(self, [(said, "fail")]))
                each.focus()
                return
        self.answer([each.value for each in inputs])


class Choose(Dialog[int]):
    AUTO_FOCUS = "OptionList"
    BINDINGS = [Binding("j", "step(1)"), Binding("k", "step(-1)")]
    HINT = "enter Choose  esc Cancel"

    def __init__(
        self,
        title: str,
        options: Sequence[Line],
        start: int = 0,
        preview: Callable[[int], None] = lambda _: None,
    ) -> None:
        super().__init__(title)
        self._options, self._start, self._preview = options, start, preview

    def controls(self) -> ComposeResult:
        options = OptionList(*(text_of(self, each.spans) for each in self._options))
        options.highlighted = self._start
        yield options

    def action_step(self, step: int) -> None:
        options = self.query_one(OptionList)
        options.action_cursor_down() if step > 0 else options.action_cursor_up()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        self._preview(event.option_index)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(event.option_index)
