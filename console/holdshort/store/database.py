"""Opening the database, and bringing its schema up to date."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from holdshort.errors import Refused

BUSY_SECONDS = 10
STAMP = "changed"  # touched after a write that a console should show; the WAL stirs on reads too

# One step for each schema version. Text from the host is stored as JSON, which can hold any file name.
MIGRATIONS = (
    (
        """CREATE TABLE requests (
            id TEXT PRIMARY KEY, state TEXT NOT NULL, digest TEXT NOT NULL, action TEXT NOT NULL,
            asker TEXT NOT NULL, parked_at REAL NOT NULL, changed_at REAL NOT NULL, note TEXT NOT NULL,
            decided_by TEXT NOT NULL, key TEXT NOT NULL, reclaimed INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX requests_by_key ON requests (key)",
        "CREATE INDEX requests_by_state ON requests (state, changed_at)",
        """CREATE TABLE request_commits (
            commit_id TEXT NOT NULL, request TEXT NOT NULL, PRIMARY KEY (commit_id, request)) WITHOUT ROWID""",
        "CREATE INDEX commits_by_request ON request_commits (request)",
        *(
            statement
            for table in ("log", "history")
            for statement in (
                f"""CREATE TABLE {table} (
                    number INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, kind TEXT NOT NULL,
                    subject TEXT NOT NULL, related TEXT NOT NULL, event TEXT NOT NULL)""",
                f"CREATE INDEX {table}_by_time ON {table} (at, number, kind, subject, related)",
                f"CREATE INDEX {table}_by_kind ON {table} (kind, at)",
            )
        ),
        "CREATE TRIGGER log_is_not_edited BEFORE UPDATE ON log BEGIN SELECT RAISE(ABORT, 'append-only'); END",
        "CREATE TRIGGER log_is_not_cut BEFORE DELETE ON log BEGIN SELECT RAISE(ABORT, 'append-only'); END",
        "CREATE TABLE passes (at REAL NOT NULL, name TEXT NOT NULL, clone TEXT NOT NULL, report TEXT NOT NULL)",
        "CREATE INDEX passes_by_time ON passes (at)",
        "CREATE INDEX passes_by_name ON passes (name, at)",
        "CREATE INDEX passes_by_clone ON passes (clone, at)",
        "CREATE TABLE fetches (clone TEXT PRIMARY KEY, at REAL NOT NULL)",
        "CREATE TABLE guards (kind TEXT, subject TEXT, at REAL NOT NULL, PRIMARY KEY (kind, subject))",
        "CREATE TABLE gates (job TEXT PRIMARY KEY, gate TEXT NOT NULL)",
        "CREATE TABLE standing (panel TEXT, scope TEXT, id TEXT, state TEXT NOT NULL, PRIMARY KEY (panel, scope, id))",
        "CREATE TABLE snoozes (finding TEXT PRIMARY KEY, until REAL NOT NULL, snooze TEXT NOT NULL)",
    ),
)


class StoreError(Refused):
    pass


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "holdshort.db"

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, BUSY_SECONDS, isolation_level=None)) as db:
                if _version(db) != len(MIGRATIONS):
                    _migrate(db)
                yield db
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"cannot use {self.path}: {error}") from None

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
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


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
