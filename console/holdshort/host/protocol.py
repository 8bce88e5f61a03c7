"""How two Holdshorts talk over ssh: one marked line of JSON for each message, so that a login banner is harmless."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, get_args, get_type_hints

from holdshort.host.interface import Host

MARK = b"\x1eholdshort "
VERSION = 2
LONGEST_LINE = 256 * 2**20


def frame(document: str) -> bytes:
    return b"\n" + MARK + document.encode() + b"\n"


def unframe(line: bytes) -> dict[str, Any] | None:
    """None for a line that is not ours."""
    if not line.startswith(MARK):
        return None
    document = json.loads(line[len(MARK) :])
    if not isinstance(document, dict):
        raise ValueError("not an object")
    return document


class Signature:
    """The types that one method of `Host` takes, reports as progress and returns."""

    def __init__(self, method: Callable[..., object]) -> None:
        hints = get_type_hints(method)
        self.result = hints.pop("return")
        self.progress = get_args(hints.pop("progress"))[0][0] if "progress" in hints else None
        self.arguments = list(hints.values())


@cache
def signatures() -> dict[str, Signature]:
    return {
        name: Signature(member)
        for name, member in vars(Host).items()
        if callable(member) and not name.startswith("_")
    }
