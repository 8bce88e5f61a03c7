"""Restoring the keys that schema 1 stored with a mask in them, from the names that are on the host."""

import glob
import os
from contextlib import suppress
from sqlite3 import Connection

from holdshort.errors import Refused
from holdshort.model.wire import decode, encode_exactly
from holdshort.secrets import MASK, hidden_parts

_PRIMARY_KEYS = {
    "guards": "subject",
    "fetches": "clone",
    "gates": "job",
    "standing": "id",
    "snoozes": "finding",
}
_OTHER_COLUMNS = {
    "snoozes": ("snooze",),
    "standing": ("scope",),
    "gates": ("gate",),
    "passes": ("name", "clone", "report"),
    "history": ("subject", "related", "event"),
    "requests": ("asker",),
}


def restore(db: Connection) -> None:
    """Each is tried once, so that something made later is never taken for it."""
    untried = [key for (key,) in db.execute("SELECT masked FROM masked_keys WHERE exact IS NULL")]
    if not untried:
        return
    names, values = _names_and_values()
    originals = {key: encode_exactly(_original(decode(key, str), names, values)) for key in untried}
    db.execute("SAVEPOINT restoring")  # unlike BEGIN, it also works inside the caller's transaction
    for masked, exact in originals.items():
        query = "UPDATE masked_keys SET exact = ? WHERE masked = ? AND exact IS NULL"
        if db.execute(query, (exact, masked)).rowcount and exact != masked:
            _rename(db, masked, exact)
    db.execute("RELEASE restoring")


def restored(db: Connection) -> dict[str, str]:
    """The log cannot be edited, so its keys are translated as it is read."""
    restore(db)
    pairs = db.execute("SELECT masked, exact FROM masked_keys WHERE exact != masked")
    return {decode(masked, str): decode(exact, str) for masked, exact in pairs}


def _original(masked: str, names: set[str], values: set[str]) -> str:
    """The one name that fits, or the one that fits with a known value under each mask. Otherwise it stays."""
    if masked.startswith("/"):
        names = set(glob.glob("*".join(map(glob.escape, masked.split(MASK))), include_hidden=True))
    fitting = {name: parts for name in names if (parts := hidden_parts(masked, name))}
    proven = [name for name, parts in fitting.items() if values.issuperset(parts)]
    # Without proof, as after a change of password, a bare mask would fit any long name.
    likely = proven or ([] if os.path.basename(masked) == MASK else list(fitting))
    return likely[0] if len(likely) == 1 else masked


def _names_and_values() -> tuple[set[str], set[str]]:
    """Profiles, jobs and passes; and the values that may have been masked in them."""
    from holdshort.config.load import load_config
    from holdshort.config.places import find_places
    from holdshort_probes.cron import read_jobs
    from holdshort_probes.hermes import hermes_root
    from holdshort_probes.profiles import read_listing
    from holdshort_probes.settings import read_settings

    names: set[str] = set()
    values = set(os.environ.values())
    with suppress(Refused):
        names.update(load_config(find_places()).file.passes)
    for home in read_listing(hermes_root()).folders:
        names.add(home.name)
        for job in read_jobs(home.name, home.path).jobs:
            names.update([job.key, *job.passes])
        settings = read_settings(home.path)
        values.update(settings.env.values(), settings.flat_config.values())
    return names, values


def _rename(db: Connection, masked: str, exact: str) -> None:
    """Both are JSON strings, so with their quotes they match only whole values."""
    for table, columns in _OTHER_COLUMNS.items():
        for column in columns:
            _replace(db, table, column, masked, exact)
    for table, column in _PRIMARY_KEYS.items():
        _replace(db, table, column, masked, exact)
        # What is left could not be renamed, because the same thing also has a row under its exact key.
        db.execute(f"DELETE FROM {table} WHERE instr({column}, ?)", (masked,))


def _replace(db: Connection, table: str, column: str, masked: str, exact: str) -> None:
    change = f"{column} = replace({column}, :masked, :exact) WHERE instr({column}, :masked)"
    db.execute(f"UPDATE OR IGNORE {table} SET {change}", {"masked": masked, "exact": exact})
