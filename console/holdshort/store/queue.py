"""Requests and their changes of state. Every change is logged in the transaction that makes it."""

import hashlib
import json
import os
import time
from collections.abc import Collection, Iterable
from sqlite3 import Connection
from typing import Any

import msgspec

from holdshort.model.requests import UNSETTLED, Action, Asker, Fix, Push, Request, State
from holdshort.model.wire import encode, encode_exactly
from holdshort.store import log

FAILURES_STAY = 86400  # how long a failed request stays among the open ones

# Stands in for a request, beside commits that are known to have landed without approval.
_REPORTED = "outside"
_JSON_COLUMNS = ("action", "asker", "note", "decided_by")


def digest_of(value: object) -> str:
    return hashlib.sha256(encode_exactly(value).encode()).hexdigest()[:16]


def unused_id(db: Connection) -> str:
    while get(db, request_id := os.urandom(4).hex()):
        pass
    return request_id


def add(
    db: Connection, request_id: str, key: str, action: Action, asker: Asker, commits: Iterable[str] = ()
) -> Request:
    now = time.time()
    request = Request(request_id, "parked", digest_of([request_id, action]), action, asker, now, now)
    db.execute(
        "INSERT INTO requests VALUES (?, 'parked', ?, ?, ?, ?, ?, '\"\"', 'null', ?, 0)",
        (request_id, request.digest, encode_exactly(action), encode(asker), now, now, key),
    )
    _add_commits(db, request_id, commits)
    _log(db, "parked", request, request.summary, by=str(asker))
    return request


def widen(db: Connection, request: Request, action: Action, commits: Iterable[str]) -> None:
    """A parked request would now do more than was known; its new digest voids earlier reviews."""
    digest = digest_of([request.id, action])
    query = "UPDATE requests SET action = ?, digest = ? WHERE id = ? AND state = 'parked' AND digest = ?"
    if db.execute(query, (encode_exactly(action), digest, request.id, request.digest)).rowcount:
        if isinstance(request.action, Push) and request.action.presumed:  # so were its commits
            db.execute("DELETE FROM request_commits WHERE request = ?", (request.id,))
        _add_commits(db, request.id, commits)
        log.append(db, "widened", request.id, "it needs a fresh review", digest=digest)


def move(
    db: Connection, request: Request, state: State, note: str = "", *, by: str | None = None, **data: Any
) -> bool:
    """Only from the state and digest that the caller saw, so that of two who race, one wins."""
    query = """UPDATE requests SET state = ?, note = ?, decided_by = ?, changed_at = ?
               WHERE id = ? AND state = ? AND digest = ?"""
    new = (state, encode(note), encode(by or request.decided_by), time.time())
    moved = db.execute(query, (*new, request.id, request.state, request.digest)).rowcount
    if moved:
        kind = "approved" if (request.state, state) == ("parked", "running") else state
        summary = request.action.target + (f": {note}" if note else "")
        _log(db, kind, request, summary, by=by, **data)
    return bool(moved)


def get(db: Connection, request_id: str) -> Request | None:
    return next(iter(_select(db, "id = ?", request_id)), None)


def with_key(db: Connection, key: str) -> list[Request]:
    return _select(db, "key = ?", key)


def in_state(db: Connection, *states: State) -> list[Request]:
    return _select(db, "state IN (SELECT value FROM json_each(?))", json.dumps(states))


def open_requests(db: Connection) -> list[Request]:
    failures = _select(db, "state = 'failed' AND changed_at > ?", time.time() - FAILURES_STAY)
    return in_state(db, *UNSETTLED, "bypassed") + failures


def everything(db: Connection) -> list[Request]:
    return _select(db, "1")


def reclaimable(db: Connection, before: float) -> list[Request]:
    closed = "state IN ('done', 'failed', 'rejected', 'superseded', 'expired')"
    return _select(db, f"{closed} AND changed_at < ? AND NOT reclaimed", before)


def rejected_since(db: Connection, since: float) -> list[Request]:
    return _select(db, "state = 'rejected' AND changed_at >= ? AND NOT reclaimed", since)


def mark_reclaimed(db: Connection, request: Request) -> None:
    db.execute("UPDATE requests SET reclaimed = 1 WHERE id = ?", (request.id,))


def commits_of(db: Connection, request_id: str) -> set[str]:
    rows = db.execute("SELECT commit_id FROM request_commits WHERE request = ?", (request_id,))
    return {commit for (commit,) in rows}


def carrying(db: Connection, commits: Collection[str], *states: State) -> dict[str, Request]:
    """For each of these commits, the request in one of these states that would publish it.

    That is the newest, except that a rejection stands however often the commit is parked again.
    """
    return dict(holders(db, commits, *states))


def holders(db: Connection, commits: Collection[str], *states: State) -> list[tuple[str, Request]]:
    """Each of these commits with each request in these states that holds it: oldest first, rejected ones last."""
    pairs = db.execute(
        """SELECT commit_id, request FROM request_commits JOIN requests ON request = id
           WHERE commit_id IN (SELECT value FROM json_each(?)) AND state IN (SELECT value FROM json_each(?))
           ORDER BY state = 'rejected', parked_at""",
        (json.dumps(list(commits)), json.dumps(states)),
    ).fetchall()
    requests = {request_id: get(db, request_id) for request_id in {pair[1] for pair in pairs}}
    return [(commit, request) for commit, request_id in pairs if (request := requests[request_id])]


def mark_reported(db: Connection, commits: Iterable[str]) -> None:
    _add_commits(db, _REPORTED, commits)


def reported(db: Connection, commits: Iterable[str]) -> set[str]:
    return commits_of(db, _REPORTED).intersection(commits)


def _log(db: Connection, kind: str, request: Request, summary: str, **data: Any) -> None:
    log.append(db, kind, request.id, summary, digest=request.digest, clone=_row_of(request.action), **data)


def _row_of(action: Action) -> str:
    """The row that its events also belong to."""
    if isinstance(action, Push):
        return action.clone
    return action.subject if isinstance(action, Fix) else action.cwd


def _add_commits(db: Connection, request_id: str, commits: Iterable[str]) -> None:
    rows = ((commit, request_id) for commit in commits)
    db.executemany("INSERT OR IGNORE INTO request_commits VALUES (?, ?)", rows)


def _select(db: Connection, condition: str, *values: object) -> list[Request]:
    cursor = db.execute(f"SELECT * FROM requests WHERE {condition} ORDER BY parked_at", values)
    names = [column[0] for column in cursor.description]
    rows = (zip(names, row, strict=True) for row in cursor)
    documents = [
        {name: json.loads(cell) if name in _JSON_COLUMNS else cell for name, cell in row} for row in rows
    ]
    return msgspec.convert(documents, list[Request])
