"""How each row last stood, which is what a new measurement is compared with."""

import json
from collections.abc import Mapping
from sqlite3 import Connection

from holdshort.model.history import Standing
from holdshort.model.wire import decode, encode


def load(db: Connection, panel: str, scope: str) -> dict[str, Standing]:
    rows = db.execute(
        "SELECT id || ':' || state FROM standing WHERE panel = ? AND scope = ?", (panel, json.dumps(scope))
    )
    return decode(f"{{{','.join(row[0] for row in rows)}}}", dict[str, Standing])


def save(db: Connection, panel: str, scope: str, changed: Mapping[str, Standing | None]) -> None:
    for row_id, standing in changed.items():
        key = (panel, json.dumps(scope), encode(row_id))
        if standing is None:
            db.execute("DELETE FROM standing WHERE panel = ? AND scope = ? AND id = ?", key)
        else:
            db.execute("REPLACE INTO standing VALUES (?, ?, ?, ?)", (*key, encode(standing)))


def has_finding(db: Connection, panel: str, row_id: str, code: str) -> bool:
    states = db.execute("SELECT state FROM standing WHERE panel = ? AND id = ?", (panel, encode(row_id)))
    return any(code in decode(state, Standing).findings for (state,) in states)
