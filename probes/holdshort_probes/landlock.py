"""Keeping programs out of some files and folders, with Linux's Landlock. It needs no privilege."""

import ctypes
import json
import os
import signal
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38

_WRITE_FILE, _READ_FILE, _TRUNCATE = 1 << 1, 1 << 2, 1 << 14
_CHANGE_FOLDER = sum(1 << bit for bit in range(4, 14))  # remove, make and move entries


def is_available() -> bool:
    """From Linux 6.2. Earlier versions cannot stop a file from being emptied."""
    return sys.platform == "linux" and _syscall(_CREATE_RULESET, None, 0, _ASK_VERSION) >= 3


def confinement(*, unreadable: Iterable[Path], unwritable: Iterable[Path], own: Path) -> list[str]:
    """The words to put before a program's whole path. `own` stays open to it, wherever that is."""
    rules = json.dumps([[*unreadable], [*unwritable], own], default=str)
    return [sys.executable, "-IS", __file__, rules]


def _confine(unreadable: Iterable[str], unwritable: Iterable[str], own: str) -> None:
    writing = _WRITE_FILE | _TRUNCATE | _CHANGE_FOLDER
    ruleset = _checked(_syscall(_CREATE_RULESET, struct.pack("Q", _READ_FILE | writing), 8, 0))
    try:
        for rights, closed in ((_READ_FILE, unreadable), (writing, unwritable)):
            resolved = {Path(os.path.realpath(path)) for path in closed}
            for path in (Path(own), *_all_but(resolved, Path("/"))):
                _allow(ruleset, path, rights)
        _checked(ctypes.CDLL(None, use_errno=True).prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0))
        _checked(_syscall(_RESTRICT_SELF, ruleset, 0))
    finally:
        os.close(ruleset)


def _all_but(closed: set[Path], path: Path) -> Iterator[Path]:
    """Landlock can only allow, so a path is closed by allowing everything beside it."""
    if path in closed:
        return
    inside = {each for each in closed if each.is_relative_to(path)}
    if not inside:
        yield path
        return
    names = {each.relative_to(path).parts[0] for each in inside}
    with suppress(OSError):
        names.update(os.listdir(path))
    for name in names:
        yield from _all_but(inside, path / name)


def _allow(ruleset: int, path: Path, rights: int) -> None:
    if not os.path.isdir(path):
        rights &= ~_CHANGE_FOLDER
    with suppress(OSError):  # it stays closed
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        _syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)


def _syscall(*arguments: int | bytes | None) -> int:
    widened = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return int(ctypes.CDLL(None, use_errno=True).syscall(*widened))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


if __name__ == "__main__":
    _confine(*json.loads(sys.argv[1]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(sys.argv[2], sys.argv[2:])
