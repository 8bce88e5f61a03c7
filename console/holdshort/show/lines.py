"""Lines of styled text. Host data enters one only through `span`, which masks it and makes it inert."""

import locale
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from holdshort.text import shown, shown_lines

# A status is never told by colour alone.
SYMBOLS = {"fail": "✗", "unknown": "?", "warn": "!", "ok": "✓", "parked": "■", "pending": "·", "snoozed": "z"}
# One cell for one cell, so that columns still line up.
ASCII = str.maketrans("✗✓■·→←↑↓…▸│╭╮╰╯┌┐└┘─━╸╺▏▊▎▌▐▔▁▂▃▄▅▆▇█", "x+#.><^v~>|++++++++----|||||-_      #")

Span = tuple[str, str]  # text, and the name of a style


class Line(NamedTuple):
    spans: tuple[Span, ...] = ()
    hang: int = 0  # how far its continuation is indented when it wraps

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.spans)


BLANK = Line()


def terminal_is_utf8() -> bool:
    return locale.getencoding().lower().replace("-", "") == "utf8"


def span(text: object, style: str = "") -> Span:
    return shown(str(text)), style


def line(*parts: str | Span, hang: int = 0) -> Line:
    return Line(tuple(span(part) if isinstance(part, str) else part for part in parts), hang)


def mark(status: str) -> Span:
    return f"{SYMBOLS[status]} ", status


def heading(text: str) -> list[Line]:
    return [BLANK, line(span(text, "heading"))]


def paragraph(text: str, style: str = "", indent: int = 0) -> list[Line]:
    return [Line(((" " * indent + each, style),), indent) for each in shown_lines(text).split("\n")]


def labelled(pairs: Iterable[tuple[str, str]]) -> Iterator[Line]:
    pairs = [(shown(label), value) for label, value in pairs]
    width = min(24, max((len(label) for label, _ in pairs), default=0)) + 2
    for label, value in pairs:
        first, *rest = shown_lines(value).split("\n")
        yield Line(((f"{label}  ".ljust(width), "muted"), (first, "")), width)
        yield from (Line(((" " * width + each, ""),), width) for each in rest)
