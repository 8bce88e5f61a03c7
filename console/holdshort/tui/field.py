"""A line of input that is safe to type into over a slow link."""

from textual.binding import Binding
from textual.events import Key
from textual.widgets import Input

_EDITS = {binding.key: binding.action for binding in Binding.make_bindings(Input.BINDINGS)}


class Field(Input):
    async def on_key(self, event: Key) -> None:
        """Textual inserts letters at once but runs a backspace later, so in one burst they would overtake it."""
        if action := _EDITS.get(event.key):
            event.stop()
            await self.run_action(action)
