"""Reading a work tree without running its filters, which are programs that the clone chooses."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence

from holdshort_probes.git import git_output

_DRIVER = re.compile(r"(filter\..+)\.(clean|process)", re.DOTALL)
_INDEXED = re.compile(r"\d+ (\w+) \d\t([^\0]*)\0.*?mtime: (\d+):(\d+)\n.*?size: (\d+)", re.DOTALL)
_POINTER_BYTES = 1024


def switched_off(config: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """The settings that turn off every filter in this config."""
    drivers = {found[1] for key, _ in config if (found := _DRIVER.fullmatch(key))}
    off = (("clean", ""), ("process", ""), ("required", "false"))
    return [(f"{driver}.{key}", value) for driver in sorted(drivers) for key, value in off]


def second_look(clone: str, modified: Sequence[str]) -> dict[str, bool | None]:
    """Without its filter, git takes any touched file for changed. Is each filtered one? None if we cannot tell."""
    fields = git_output(clone, "check-attr", "-z", "--stdin", "filter", stdin="\0".join(modified)).split("\0")
    filtered = {
        name
        for name, value in zip(fields[::3], fields[2::3], strict=False)
        if value not in ("unspecified", "unset")
    }
    listing = git_output(clone, "ls-files", "-z", "--stage", "--debug") if filtered else ""
    return {
        name: _has_changed(clone, name, blob, int(seconds) * 10**9 + int(nanoseconds), int(size))
        for blob, name, seconds, nanoseconds, size in _INDEXED.findall(listing)
        if name in filtered
    }


def _has_changed(clone: str, name: str, blob: str, indexed_at: int, size: int) -> bool | None:
    status = os.lstat(f"{clone}/{name}")
    if size and status.st_size % 2**32 != size:  # git notes 0 for a file that it means to read again
        return True
    if size and status.st_mtime_ns == indexed_at:
        return False
    if int(git_output(clone, "cat-file", "-s", blob)) < _POINTER_BYTES:
        pointer = re.search(r"^oid sha256:(\w+)$", git_output(clone, "cat-file", "blob", blob), re.MULTILINE)
        if pointer:  # Git LFS
            with open(f"{clone}/{name}", "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() != pointer[1]
    return None
