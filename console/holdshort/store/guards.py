"""Which guards were installed, so that one that has gone is noticed, and what each job's gate last did."""

import time
from sqlite3 import Connection

from holdshort.model.passes import Gate
from holdshort.model.wire import decode, encode, encode_exactly
from holdshort.store import log, masked_keys


def record_guard(db: Connection, kind: str, subject: str, by: str, *, removed: bool) -> None:
    set_installed(db, kind, subject, present=not removed)
    if removed:
        db.execute("DELETE FROM gates WHERE job = ?", (encode_exactly(subject),))
    log.append(db, "guard", subject, f"{kind} guard {'removed' if removed else 'installed'}", by=by)


def set_installed(db: Connection, kind: str, subject: str, *, present: bool) -> None:
    masked_keys.restore(db)
    if present:
        # A clone's pushes are answered for since its first guard, however often that was renewed.
        verb = "INSERT OR IGNORE" if kind == "clone" else "REPLACE"
        db.execute(f"{verb} INTO guards VALUES (?, ?, ?)", (kind, encode_exactly(subject), time.time()))
    else:
        db.execute("DELETE FROM guards WHERE kind = ? AND subject = ?", (kind, encode_exactly(subject)))


def installed(db: Connection, kind: str) -> dict[str, float]:
    masked_keys.restore(db)
    rows = db.execute("SELECT subject, at FROM guards WHERE kind = ?", (kind,))
    return {decode(subject, str): at for subject, at in rows}


def record_gate(db: Connection, job: str, gate: Gate) -> None:
    db.execute("REPLACE INTO gates VALUES (?, ?)", (encode_exactly(job), encode(gate)))


def gates(db: Connection) -> dict[str, Gate]:
    masked_keys.restore(db)
    return {decode(job, str): decode(gate, Gate) for job, gate in db.execute("SELECT job, gate FROM gates")}
