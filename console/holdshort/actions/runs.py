"""The lock and the output file of an approved request."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

from holdshort.model.requests import State
from holdshort.store.database import Store
from holdshort_probes.files import Unreadable, read_tail
from holdshort_probes.locks import flocked

SHOWN_LINES = 200
VERIFYING = "verifying"  # in the note of a push that has landed and is still running
CHECKING = "checking"  # the whole note of a push whose check runs: nothing has been sent


class Ending(NamedTuple):
    state: State
    note: str


def run_lock(store: Store, request_id: str) -> AbstractContextManager[int | None]:
    """Its descriptor, or None while another process decides or runs this request.

    Whoever carries the request out inherits the lock, so "running" with the lock free means interrupted.
    """
    path = store.file("runs", f"{request_id}.lock")
    path.touch(0o600)
    return flocked(path)


def output_file(store: Store, request_id: str) -> Path:
    return store.file("runs", f"{request_id}.out")


def remove_files(store: Store, request_id: str) -> None:
    for ending in ("out", "lock"):
        store.file("runs", f"{request_id}.{ending}").unlink(missing_ok=True)


def saved_output(store: Store, request_id: str) -> str:
    path = output_file(store, request_id)
    with suppress(Unreadable):
        lines = read_tail(path, SHOWN_LINES + 1)
        cut = [f"… earlier output is in {path}"] if len(lines) > SHOWN_LINES else []
        return "\n".join([*cut, *lines[-SHOWN_LINES:]])
    return ""
