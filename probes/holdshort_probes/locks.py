"""Who holds which file lock."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path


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


def _open_paths(pid: int, inodes: set[int]) -> set[str]:
    paths = set()
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if descriptor.stat().st_ino in inodes:
                    paths.add(os.readlink(descriptor).removesuffix(" (deleted)"))
    return paths
