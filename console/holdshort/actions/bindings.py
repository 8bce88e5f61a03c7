"""Binding a command to the files that it names and to its clone's uncommitted changes."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from holdshort.actions.named_files import is_by_product, named_files
from holdshort.model.requests import Binding, Command
from holdshort.store.queue import digest_of
from holdshort.text import count, short, some, tilde
from holdshort_probes.git import git
from holdshort_probes.uncommitted import uncommitted

LARGEST_READ = 8_000_000  # a larger file is known by its size and times
MOST_CHANGES_READ = 200  # and so are the changes past these, all together


def position(folder: str) -> tuple[str | None, str | None]:
    """The branch and HEAD of the clone that holds this folder, if one does."""
    branch = git(folder, "symbolic-ref", "--quiet", "--short", "HEAD").out.strip()
    return branch or None, git(folder, "rev-parse", "--quiet", "--verify", "HEAD").out.strip() or None


def files_of(command: Command) -> dict[str, bool]:
    """Those that it or its verify names, and whether each is a script."""
    return named_files((*command.argv, ";", *command.verify), command.cwd)


def binding_of(command: Command) -> Binding:
    """As things are now."""
    files = tuple((path, fingerprint(path)) for path in files_of(command))
    return Binding(files, tuple(_changes(command.cwd)))


def what_moved(command: Command) -> str | None:
    """Of all that it is bound to."""
    folder = tilde(command.cwd)
    if not os.path.isdir(command.cwd):
        return f"{folder} is gone"
    branch, head = position(command.cwd)
    if (branch, head) != (command.branch, command.head):
        return f"{folder} was on {command.branch} at {short(command.head)}, is on {branch} at {short(head)}"
    if command.binding is None:
        return None
    changed = {path for path, was in command.binding.files if fingerprint(path) != was}
    changed |= {path for path, _ in set(command.binding.uncommitted) ^ set(_changes(command.cwd))}
    return f"{some(sorted(map(tilde, changed)))} changed since it was parked" if changed else None


def unbound_files(command: Command) -> list[str]:
    """Those that have appeared since, or that only this PATH or HOME leads to."""
    bound = dict(command.binding.files) if command.binding else {}
    return [path for path in files_of(command) if path not in bound]


def fingerprint(path: str) -> str:
    return read_with_fingerprint(path)[1]


def read_with_fingerprint(path: str) -> tuple[bytes | None, str]:
    """From one reading, so that what is shown is what is bound."""
    with suppress(OSError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_READ:
            content = Path(path).read_bytes()
            return content, digest_of([status.st_mode, hashlib.sha256(content).hexdigest()])
    return None, digest_of(_outline(path))


def _changes(folder: str) -> Iterator[tuple[str, str]]:
    changes = [(path, entry) for path, entry in uncommitted(folder) if not is_by_product(path)]
    for path, entry in changes[:MOST_CHANGES_READ]:
        yield path, digest_of([entry, fingerprint(path)])
    if rest := changes[MOST_CHANGES_READ:]:
        yield count(len(rest), "other file"), digest_of([(entry, _outline(path)) for path, entry in rest])


def _outline(path: str) -> list[int]:
    with suppress(OSError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return []
