"""The append-only log of who parked, decided and ran what, and reading it merged with the history of changes."""

import time
from sqlite3 import Connection
from typing import Any

from holdshort.model.events import Event, Events, Query
from holdshort.model.wire import decode, encode


def append(db: Connection, kind: str, subject: str, summary: str, **data: Any) -> None:
    _insert(db, "log", Event(time.time(), kind, subject, summary, data))


def note(db: Connection, event: Event) -> None:
    """Into the history, which unlike the log is pruned."""
    _insert(db, "history", event)


def prune(db: Connection, before: float) -> None:
    db.execute("DELETE FROM history WHERE at < ?", (before,))
    db.execute("DELETE FROM passes WHERE at < ?", (before,))


def search(db: Connection, query: Query) -> Events:
    conditions = {
        "at >= :since": True,
        "at < :until": query.until is not None,
        "kind IN (SELECT value FROM json_each(:kinds))": query.kinds,
        ":row IN (subject, related)": query.row is not None,
    }
    where = " AND ".join(condition for condition, applies in conditions.items() if applies)
    values = {
        "since": query.since,
        "until": query.until,
        "kinds": encode(query.kinds),
        "row": encode(query.row),
    }
    tables = ("log", "history")
    total = sum(
        db.execute(f"SELECT count(*) FROM {table} WHERE {where}", values).fetchone()[0] for table in tables
    )
    merged = " UNION ALL ".join(f"SELECT at, rowid, event FROM {table} WHERE {where}" for table in tables)
    rows = db.execute(f"{merged} ORDER BY 1 DESC, 2 DESC LIMIT {int(query.limit or -1)}", values).fetchall()
    return Events(decode(f"[{','.join(row[2] for row in reversed(rows))}]", tuple[Event, ...]), total)


def noted_after(db: Connection, position: int | None) -> tuple[int, list[Event]]:
    """For following the history: the new position, and the events since the last one."""
    if position is None:
        return db.execute("SELECT coalesce(max(rowid), 0) FROM history").fetchone()[0], []
    rows = db.execute(
        "SELECT rowid, event FROM history WHERE rowid > ? ORDER BY rowid", (position,)
    ).fetchall()
    return rows[-1][0] if rows else position, [decode(event, Event) for _, event in rows]


def _insert(db: Connection, table: str, event: Event) -> None:
    row = (event.at, event.kind, encode(event.subject), encode(event.data.get("clone")), encode(event))
    db.execute(f"INSERT INTO {table} (at, kind, subject, related, event) VALUES (?, ?, ?, ?, ?)", row)
