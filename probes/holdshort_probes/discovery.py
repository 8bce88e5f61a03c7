"""Finding work trees on disk."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from holdshort_probes.files import Problem

DEPTH = 3
DEPENDENCY_FOLDERS = {"node_modules", "vendor", "venv", "site-packages", "bower_components", "__pycache__"}


class Discovery(Struct, frozen=True):
    clones: tuple[str, ...]
    problems: tuple[Problem, ...]  # folders that were named as a place to search and could not be listed
    closed: tuple[str, ...] = ()  # folders further down that could not; most were never ours to read


def discover(roots: Iterable[str], ignore: Iterable[str]) -> Discovery:
    clones: set[str] = set()
    problems, closed = [], []
    patterns = [pattern for ignored in ignore for pattern in (ignored, f"{ignored}/*")]

    def visit(folder: str, depth: int) -> None:
        if any(fnmatchcase(folder, pattern) for pattern in patterns):
            return
        if os.path.lexists(f"{folder}/.git"):
            clones.add(os.path.realpath(folder))
        if depth == DEPTH:
            return
        try:
            with os.scandir(folder) as listing:
                children = [entry.path for entry in listing if _worth_entering(entry)]
        except OSError as error:
            if depth == 0:
                problems.append(Problem(folder, error.strerror or str(error)))
            elif isinstance(error, PermissionError):
                closed.append(os.path.realpath(folder))
            return
        for child in children:
            visit(child, depth + 1)

    for root in roots:
        visit(root, 0)
    return Discovery(tuple(sorted(clones)), tuple(problems), tuple(closed))


def enclosing_clone(path: str) -> str | None:
    """The nearest folder at or above `path` that has a `.git`."""
    if not os.path.isdir(path):
        return None
    real = Path(os.path.realpath(path))
    return next((str(folder) for folder in (real, *real.parents) if os.path.lexists(folder / ".git")), None)


def _worth_entering(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(".") or entry.name in DEPENDENCY_FOLDERS:
        return False
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
