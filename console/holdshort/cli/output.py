"""Printing: styled on a terminal, plain on a pipe, or one JSON object."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from holdshort.model.wire import encode
from holdshort.show.lines import ASCII, Line, line, terminal_is_utf8
from holdshort.text import shown, shown_lines

SCHEMA = 1

# The terminal's own colours, so that they suit its background.
_STYLES = {
    "fail": "red", "unknown": "magenta", "warn": "yellow", "ok": "green", "parked": "cyan",
    "pending": "dim", "snoozed": "dim", "muted": "dim", "strong": "bold", "heading": "bold", "accent": "cyan",
    "file": "bold", "added": "green", "removed": "red",
}  # fmt: skip


def emit(document: dict[str, Any]) -> None:
    print(encode({"schema": SCHEMA, **document}))


def say(*texts: str, to: TextIO | None = None) -> None:
    write(map(line, texts), to)


def complain(message: str) -> None:
    print(_legible(f"holdshort: {shown_lines(message)}"), file=sys.stderr)


def write(lines: Iterable[Line], to: TextIO | None = None) -> None:
    stream = to or sys.stdout
    if not stream.isatty():
        stream.write(_legible("".join(f"{each.text.rstrip()}\n" for each in lines)))
        return
    from rich.console import Console
    from rich.segment import Segment, Segments
    from rich.style import Style

    from holdshort.show.wrapping import wrapped

    console = Console(file=stream)
    segments: list[Segment] = []
    for each in lines:
        for spans in wrapped(each, console.width):
            segments += (
                Segment(_legible(text), Style.parse(_STYLES.get(style, ""))) for text, style in spans
            )
            segments.append(Segment.line())
    console.print(Segments(segments), end="")


@contextmanager
def activity() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal's stderr, from the first time that there is something to say."""
    status = None

    def update(text: str) -> None:
        nonlocal status
        if not sys.stderr.isatty():
            return
        from rich.console import Console
        from rich.text import Text

        status = status or Console(stderr=True).status("", spinner="line")
        status.update(Text(_legible(shown(text))))
        status.start()

    try:
        yield update
    finally:
        if status:
            status.stop()


def _legible(text: str) -> str:
    return text if terminal_is_utf8() else text.translate(ASCII).encode("ascii", "backslashreplace").decode()
