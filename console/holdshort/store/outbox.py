"""Notifications, each kept in a file until it has been sent. Not in the database, which an agent might wait for."""

from contextlib import suppress

import msgspec

from holdshort.atomic import write_atomically
from holdshort.model.notifications import Notification
from holdshort.model.wire import decode, encode_exactly
from holdshort.store.database import Store

FOLDER = "outbox"


def keep(store: Store, notification: Notification) -> None:
    write_atomically(store.file(FOLDER, f"{notification.id}.json"), encode_exactly(notification).encode())


def drop(store: Store, notification: Notification) -> None:
    store.file(FOLDER, f"{notification.id}.json").unlink(missing_ok=True)


def unsent(store: Store) -> list[Notification]:
    """Oldest first."""
    kept = []
    for file in sorted((store.folder / FOLDER).glob("*.json")):
        with suppress(FileNotFoundError, msgspec.DecodeError, ValueError):  # just sent, or not ours
            kept.append(decode(file.read_text(), Notification))
    return kept
