"""The lock and the output file of an approved request."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from holdshort.model.requests import State
from holdshort.store.database import Store
from holdshort_probes.files import Unreadable, read_tail

SHOWN_LINES = 200


class Ending(NamedTuple):
    state: State
    note: str


@contextmanager
def run_lock(store: Store, request_id: str) -> Iterator[int | None]:
    """Its descriptor, or None while another process decides or runs this request.

    Whoever carries the request out inherits the lock, so "running" with the lock free means interrupted.
    """
    descriptor = os.open(store.file("runs", f"{request_id}.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = True
        except BlockingIOError:
            held = False
        yield descriptor if held else None
    finally:
        os.close(descriptor)


def output_file(store: Store, request_id: str) -> Path:
    return store.file("runs", f"{request_id}.out")


def saved_output(store: Store, request_id: str) -> str:
    path = output_file(store, request_id)
    with suppress(Unreadable):
        lines = read_tail(path, SHOWN_LINES + 1)
        cut = [f"… earlier output is in {path}"] if len(lines) > SHOWN_LINES else []
        return "\n".join([*cut, *lines[-SHOWN_LINES:]])
    return ""
