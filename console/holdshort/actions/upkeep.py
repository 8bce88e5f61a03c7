"""Keeping the queue true without a daemon: whoever looks at it settles what can be settled."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from holdshort.actions.inspection import inspect, record
from holdshort.actions.objects import Objects, list_remote
from holdshort.actions.pushing import read_back
from holdshort.actions.runs import output_file, run_lock
from holdshort.actions.transport import transport_for
from holdshort.config.load import Config
from holdshort.model.requests import UNSETTLED, Push, Request
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.text import seconds
from holdshort_probes.git import GitError
from holdshort_probes.remotes import refuses_login
from holdshort_probes.runner import pool

GLANCE_DEADLINE = 5


def reconcile(request: Request, store: Store) -> Request:
    """For a request that was started: if nothing is running it any more, ask the target. Never retries."""
    if request.state not in ("running", "unknown"):
        return request
    with run_lock(store, request.id) as lock:
        with store.reading() as db:
            request = queue.get(db, request.id) or request
        if lock is None or request.state not in ("running", "unknown"):
            return request
        if isinstance(request.action, Push):
            state, note = read_back(request.id, request.action, store)
            return record(
                store, request, state, note + "; verify did not finish" * ("verifying" in request.note)
            )
        interrupted = "interrupted: whether it ran is not known"
        return record(store, request, "unknown", interrupted) if request.state == "running" else request


def settle(config: Config, store: Store, refused_logins: set[str]) -> None:
    """`refused_logins` holds the destinations to leave alone, and gains those that refuse us now."""
    with store.reading() as db:
        requests = queue.in_state(db, *UNSETTLED)
        spent = queue.reclaimable(db, time.time() - seconds(config.file.queue.keep_objects))
    by_destination = defaultdict(list)
    for request in requests:
        by_destination[request.action.url if isinstance(request.action, Push) else request.id].append(request)

    def settle_one(group: list[Request]) -> None:
        with suppress(GitError):
            for request in _worth_a_look(group, store, refused_logins):
                reconcile(inspect(request, config, store).request, store)

    with pool(8) as threads:
        list(threads.map(settle_one, by_destination.values()))
    with suppress(GitError):
        _reclaim(spent, store)


def _worth_a_look(group: list[Request], store: Store, refused_logins: set[str]) -> list[Request]:
    """One listing for each destination shows which of its requests the remote has overtaken."""
    push = group[-1].action
    if not isinstance(push, Push):
        return group
    started = [request for request in group if request.state in ("running", "unknown")]
    interrupted = [request for request in started if request.state == "running"]
    if push.url in refused_logins:
        return interrupted
    try:
        env = transport_for(push.url, push.clone, push.remote).env
        refs = list_remote(Objects(store, push.url).path, push.url, env, GLANCE_DEADLINE).refs
    except GitError as error:
        if refuses_login(str(error)):
            refused_logins.add(push.url)
        return interrupted
    return [
        request
        for request in group
        if request in started
        or (
            isinstance(request.action, Push)
            and any(refs.get(each.ref) != each.old for each in request.action.updates)
        )
    ]


def _reclaim(requests: Sequence[Request], store: Store) -> None:
    """Only what was rejected, or what the remote was last seen to have."""
    touched = {}
    for request in requests:
        if isinstance(push := request.action, Push):
            objects = touched[push.url] = Objects(store, push.url)
            with objects.turn():
                tips = [update.new for update in push.updates if update.new]
                unpublished = (
                    objects.git("rev-list", "-1", *tips, "--not", "--glob=refs/upstream/*") if tips else ""
                )
                if request.state == "done" and unpublished:
                    del touched[push.url]
                    continue
                objects.unpin(request.id)
        output_file(store, request.id).unlink(missing_ok=True)
        store.file("runs", f"{request.id}.lock").unlink(missing_ok=True)
        with store.writing(announce=False) as db:
            queue.mark_reclaimed(db, request)
    for objects in touched.values():
        with objects.turn():
            objects.git("gc", "--quiet", "--prune=now")
