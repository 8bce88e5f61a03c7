"""The lock that a gated command holds on its clone."""

from contextlib import ExitStack, suppress

from holdshort.passes.context import Outcome
from holdshort_probes.locks import flocked, lock_holders


class WriterLock(ExitStack):
    """A flock on the clone's own folder: it writes nothing, needs no shared state, and dies with its holder."""

    _tried = _held = False

    def take(self, path: str) -> None:
        self._tried = True
        with suppress(OSError):
            self._held = self.enter_context(flocked(path)) is not None

    def outcome(self, path: str) -> Outcome:
        if self._held:
            return Outcome(True, "this run holds the clone", f"flock on {path}")
        if holders := lock_holders().get(path):
            return _held_by(holders[0])
        if self._tried:
            return Outcome(False, "the clone could not be locked", f"flock on {path}", "Run the pass again.")
        return Outcome(True, "no other writer", "/proc/locks")


def _held_by(pid: int) -> Outcome:
    from holdshort_probes.kernel import command_line, lineage

    if pid in (process.pid for process in lineage()[1:]):
        return Outcome(True, "held by the command that this runs in", "/proc/locks")
    value = f"held by pid {pid}: {command_line(pid)}"
    return Outcome(False, value, "/proc/locks", "Wait for it to end; do not start a second writer.")
