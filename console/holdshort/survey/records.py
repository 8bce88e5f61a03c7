"""What our store knows about some clones."""

from collections.abc import Sequence
from contextlib import suppress

from holdshort.model.requests import UNSETTLED, Push
from holdshort.store import guards, measurements, queue
from holdshort.store.database import Store, StoreError
from holdshort.survey.installs import install_fault, store_fault
from holdshort.verdicts.clones import CloneRecords
from holdshort_probes.clones import Clone
from holdshort_probes.remotes import Reading


def clone_records(readings: Sequence[Reading], store: Store) -> CloneRecords:
    outgoing = {commit for reading in readings for commit in reading.outgoing}
    interpreters = {
        reading.clone.path: reading.clone.guard_interpreter
        for reading in readings
        if isinstance(reading.clone, Clone) and reading.clone.guard_interpreter
    }
    # Without the store, parked commits count as unpushed ones; the queue's panel reports the store itself.
    with suppress(StoreError), store.reading() as db:
        installs = guards.installed(db, "install")
        faults = {each: install_fault(each, installs) for each in set(interpreters.values())}
        return CloneRecords(
            install_faults={path: faults[each] for path, each in interpreters.items()},
            last_fetches=measurements.last_fetches(db),
            carrying=queue.carrying(db, outgoing, *UNSETTLED, "rejected"),
            bypassed={
                each.action.clone: each
                for each in queue.in_state(db, "bypassed")
                if isinstance(each.action, Push)
            },
            guarded=frozenset(guards.installed(db, "clone")),
        )
    return CloneRecords(install_faults=dict.fromkeys(interpreters, store_fault(store)))
