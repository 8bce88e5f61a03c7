"""The append-only log of who parked, decided and ran what, and reading it merged with the history of changes."""

import time
from sqlite3 import Connection
from typing import Any

from msgspec.structs import replace

from holdshort.model.events import Event, Events, Query
from holdshort.model.wire import decode, encode, encode_exactly
from holdshort.secrets import redact
from holdshort.store import masked_keys, standing


def append(db: Connection, kind: str, subject: str, summary: str, **data: Any) -> None:
    if kind == "resolve" and not data.get("id"):  # what was typed names nothing, so it is free text
        subject = redact(subject)
    _insert(db, "log", Event(time.time(), kind, subject, summary, data))


def note(db: Connection, event: Event) -> None:
    """Into the history, which unlike the log is pruned."""
    _insert(db, "history", event)


def prune(db: Connection, before: float) -> None:
    db.execute("DELETE FROM history WHERE at < ?", (before,))
    db.execute("DELETE FROM passes WHERE at < ?", (before,))


def search(db: Connection, query: Query) -> Events:
    restored = masked_keys.restored(db)
    row = query.row and standing.exact_id(db, query.row)
    spellings = [row, *(masked for masked, exact in restored.items() if exact == row)]
    is_row = "IN (SELECT value FROM json_each(:spellings))"
    conditions = {
        "at >= :since": True,
        "at < :until": query.until is not None,
        "kind IN (SELECT value FROM json_each(:kinds))": query.kinds,
        f"(subject {is_row} OR related {is_row})": query.row is not None,
    }
    where = " AND ".join(condition for condition, applies in conditions.items() if applies)
    values = {
        "since": query.since,
        "until": query.until,
        "kinds": encode_exactly(query.kinds),
        "spellings": encode_exactly([encode_exactly(each) for each in spellings]),
    }
    tables = ("log", "history")
    total = sum(
        db.execute(f"SELECT count(*) FROM {table} WHERE {where}", values).fetchone()[0] for table in tables
    )
    merged = " UNION ALL ".join(f"SELECT at, rowid, event FROM {table} WHERE {where}" for table in tables)
    rows = db.execute(f"{merged} ORDER BY 1 DESC, 2 DESC LIMIT {int(query.limit or -1)}", values).fetchall()
    events = decode(f"[{','.join(event for _, _, event in reversed(rows))}]", list[Event])
    return Events(tuple(_with_exact_keys(event, restored) for event in events), total)


def noted_after(db: Connection, position: int | None) -> tuple[int, list[Event]]:
    """For following the history: the new position, and the events since the last one."""
    if position is None:
        return db.execute("SELECT coalesce(max(rowid), 0) FROM history").fetchone()[0], []
    rows = db.execute(
        "SELECT rowid, event FROM history WHERE rowid > ? ORDER BY rowid", (position,)
    ).fetchall()
    return rows[-1][0] if rows else position, [decode(event, Event) for _, event in rows]


def _with_exact_keys(event: Event, restored: dict[str, str]) -> Event:
    if event.subject in restored and event.kind != "resolve":
        event = replace(event, subject=restored[event.subject])
    if (clone := event.data.get("clone")) in restored:
        event = replace(event, data=event.data | {"clone": restored[clone]})
    return event


def _insert(db: Connection, table: str, event: Event) -> None:
    subject, related = encode_exactly(event.subject), encode_exactly(event.data.get("clone"))
    row = (event.at, event.kind, subject, related, encode(event))
    db.execute(f"INSERT INTO {table} (at, kind, subject, related, event) VALUES (?, ?, ?, ?, ?)", row)
