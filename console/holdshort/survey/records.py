"""Gathering what the config and our store know about some clones."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from holdshort.config.load import Config
from holdshort.model.requests import UNSETTLED
from holdshort.store import guards, measurements, queue
from holdshort.store.database import Store, StoreError
from holdshort.verdicts.clones import CloneRecords, by_remote
from holdshort_probes.clones import Clone, NoClone
from holdshort_probes.remotes import Reading


def clone_records(
    readings: Sequence[Reading], canonical: Sequence[Clone | NoClone], config: Config, store: Store
) -> CloneRecords:
    records = CloneRecords(canonical=by_remote(canonical), named=frozenset(config.named_clones))
    outgoing = {commit for reading in readings for commit in reading.outgoing}
    # Without the store, parked commits count as unpushed ones; the queue's panel reports the store itself.
    with suppress(StoreError), store.reading() as db:
        carrying = queue.carrying(db, outgoing, *UNSETTLED, "rejected")
        guarded = frozenset(guards.installed(db, "clone"))
        return replace(
            records, last_fetches=measurements.last_fetches(db), carrying=carrying, guarded=guarded
        )
    return records
