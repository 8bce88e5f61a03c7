"""Whether the install of Holdshort that a guard calls, and its store, still work."""

import os
import sys
import time
from collections.abc import Collection
from functools import lru_cache
from glob import escape, glob

from holdshort.store.database import Store
from holdshort_probes.files import modified
from holdshort_probes.runner import run

RECHECK_EVERY = 600


def install_fault(interpreter: str, recorded: Collection[str]) -> str | None:
    """`recorded` are the interpreters that have installed a guard. No other is run: an agent could name any."""
    if not os.access(interpreter, os.X_OK):
        return f"its interpreter {interpreter} is gone"
    ours = os.path.dirname(interpreter) == os.path.dirname(sys.executable) and os.path.samefile(
        interpreter, sys.executable
    )
    if not ours and interpreter not in recorded:
        return f"it calls another install of Holdshort, {interpreter}"
    stamp = _stamp(interpreter)
    return None if ours and stamp == _AT_START else _tried(interpreter, stamp)


def store_fault(store: Store) -> str | None:
    return "its store has gone, with whatever was parked" if store.is_lost else None


def _stamp(interpreter: str) -> tuple[object, ...]:
    """It changes when Python or a package is replaced, and from time to time."""
    packages = glob(f"{escape(os.path.dirname(interpreter))}/../lib/python*/site-packages")
    period = (time.monotonic() - _STARTED) // RECHECK_EVERY
    return os.path.realpath(interpreter), modified(interpreter), *map(modified, packages), period


@lru_cache(maxsize=16)
def _tried(interpreter: str, _: object) -> str | None:
    result = run([interpreter, "-EP", "-m", "holdshort.guards.entry", "check"], cwd="/", cancellable=False)
    return None if result.ok else f"{interpreter} cannot run Holdshort: {result.complaint.splitlines()[-1]}"


_STARTED = time.monotonic()
_AT_START = _stamp(sys.executable)  # we are running, so our own install worked then
