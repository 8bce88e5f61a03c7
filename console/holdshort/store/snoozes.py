"""Findings that have been muted for a time."""

from sqlite3 import Connection

from holdshort.model.history import Snooze
from holdshort.model.wire import decode, encode


def in_force(db: Connection, now: float) -> list[Snooze]:
    rows = db.execute("SELECT snooze FROM snoozes WHERE until > ?", (now,))
    return [decode(snooze, Snooze) for (snooze,) in rows]


def save(db: Connection, snooze: Snooze) -> None:
    key = encode([snooze.panel, snooze.row, snooze.code])
    db.execute("REPLACE INTO snoozes VALUES (?, ?, ?)", (key, snooze.until, encode(snooze)))
