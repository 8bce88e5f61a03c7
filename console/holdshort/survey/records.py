"""Gathering what the config and our store know about some clones."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from holdshort.config.load import Config
from holdshort.model.requests import UNSETTLED
from holdshort.store import measurements, queue
from holdshort.store.database import Store, StoreError
from holdshort.verdicts.clones import CloneRecords, remote_identity
from holdshort_probes.clones import Clone, NoClone
from holdshort_probes.remotes import Reading


def clone_records(
    readings: Sequence[Reading], canonical: Sequence[Clone | NoClone], config: Config, store: Store
) -> CloneRecords:
    by_remote = defaultdict(list)
    for clone in canonical:
        if isinstance(clone, Clone) and (remote := remote_identity(clone)):
            by_remote[remote].append(clone)
    records = CloneRecords(canonical=by_remote, named=frozenset(config.named_clones))
    outgoing = {commit for reading in readings for commit in reading.outgoing}
    # Without the store, parked commits count as unpushed ones; the queue's panel reports the store itself.
    with suppress(StoreError), store.reading() as db:
        carrying = queue.carrying(db, outgoing, *UNSETTLED, "rejected")
        return replace(records, last_fetches=measurements.last_fetches(db), carrying=carrying)
    return records
