"""Opening the database, and bringing its schema up to date."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from holdshort.errors import Refused
from holdshort.store.schema import MIGRATIONS
from holdshort_probes.files import Problem
from holdshort_probes.runner import current_scope

BUSY_SECONDS = 10
STAMP = "changed"  # touched after a write that a console should show; the WAL stirs on reads too
_LOST = (
    "it has gone, with whatever was parked, while guards are installed. "
    "Restore it, or start a new one by running each holdshort guard command again"
)


class StoreError(Refused):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"cannot use {path}: {cause}")
        self.problem = Problem(str(path), cause)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "holdshort.db"
        # Beside the folder, so that it outlasts it.
        self._guards_mark = folder.with_name(f"{folder.name}.guarded")
        self._guards_seen = False

    @property
    def exists(self) -> bool:
        with suppress(FileNotFoundError, NotADirectoryError):
            return self.path.stat().st_size > 0
        return False

    @property
    def is_lost(self) -> bool:
        """It held a queue and the record of guards, so an empty one in its place would be a lie."""
        return not self.exists and (self._guards_seen or os.path.exists(self._guards_mark))

    def note_guards(self, *, installed: bool) -> None:
        self._guards_seen = installed
        with suppress(OSError):
            if installed:
                self._guards_mark.touch(0o600)
            else:
                self._guards_mark.unlink()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        if self.is_lost:
            raise StoreError(self.path, _LOST)
        try:
            self._make_folder()
            with closing(sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None)) as db:
                if _version(db) != len(MIGRATIONS):
                    _migrate(db)
                yield db
        except (sqlite3.Error, OSError) as error:
            raise StoreError(self.path, str(error)) from None

    @contextmanager
    def writing(self, *, announce: bool = True) -> Iterator[sqlite3.Connection]:
        """One transaction, on disk before this returns."""
        with self.reading() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db
        if announce:
            with suppress(OSError):
                (self.folder / STAMP).write_text(f"{time.time()}\n")

    def file(self, *parts: str) -> Path:
        """A place in the state folder, with its parents made."""
        path = self.folder.joinpath(*parts)
        self._make_folder()
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _make_folder(self) -> None:
        if not current_scope().cancelled:  # a console that is closing must not bring a removed folder back
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def _version(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise sqlite3.DatabaseError(f"its schema is version {version}, from a newer Holdshort")
    return version


def _migrate(db: sqlite3.Connection) -> None:
    give_up = time.monotonic() + BUSY_SECONDS
    while True:  # SQLite does not wait for other connections when it changes the journal mode
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.01)
    with db:
        db.execute("BEGIN IMMEDIATE")
        for step in MIGRATIONS[_version(db) :]:
            for statement in step:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
