"""Giving back the space of requests that were settled long ago, and of pushes that were refused."""

from collections.abc import Sequence

from holdshort.actions.objects import TRANSFER_DEADLINE, Objects, turn_at
from holdshort.actions.runs import remove_files
from holdshort.actions.transport import sealed_environment
from holdshort.model.requests import Push, Request
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort_probes.git import GitDir, git_output

MOST_PACKS = 20
GRACE = 3600  # for the objects of a push that is still being parked, by a process whose turn was passed over


def reclaim(requests: Sequence[Request], store: Store, kept_for: float) -> None:
    untidy = {
        GitDir(path)
        for path in store.folder.glob("objects/*.git")
        if len(list(path.glob("objects/pack/*.pack"))) > MOST_PACKS
    }
    for request in requests:
        if isinstance(push := request.action, Push):
            objects = Objects.of(store, push)
            with objects.turn():
                objects.unpin(request.id)
            untidy.add(objects.path)
        remove_files(store, request.id)
        with store.writing(announce=False) as db:
            queue.mark_reclaimed(db, request)
    expiry = f"--prune={min(GRACE, kept_for):.0f}.seconds.ago"
    env = sealed_environment(("core.fsync", "all"))
    for path in untidy:
        with turn_at(path):
            git_output(path, "gc", "--quiet", expiry, env=env, deadline=TRANSFER_DEADLINE)
