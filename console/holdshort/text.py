"""Turning values into words, and host data into text that a terminal cannot act on."""

import os
import re
import shlex
from collections.abc import Sequence
from datetime import datetime

from holdshort.secrets import redact

# Controls, invisible and bidirectional formatting, tag characters, and bytes that were not UTF-8.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def inert(text: str) -> str:
    """One line in which nothing is invisible and nothing moves the cursor."""
    return _UNSAFE.sub(_stand_in, text)


def shown(text: str) -> str:
    return inert(redact(text))


def shown_lines(text: str) -> str:
    """As `shown`, but keeping line breaks and indentation."""
    return "\n".join(inert(line.expandtabs(4)) for line in redact(text).split("\n"))


def _stand_in(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match[0])[1:-1]


def tilde(path: str | os.PathLike[str]) -> str:
    path, home = os.fspath(path), os.getenv("HOME", "").rstrip("/")
    return "~" + path[len(home) :] if home and (path + "/").startswith(home + "/") else path


def quoted(path: str | os.PathLike[str]) -> str:
    """A path that can be pasted into a shell."""
    short = tilde(path)
    return "~/" + shlex.quote(short[2:]) if short.startswith("~/") else shlex.quote(os.fspath(path))


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(items: Sequence[str], most: int = 3) -> str:
    """A cut list says how many more there are."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def short(commit: str | None) -> str:
    return commit[:9] if commit else "none"


def how_long(seconds: float) -> str:
    for unit, size, from_count in (("d", 86400, 2), ("h", 3600, 1), ("min", 60, 1)):
        if seconds >= size * from_count:
            return f"{int(seconds // size)} {unit}"
    return "<1 min"


def seconds(duration: str) -> float:
    """`90s`, `10m`, `72h`, `7d`, `2w`."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", duration.strip())
    if match is None:
        raise ValueError(f"{duration!r} is not a duration such as 90s, 10m, 72h or 7d")
    return float(match[1]) * _SECONDS[match[2]]


def clock(at: float | None, now: float) -> str:
    """As short as it can be while naming one moment."""
    if at is None:
        return "never"
    then, today = _local(at), _local(now)
    if then.date() == today.date():
        return f"{then:%H:%M}"
    if abs(at - now) < 6 * 86400:
        return f"{then:%a %H:%M}"
    return f"{then.day} {then:%b %H:%M}" if abs(at - now) < 180 * 86400 else f"{then:%Y-%m-%d}"


def iso(at: float | None) -> str | None:
    return None if at is None else _local(at).astimezone().isoformat(timespec="seconds")


def moment(at: float | None) -> str:
    return "never" if at is None else f"{_local(at).astimezone():%a %Y-%m-%d %H:%M:%S %Z}"


def size(amount: float) -> str:
    for unit in ("bytes", "KB", "MB", "GB"):
        if amount < 1000:
            return f"{amount:.0f} {unit}"
        amount /= 1000
    return f"{amount:.1f} TB"


def _local(at: float) -> datetime:
    return datetime.fromtimestamp(min(max(0.0, at), 2.5e11))  # files can claim any time at all
