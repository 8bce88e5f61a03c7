"""The runs of a profile's jobs, from a copy of Hermes's ledger."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from holdshort_probes.files import Problem, Unreadable, number, read_bytes, scalar
from holdshort_probes.kernel import read_process
from holdshort_probes.times import epoch

_QUERY = """SELECT job_id, status, claimed_at, finished_at, error, pid, process_started_at
            FROM executions ORDER BY claimed_at DESC"""


class Run(Struct, frozen=True):
    status: str  # Hermes's word, or "abandoned" for a run whose process has gone
    started_at: float | None
    finished_at: float | None
    error: str | None
    pid: int | None

    @property
    def running(self) -> bool:
        return self.status in ("claimed", "running")


class Ledger(Struct, frozen=True):
    runs: dict[str, list[Run]] = {}  # by job id, newest first
    problem: Problem | None = None


def read_ledger(home: Path) -> Ledger:
    path = home / "cron/executions.db"
    try:
        try:
            rows = _rows(path)
        except sqlite3.DatabaseError:  # a copy made during a checkpoint can be torn
            rows = _rows(path)
    except Unreadable as error:
        return Ledger(problem=error.problem)
    except sqlite3.Error as error:
        return Ledger(problem=Problem(str(path), str(error)))
    runs = defaultdict(list)
    for job_id, status, claimed_at, finished_at, message, pid, ticks in rows:
        if status in ("claimed", "running") and not _alive(number(pid), number(ticks)):
            status = "abandoned"
        runs[str(job_id)].append(
            Run(str(status), epoch(claimed_at), epoch(finished_at), scalar(message), number(pid))
        )
    return Ledger(dict(runs))


def _rows(path: Path) -> list[tuple[object, ...]]:
    """Even a read-only connection leaves -wal and -shm files beside a database, so we open a copy."""
    journal, database = read_bytes(path.with_name(f"{path.name}-wal")), read_bytes(path)
    if not database:
        return []
    with TemporaryDirectory(prefix="holdshort-") as folder:
        Path(folder, "copy").write_bytes(database)
        Path(folder, "copy-wal").write_bytes(journal or b"")
        with closing(sqlite3.connect(Path(folder, "copy"))) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            return connection.execute(_QUERY).fetchall()


def _alive(pid: int | None, ticks: int | None) -> bool:
    process = read_process(pid) if pid else None
    return bool(process and not process.zombie and ticks in (None, process.start_ticks))
