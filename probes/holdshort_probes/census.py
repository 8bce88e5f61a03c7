"""Complete listings of files, and their front matter."""

import os
import re
import tomllib
from collections.abc import Iterator
from fnmatch import translate
from functools import partial
from pathlib import Path
from typing import Any

from holdshort_probes.files import Unreadable, is_there, read_bytes

_OPENING = re.compile(r"\s*(---|\+\+\+)[ \t]*\r?\n")
_CLOSING = {
    "---": re.compile(r"^(---|\.\.\.)[ \t]*\r?$", re.MULTILINE),
    "+++": re.compile(r"^\+\+\+[ \t]*\r?$", re.MULTILINE),
}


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


def read_post(folder: str, name: str) -> str:
    data = read_bytes(Path(folder, name))
    if data is None:
        raise Unreadable(name, "a link that leads nowhere")
    return data.decode("utf-8-sig", "replace")


def front_matter(text: str, name: str) -> dict[str, str]:
    """Values as they were written; a list is joined with commas. Empty for a file that has none."""
    opening = _OPENING.match(text)
    if opening is None:
        return {}
    closing = _CLOSING[opening[1]].search(text, opening.end())
    if closing is None:
        raise Unreadable(name, "its front matter is never closed", malformed=True)
    document = _parse(text[opening.end() : closing.start()], opening[1], name) or {}
    if not isinstance(document, dict):
        raise Unreadable(name, "its front matter is not a mapping", malformed=True)
    values = {key: as_written(value) for key, value in document.items()}
    return {key: value for key, value in values.items() if value not in ("", "~", "null")}


def _parse(block: str, fence: str, name: str) -> Any:
    if fence == "---":
        from holdshort_probes.yamlfile import parse_yaml

        return parse_yaml(block, Path(name), typed=False)
    try:
        return tomllib.loads(block)
    except ValueError as error:
        raise Unreadable(name, f"not TOML: {error}", malformed=True) from None


def as_written(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(as_written, value))
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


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
