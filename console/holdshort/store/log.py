"""The append-only log of who parked, decided and ran what."""

import time
from sqlite3 import Connection
from typing import Any

from holdshort.model.events import Event
from holdshort.model.wire import decode, encode


def append(db: Connection, kind: str, subject: str, summary: str, **data: Any) -> None:
    event = Event(time.time(), kind, subject, summary, data)
    db.execute("INSERT INTO log VALUES (?, ?, ?, ?)", (event.at, kind, encode(subject), encode(event)))


def since(db: Connection, at: float) -> list[Event]:
    return [
        decode(event, Event)
        for (event,) in db.execute("SELECT event FROM log WHERE at >= ? ORDER BY at", (at,))
    ]
