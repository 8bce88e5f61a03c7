"""The lock that a gated command holds on its clone."""

import fcntl
import os
from contextlib import suppress

from holdshort.passes.context import Outcome
from holdshort_probes.locks import lock_holders


class WriterLock:
    """A flock on the clone's own folder: it writes nothing, needs no shared state, and dies with its holder."""

    def __init__(self) -> None:
        self._folder: int | None = None
        self._tried = False

    def __enter__(self) -> "WriterLock":
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder is not None:
            os.close(self._folder)

    def take(self, path: str) -> None:
        self._tried = True
        with suppress(OSError):
            folder = os.open(path, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._folder = folder
            except OSError:
                os.close(folder)

    def outcome(self, path: str) -> Outcome:
        if self._folder is not None:
            return Outcome(True, "this run holds the clone", f"flock on {path}")
        holders = lock_holders().get(path, [])
        if not holders:
            if self._tried:
                return Outcome(
                    False, "the clone could not be locked", f"flock on {path}", "Run the pass again."
                )
            return Outcome(True, "no other writer", "/proc/locks")
        from holdshort_probes.kernel import command_line, lineage

        if holders[0] in (process.pid for process in lineage()[1:]):
            return Outcome(True, "held by the command that this runs in", "/proc/locks")
        value = f"held by pid {holders[0]}: {command_line(holders[0])}"
        return Outcome(False, value, "/proc/locks", "Wait for it to end; do not start a second writer.")
