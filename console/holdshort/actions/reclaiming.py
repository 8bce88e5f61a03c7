"""Giving back the space of requests that were settled long ago."""

from collections.abc import Sequence

from holdshort.actions.objects import Objects
from holdshort.actions.runs import remove_files
from holdshort.model.requests import Push, Request
from holdshort.store import queue
from holdshort.store.database import Store


def reclaim(requests: Sequence[Request], store: Store) -> None:
    """Only what was rejected, or what the remote was last seen to have."""
    touched = {}
    for request in requests:
        if isinstance(push := request.action, Push):
            objects = Objects.of(store, push)
            with objects.turn():
                if request.state == "done" and _only_here(objects, push):
                    continue
                objects.unpin(request.id)
            touched[objects.path] = objects
        remove_files(store, request.id)
        with store.writing(announce=False) as db:
            queue.mark_reclaimed(db, request)
    for objects in touched.values():
        with objects.turn():
            objects.git("gc", "--quiet", "--prune=now")


def _only_here(objects: Objects, push: Push) -> bool:
    return bool(push.tips and objects.git("rev-list", "-1", *push.tips, "--not", "--glob=refs/upstream/*"))
