"""Complete listings of files."""

import os
import re
from collections.abc import Iterator
from fnmatch import translate
from functools import partial

from holdshort_probes.files import Unreadable, is_there


def list_files(folder: str, pattern: str) -> list[str]:
    """Relative paths, as a shell would match them. Unlike `glob`, a folder that cannot be listed is an error."""
    parts = _parts(pattern)
    try:
        os.scandir(folder).close()
        return sorted(set(_matches(folder, "", parts, anything=False))) if parts else []
    except OSError as error:
        raise Unreadable(error.filename or folder, error.strerror or str(error)) from None


def find_paths(pattern: str) -> list[str]:
    """Files and folders, for an absolute pattern. A folder that is missing holds none; a closed one is an error."""
    return sorted(set(_matches("/", "/", _parts(pattern), anything=True)))


def _parts(pattern: str) -> list[str]:
    return [part for part in pattern.split("/") if part not in ("", ".")]


def _matches(folder: str, prefix: str, parts: list[str], *, anything: bool) -> Iterator[str]:
    """With `anything`, folders and dot names match too, and a missing folder is no error."""
    part, rest, deeper = parts[0], parts[1:], partial(_matches, anything=anything)
    if rest and not re.search(r"[*?\[]", part):
        yield from deeper(f"{folder}/{part}", f"{prefix}{part}/", rest)
        return
    if anything and not is_there(folder):
        return
    with os.scandir(folder) as listing:
        hidden = () if part.startswith(".") else (".git/",) if anything else (".",)
        entries = [entry for entry in listing if not f"{entry.name}/".startswith(hidden)]
    if part == "**":
        yield from deeper(folder, prefix, rest or ["*"])
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from deeper(entry.path, f"{prefix}{entry.name}/", parts)
        return
    match = re.compile(translate(part)).match
    for entry in filter(lambda entry: match(entry.name), entries):
        if rest and entry.is_dir():
            yield from deeper(entry.path, f"{prefix}{entry.name}/", rest)
        elif not rest and (anything or not entry.is_dir()):
            yield prefix + entry.name
