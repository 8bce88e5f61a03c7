"""When each clone was last fetched, and what each pass found."""

from collections.abc import Mapping
from sqlite3 import Connection

from holdshort.model.passes import PassReport
from holdshort.model.wire import decode, encode, encode_exactly


def record_fetches(db: Connection, times: Mapping[str, float]) -> None:
    """Git's own FETCH_HEAD is no record of this: a failed fetch refreshes it too."""
    db.executemany(
        "REPLACE INTO fetches VALUES (?, ?)", [(encode_exactly(clone), at) for clone, at in times.items()]
    )


def last_fetches(db: Connection) -> dict[str, float]:
    return {decode(clone, str): at for clone, at in db.execute("SELECT clone, at FROM fetches")}


def record_pass(db: Connection, report: PassReport) -> None:
    row = (report.at, encode_exactly(report.request.name), encode_exactly(report.clone), encode(report))
    db.execute("INSERT INTO passes VALUES (?, ?, ?, ?)", row)


def last_pass_named(db: Connection, name: str) -> PassReport | None:
    return _last(db, "name", name)


def last_pass_of(db: Connection, clone: str) -> PassReport | None:
    return _last(db, "clone", clone)


def stands_clear(db: Connection, name: str, job: str, since: float) -> bool:
    """Is this job's latest run of the pass, since then, whole and clear?"""
    rows = db.execute(
        "SELECT report FROM passes WHERE name = ? AND at >= ? ORDER BY at DESC", (encode_exactly(name), since)
    )
    reports = (decode(report, PassReport) for (report,) in rows)
    latest = next((each for each in reports if each.job == job and not each.request.by_operator), None)
    return bool(latest and latest.ok and not latest.pending)


def _last(db: Connection, column: str, value: str) -> PassReport | None:
    query = f"SELECT report FROM passes WHERE {column} = ? ORDER BY at DESC LIMIT 1"
    row = db.execute(query, (encode_exactly(value),)).fetchone()
    return decode(row[0], PassReport) if row else None
