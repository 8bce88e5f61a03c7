"""Keeping the queue true without a daemon: whoever looks at it settles what can be settled."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

from holdshort.actions.bypasses import Glance, check_clone, check_request
from holdshort.actions.inspection import inspect, record
from holdshort.actions.notifying import send_unsent
from holdshort.actions.objects import Objects, Remote, list_remote
from holdshort.actions.pushing import read_back
from holdshort.actions.reclaiming import reclaim
from holdshort.actions.runs import CHECKING, VERIFYING, run_lock
from holdshort.actions.transport import transport_of
from holdshort.config.load import Config
from holdshort.model.requests import UNSETTLED, Push, Request
from holdshort.store import guards, queue
from holdshort.store.database import Store
from holdshort.text import seconds
from holdshort_probes.git import GitError
from holdshort_probes.refusals import Refusals
from holdshort_probes.remotes import refuses_login
from holdshort_probes.runner import pool

GLANCE_DEADLINE = 5


def reconcile(request: Request, store: Store) -> Request:
    """For a request that was started: if nothing is running it any more, ask the target. Never retries."""
    if request.state not in ("running", "unknown"):
        return request
    with run_lock(store, request.id) as lock, store.reading() as db:
        request = queue.get(db, request.id) or request
    if lock is None or request.state not in ("running", "unknown"):
        return request
    # Without the lock, which we could be suspended with: nothing can start this request again.
    if request.note == CHECKING:
        return record(store, request, "failed", "nothing was sent: it was interrupted during its check")
    if isinstance(request.action, Push):
        state, note = read_back(request.id, request.action, store)
        note += "; verify did not finish" if VERIFYING in request.note else ""
        return record(store, request, state, note)
    interrupted = "interrupted: whether it ran is not known"
    return record(store, request, "unknown", interrupted) if request.state == "running" else request


def settle(config: Config, store: Store, refused_logins: set[str]) -> None:
    """`refused_logins` holds the destinations to leave alone, and gains those that refuse us now."""
    send_unsent(config.places)
    kept_for = seconds(config.file.queue.keep_objects)
    kept_since = time.time() - kept_for
    with store.reading() as db:
        requests = queue.in_state(db, *UNSETTLED)
        rejected = [each for each in queue.rejected_since(db, kept_since) if isinstance(each.action, Push)]
        spent = queue.reclaimable(db, kept_since)
        guarded = guards.installed(db, "clone")
    by_destination = defaultdict(list)
    for request in (*rejected, *requests):
        by_destination[request.action.url if isinstance(request.action, Push) else request.id].append(request)
    glance = partial(_glance, store, Refusals(), refused_logins)

    def settle_group(group: list[Request]) -> None:
        with suppress(GitError):
            for request in _worth_a_look(group, glance, config, store):
                reconcile(inspect(request, config, store).request, store)

    def settle_clone(clone: str) -> None:
        with suppress(GitError):  # its row says what is wrong with it
            check_clone(clone, max(guarded[clone], kept_since), glance, config, store)

    with pool(8) as threads:
        looks = [threads.map(settle_group, by_destination.values()), threads.map(settle_clone, guarded)]
        list(chain(*looks))
    with suppress(GitError):
        reclaim(spent, store, kept_for)


def _glance(store: Store, refusals: Refusals, refused_logins: set[str], push: Push) -> Remote | None:
    if push.url in refused_logins:
        return None
    try:
        path, options = Objects.of(store, push).path, transport_of(push).options
        with refusals.asking(push.url, repr(options)):
            return list_remote(path, push.url, deadline=GLANCE_DEADLINE, **options)
    except GitError as error:
        if refuses_login(str(error)):
            refused_logins.add(push.url)
        return None


def _worth_a_look(group: list[Request], glance: Glance, config: Config, store: Store) -> Iterator[Request]:
    """One listing for each destination shows which of its requests the remote has overtaken, or holds a part of."""
    push = group[-1].action
    if not isinstance(push, Push):
        yield from group
        return
    if (listed := glance(push)) is None:
        yield from (request for request in group if request.state == "running")
        return
    objects = Objects.of(store, push)
    with objects.turn():
        remote = objects.sync(transport_of(push), listed)
    pushes = {request: request.action for request in group if isinstance(request.action, Push)}
    tips = (tip for each in pushes.values() for tip in each.tips)
    unpublished = set(objects.commits(*tips, *(f"^{tip}" for tip in set(remote.published.values()))))
    with store.reading() as db:
        exposed = {request for request in pushes if not queue.commits_of(db, request.id) <= unpublished}
    for request, push in pushes.items():
        overtaken = push.presumed or any(remote.refs.get(each.ref) != each.old for each in push.updates)
        if request.state in ("running", "unknown") or (overtaken and request.state != "rejected"):
            yield request
        elif request in exposed:
            check_request(request, push, remote, config, store)
