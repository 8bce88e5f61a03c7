"""What the console remembers between sessions. Losing it costs nothing, so no failure here is reported."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from holdshort.atomic import write_atomically


class Preferences(msgspec.Struct):
    theme: str | None = None
    looked_at: float | None = None


def _file(state: Path) -> Path:
    operator = os.getenv("SUDO_USER", "").replace("/", "")  # people who share an account through sudo
    return state / f"console{operator and '-' + operator}.json"


def load_preferences(state: Path) -> Preferences:
    with suppress(OSError, msgspec.MsgspecError):
        return msgspec.json.decode(_file(state).read_bytes(), type=Preferences)
    return Preferences()


def save_preferences(state: Path, preferences: Preferences) -> None:
    with suppress(OSError):
        if state.is_dir():  # the store makes it; one that was removed while we ran stays removed
            write_atomically(_file(state), msgspec.json.encode(preferences))
