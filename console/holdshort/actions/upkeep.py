"""Keeping the queue true without a daemon: whoever looks at it settles what can be settled."""

import time
from collections import defaultdict
from contextlib import suppress

from holdshort.actions.inspection import inspect, record
from holdshort.actions.objects import Objects, list_remote
from holdshort.actions.pushing import read_back
from holdshort.actions.reclaiming import reclaim
from holdshort.actions.runs import VERIFYING, run_lock
from holdshort.actions.transport import transport_of
from holdshort.config.load import Config
from holdshort.model.requests import UNSETTLED, Action, Push, Request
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
            note += "; verify did not finish" if VERIFYING in request.note else ""
            return record(store, request, state, note)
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
        reclaim(spent, store)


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
        path, options = Objects.of(store, push).path, transport_of(push).options
        refs = list_remote(path, push.url, deadline=GLANCE_DEADLINE, **options).refs
    except GitError as error:
        if refuses_login(str(error)):
            refused_logins.add(push.url)
        return interrupted

    def overtaken(action: Action) -> bool:
        if not isinstance(action, Push):
            return False
        return action.presumed or any(refs.get(each.ref) != each.old for each in action.updates)

    return [request for request in group if request in started or overtaken(request.action)]
