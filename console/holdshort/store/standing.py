"""How each row last stood, which is what a new measurement is compared with."""

from collections.abc import Mapping
from sqlite3 import Connection

from holdshort.errors import Refused
from holdshort.model.history import Standing
from holdshort.model.wire import decode, encode, encode_exactly
from holdshort.secrets import MASK, redact
from holdshort.store import masked_keys


def load(db: Connection, panel: str, scope: str) -> dict[str, Standing]:
    masked_keys.restore(db)
    rows = db.execute(
        "SELECT id || ':' || state FROM standing WHERE panel = ? AND scope = ?",
        (panel, encode_exactly(scope)),
    )
    return decode(f"{{{','.join(row[0] for row in rows)}}}", dict[str, Standing])


def save(db: Connection, panel: str, scope: str, changed: Mapping[str, Standing | None]) -> None:
    for row_id, standing in changed.items():
        key = (panel, encode_exactly(scope), encode_exactly(row_id))
        if standing is None:
            db.execute("DELETE FROM standing WHERE panel = ? AND scope = ? AND id = ?", key)
        else:
            db.execute("REPLACE INTO standing VALUES (?, ?, ?, ?)", (*key, encode(standing)))


def has_finding(db: Connection, panel: str, row_id: str, code: str) -> bool:
    states = db.execute(
        "SELECT state FROM standing WHERE panel = ? AND id = ?", (panel, encode_exactly(row_id))
    )
    return any(code in decode(state, Standing).findings for (state,) in states)


def exact_id(db: Connection, printed: str) -> str:
    """A screen masks a secret even inside an id, and an id is accepted as it was printed."""
    if MASK not in printed:
        return printed
    masked_keys.restore(db)
    ids = (decode(row_id, str) for (row_id,) in db.execute("SELECT DISTINCT id FROM standing"))
    meant = [row_id for row_id in ids if redact(row_id) == printed]
    if len(meant) > 1:
        raise Refused(f'"{printed}" stands for {len(meant)} rows; holdshort status --json gives their ids')
    return meant[0] if meant else printed
