"""The profiles folder, entry by entry, beside the filter that Hermes calls its registry."""

import os
import re
import stat
from pathlib import Path
from typing import Literal

from msgspec import Struct

from holdshort_probes.files import Problem, Unreadable, modified, read_text

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
RESERVED = {"hermes", "test", "tmp", "root", "sudo"}
IDENTITY_FILES = ("config.yaml", ".env", "SOUL.md", "profile.yaml", "auth.json", "state.db")
SECRET_FILES = (".env", "auth.json")

Exclusion = Literal["file", "dangling", "default", "case", "name", "tombstoned", "unreadable", "ghost"]


class Entry(Struct, frozen=True):
    name: str
    path: Path
    real_path: Path
    exclusion: Exclusion | None  # why Hermes 0.21 does not list it
    is_link: bool = False
    size: int = 0
    identity_files: tuple[str, ...] = ()
    exposed: tuple[str, ...] = ()  # files of secrets that other accounts can read
    ticked_at: float | None = None

    @property
    def registered(self) -> bool:
        return self.exclusion is None


class Listing(Struct, frozen=True):
    root: Path
    entries: tuple[Entry, ...]  # `default` first; empty without a Hermes root
    problem: Problem | None  # the folder could not be listed, so the entries are not all there is
    active_profile: str | None
    hermes_home: str | None
    hermes_profile: str | None

    @property
    def folders(self) -> list[Entry]:
        """Each folder that a gateway could run in, once: under its own name rather than a link's."""
        unique: dict[Path, Entry] = {}
        for entry in sorted(self.entries, key=lambda entry: (not entry.registered, entry.is_link)):
            if entry.exclusion not in ("file", "dangling", "default"):
                unique.setdefault(entry.real_path, entry)
        return list(unique.values())

    def profile(self, name: str) -> Entry | None:
        """The registered profile of exactly this name."""
        return next((entry for entry in self.entries if entry.name == name and entry.registered), None)


def read_listing(root: Path) -> Listing:
    entries, problem, active = [], None, None
    try:
        if root.is_dir():
            entries.append(_folder("default", root, None))
            names = sorted(os.listdir(root / "profiles")) if os.path.lexists(root / "profiles") else []
            entries += [_entry(root / "profiles" / name) for name in names if name != ".deleted"]
            active = (read_text(root / "active_profile") or "").strip() or None
    except OSError as error:
        problem = Problem(str(error.filename or root), error.strerror or str(error))
    except Unreadable as error:
        problem = error.problem
    env = os.environ
    return Listing(root, tuple(entries), problem, active, env.get("HERMES_HOME"), env.get("HERMES_PROFILE"))


def _entry(path: Path) -> Entry:
    """Stray files are only ever given to stat: many of them are dumps of secrets."""
    name, is_link = path.name, os.path.islink(path)
    try:
        status = path.stat()
    except PermissionError:
        return Entry(name, path, path, "unreadable", is_link)
    except OSError:
        return Entry(name, path, path, "dangling", is_link)
    if not stat.S_ISDIR(status.st_mode):
        return Entry(name, path, path, "file", is_link, status.st_size)
    rules: dict[Exclusion, object] = {
        "default": name == "default",
        "case": not NAME.fullmatch(name) and NAME.fullmatch(name.lower()),
        "name": not NAME.fullmatch(name),
        "tombstoned": os.path.lexists(path.parent / ".deleted" / name),
        "unreadable": not os.access(path, os.X_OK),
        "ghost": not _identity_files(path),
    }
    return _folder(name, path, next((exclusion for exclusion, applies in rules.items() if applies), None))


def _folder(name: str, path: Path, exclusion: Exclusion | None) -> Entry:
    return Entry(
        name,
        path,
        Path(os.path.realpath(path)),
        exclusion,
        is_link=path.parent.name == "profiles" and path.is_symlink(),
        identity_files=_identity_files(path),
        exposed=tuple(file for file in SECRET_FILES if _readable_by_others(path / file)),
        ticked_at=modified(path / "cron/ticker_heartbeat"),
    )


def _identity_files(folder: Path) -> tuple[str, ...]:
    return tuple(
        name for name in IDENTITY_FILES if os.path.isfile(folder / name) or os.path.islink(folder / name)
    )


def _readable_by_others(file: Path) -> bool:
    try:
        status = file.stat()
    except OSError:
        return False
    return bool(status.st_size and status.st_mode & (stat.S_IRGRP | stat.S_IROTH))
