"""The lock that a gated command holds on its clone."""

from contextlib import ExitStack

from holdshort.passes.context import Outcome
from holdshort_probes.locks import flocked, lock_holders

_WAIT = "Wait for it to end; do not start a second writer."


class WriterLock(ExitStack):
    """A flock on the clone's own folder: it writes nothing, needs no shared state, and dies with its holder."""

    _held = False
    _failure: str | None = None

    def take(self, path: str) -> None:
        try:
            self._held = self.enter_context(flocked(path)) is not None
            self._failure = None if self._held else "another process held it"
        except OSError as error:
            self._failure = error.strerror

    def outcome(self, path: str) -> Outcome:
        if self._held:
            return Outcome(True, "this run holds the clone", f"flock on {path}")
        try:
            holders = lock_holders().get(path)
        except OSError:
            return self._not_taken(path) or _by_trying(path)
        if holders:
            return _held_by(holders[0])
        return self._not_taken(path) or Outcome(True, "no other writer", "/proc/locks")

    def _not_taken(self, path: str) -> Outcome | None:
        if self._failure is None:
            return None
        value = f"the clone could not be locked: {self._failure}"
        return Outcome(False, value, f"flock on {path}", "Run the pass again.")


def _by_trying(path: str) -> Outcome:
    """Where the kernel lists no locks. The holder is then unknown, so even our own caller counts as another."""
    with flocked(path) as lock:
        if lock is None:
            return Outcome(False, "held by another process", f"flock on {path}", _WAIT)
    return Outcome(True, "no other writer", f"flock on {path}")


def _held_by(pid: int) -> Outcome:
    from holdshort_probes.kernel import command_line, lineage

    if pid in (process.pid for process in lineage()[1:]):
        return Outcome(True, "held by the command that this runs in", "/proc/locks")
    value = f"held by pid {pid}: {command_line(pid)}"
    return Outcome(False, value, "/proc/locks", _WAIT)
