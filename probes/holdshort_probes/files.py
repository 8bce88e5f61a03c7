"""Reading files that other programs own, without hanging on one or being flooded by it."""

import io
import json
import os
import stat
from pathlib import Path
from typing import Any

from msgspec import Struct

MAX_BYTES = 32 * 2**20
UNDECODED = "\N{REPLACEMENT CHARACTER}"


class Problem(Struct, frozen=True):
    """Why a file gave no answer."""

    path: str
    cause: str
    malformed: bool = False  # it was read, and its owner could not load it either


class Unreadable(Exception):
    def __init__(self, path: Path | str, cause: str, *, malformed: bool = False) -> None:
        super().__init__(f"{path}: {cause}")
        self.problem = Problem(str(path), cause, malformed)


def read_bytes(path: Path, *, tail: int | None = None) -> bytes | None:
    """The file, or its last `tail` bytes. None if it does not exist."""
    try:
        # Looked at before it is opened: opening a FIFO would wake whoever waits to write to it.
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable(path, "not a regular file")
        if tail is None and status.st_size > MAX_BYTES:
            raise Unreadable(path, f"larger than {MAX_BYTES >> 20} MB")
        with path.open("rb") as file:
            file.seek(max(0, status.st_size - tail) if tail else 0)
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Unreadable(path, error.strerror or str(error)) from None


def read_text(path: Path) -> str | None:
    data = read_bytes(path)
    try:
        return None if data is None else data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Unreadable(path, f"not UTF-8 at byte {error.start}", malformed=True) from None


def as_text(data: bytes) -> str:
    """A file that a person saved: UTF-8 or UTF-16, with any line endings. Other bytes become UNDECODED.

    A legacy encoding is not guessed, because a wrong guess would change a name without a word.
    """
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors="replace").read()


def read_json(path: Path, missing: Any = None) -> Any:
    text = read_text(path)
    try:
        return missing if text is None else json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise Unreadable(path, f"not JSON: {error}", malformed=True) from None


def read_tail(path: Path, lines: int) -> list[str]:
    window = 64 * 1024
    data = read_bytes(path, tail=window) or b""
    # A first line that the window cut could be the second half of a secret.
    return data.decode(errors="replace").splitlines()[len(data) >= window :][-lines:]


def modified(path: Path | str) -> float | None:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return None


def is_there(path: str) -> bool:
    """Unlike `os.path.lexists`, this raises where it could not look."""
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def dig(tree: Any, *keys: str) -> Any:
    """The value under nested keys, or None where the document has another shape."""
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def scalar(value: Any) -> str | None:
    """A document's value as text; None when it is unset, empty or a collection."""
    return None if value is None or isinstance(value, dict | list) else str(value).strip() or None


def number(value: Any) -> int | None:
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        return None
