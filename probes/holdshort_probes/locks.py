"""File locks: taking ours, and reading who holds which straight from /proc, for callers that must start fast."""

import fcntl
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path


@contextmanager
def flocked(path: str | Path) -> Iterator[int | None]:
    """The descriptor that holds this file or folder, or None while someone else does. Never one of Hermes's."""
    descriptor = _open_to_lock(path)
    try:
        held = None
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = descriptor
        yield held
    finally:
        os.close(descriptor)


@contextmanager
def taking_turns(folder: str, patience: float) -> Iterator[None]:
    """Wait for whoever has the turn, but not for one that is suspended or outlasts our patience.

    Those who pass it over take turns at the next lock. So a turn saves work, and must not be what keeps data safe.
    """
    give_up = time.monotonic() + patience
    for number in count():
        (path := Path(folder, f"turn-{number}")).touch(0o600)
        while True:
            with flocked(path) as lock:
                if lock is not None:
                    with suppress(OSError):  # on a full disk, others wait out their patience
                        os.pwrite(lock, f"{os.getpid():<10}".encode(), 0)
                    yield
                    return
            holder = path.read_text().strip()
            if time.monotonic() > give_up or (holder.isdigit() and run_state(int(holder)) == "stopped"):
                break
            time.sleep(0.01)


def lock_holders() -> dict[str, list[int]]:
    """Pids by the path that they flock, deleted or not. Read, never tried: a starting gateway would lose."""
    inodes = defaultdict(set)
    for line in Path("/proc/locks").read_text().splitlines():
        _, kind, *rest = line.split()
        if kind == "FLOCK":
            inodes[int(rest[2])].add(int(rest[3].rpartition(":")[2]))
    holders = defaultdict(list)
    for pid, locked in sorted(inodes.items()):
        for path in _open_paths(pid, locked):
            holders[path].append(pid)
    return dict(holders)


def run_state(pid: int) -> str:
    if sys.platform != "linux":
        from holdshort_probes.kernel import read_process

        process = read_process(pid)
        if process is None or process.zombie:
            return "gone"
        return "stopped" if process.frozen else "running"
    with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
        return {b"Z": "gone", b"T": "stopped"}.get(file.read().rpartition(b")")[2].split()[0], "running")
    return "gone"


def _open_to_lock(path: str | Path) -> int:
    """NFS locks a file only if it is open for writing. A folder cannot be, and there its lock is this host's alone."""
    try:
        return os.open(path, os.O_RDWR)
    except (IsADirectoryError, PermissionError):
        return os.open(path, os.O_RDONLY)


def _open_paths(pid: int, inodes: set[int]) -> set[str]:
    paths = set()
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if descriptor.stat().st_ino in inodes:
                    paths.add(os.readlink(descriptor).removesuffix(" (deleted)"))
    return paths
