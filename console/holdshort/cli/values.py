"""Values as they are typed on the command line."""

import os
import time
from contextlib import suppress
from datetime import date, datetime

from holdshort.errors import BadUsage
from holdshort.text import seconds


def pairs(flag: str, words: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for key, equals, value in (word.partition("=") for word in words):
        if not equals or not key:
            raise BadUsage(f"{flag} takes KEY=VALUE, not {key}{equals}{value}")
        if not value.strip():
            raise BadUsage(f"{flag} gives {key} an empty value")
        if values.setdefault(key, value) != value:
            raise BadUsage(f"{flag} gives {key} twice")
    return values


def duration(flag: str, text: str) -> float:
    try:
        return seconds(f"{text}s" if text[-1:].isdigit() else text)
    except ValueError as error:
        raise BadUsage(f"{flag}: {error}") from None


def past_moment(flag: str, text: str) -> float:
    """So long ago, a date, a date and time, or a time of today."""
    with suppress(ValueError):
        return time.time() - seconds(text)
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(f"{date.today()}T{text}" if text[2:3] == ":" else text).timestamp()
    raise BadUsage(
        f"{flag}: {text!r} is neither a duration such as 12h nor a time such as 2027-01-31 or 05:00"
    )


def row_id(text: str, *, here: bool = True) -> str:
    """A clone's id is its real path, however that is typed. Any other id stands as it is."""
    if not (text in (".", "..") or text.startswith(("/", "~", "./", "../"))):
        return text
    return (os.path.realpath if here else os.path.normpath)(os.path.expanduser(text))
