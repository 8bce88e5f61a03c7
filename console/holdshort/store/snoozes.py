"""Findings that have been muted for a time."""

from sqlite3 import Connection

from holdshort.model.history import Snooze
from holdshort.model.wire import decode, encode, encode_exactly
from holdshort.store import masked_keys


def in_force(db: Connection, now: float) -> list[Snooze]:
    masked_keys.restore(db)
    rows = db.execute("SELECT snooze FROM snoozes WHERE until > ?", (now,))
    return [decode(snooze, Snooze) for (snooze,) in rows]


def save(db: Connection, snooze: Snooze) -> None:
    key = encode_exactly([snooze.panel, snooze.row, snooze.code])
    db.execute("REPLACE INTO snoozes VALUES (?, ?, ?)", (key, snooze.until, encode(snooze)))
