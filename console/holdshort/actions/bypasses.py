"""Pushes that reached a remote without approval. Each fails its row until an operator acknowledges it."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from sqlite3 import Connection

from msgspec.structs import replace

from holdshort.actions.notifying import notify
from holdshort.actions.objects import Objects, Remote
from holdshort.actions.transport import transport_of
from holdshort.config.load import Config
from holdshort.errors import Refused
from holdshort.model.events import Query
from holdshort.model.requests import Asker, Push, RefUpdate, Request, State
from holdshort.store import log, queue
from holdshort.store.database import Store
from holdshort.text import count, short, some
from holdshort_probes.git import GitError, commit_ids, git_output
from holdshort_probes.own_work import addresses, read_own_work
from holdshort_probes.remotes import cached_objects
from holdshort_probes.toolchain import user_name
from holdshort_probes.urls import absolute, identity, without_login

Glance = Callable[[Push], Remote | None]  # lists a push's destination, if that answers

_APPROVED: tuple[State, ...] = ("running", "done", "failed", "unknown")
_WATCHED: tuple[State, ...] = ("parked", "stale", "rejected", "bypassed")  # `check_request` answers for these


def check_request(request: Request, push: Push, remote: Remote, config: Config, store: Store) -> Request:
    """For one that waits or was rejected, with its store in sync. Returns it as it then stands."""
    objects = Objects.of(store, push)
    landed = request.state != "rejected" and all(objects.has_landed(each, remote) for each in push.updates)
    with store.reading() as db:
        commits = queue.commits_of(db, request.id)
        arrived = _arrived(db, push, commits, remote, objects)
        unapproved = bool(arrived) if commits else landed and not _done_with_approval(db, push)
    if not (unapproved or landed):
        return request
    note = "landed outside approval"
    afterwards = ("done", note)
    if not landed:
        note = f"{_named(arrived)} reached {push.remote} outside approval"
        if request.state == "rejected":
            note = f"{note}; it was rejected: {request.note}"
            afterwards = ("rejected", f"{request.note} (it reached {push.remote} all the same)")
        else:
            note, afterwards = f"{note}; the rest still waits", (request.state, request.note)
    with store.writing() as db:
        if not unapproved:
            queue.move(db, request, "done", "landed with another request")
        elif unapproved := queue.move(db, request, "bypassed", note, afterwards=afterwards):
            queue.mark_reported(db, arrived)
        request = queue.get(db, request.id) or request
    if unapproved:
        _announce(request, config)
    return request


def check_clone(clone: str, since: float, glance: Glance, config: Config, store: Store) -> None:
    """For a guarded one: did its work reach a remote with no request at all?"""
    work = read_own_work(clone, since)
    with store.reading() as db:
        pushed = {each: to for each, to in work.pushed.items() if _uncovered(db, [each], to[1])}
        made = _uncovered(db, work.made, None)
    arrivals = defaultdict(list)
    for commit, destination in (dict(_published(clone, made, glance, store)) | pushed).items():
        arrivals[destination].append(commit)
    for (remote, ref), commits in arrivals.items():
        _report_uncovered(clone, remote, ref, commits, config, store)


def excuse_earlier_work(clone: str, store: Store) -> None:
    """A reflog counts whole seconds, so it cannot say what was pushed just before a guard was installed."""
    work = read_own_work(clone, time.time() - 5)
    unpushed = git_output(clone, "rev-list", *work.made, "--not", "--remotes").split() if work.made else []
    with store.writing(announce=False) as db:
        queue.mark_reported(db, {*work.pushed, *work.made}.difference(unpushed))


def acknowledge(request: Request, store: Store, operator: str) -> None:
    with store.writing() as db:
        request = queue.get(db, request.id) or request
        if request.state != "bypassed":
            raise Refused(f"{request.id} needs no acknowledgement: it is {request.state}")
        (found,) = log.search(db, Query(kinds=("bypassed",), row=request.id, limit=1)).events
        log.append(db, "acknowledged", request.id, f"{request.action.target}: {request.note}", by=operator)
        queue.move(db, request, *found.data["afterwards"])


def _arrived(db: Connection, push: Push, commits: set[str], remote: Remote, objects: Objects) -> set[str]:
    """Those of its commits that are where it would have put them, or public for the first time, unapproved."""
    places: dict[str | None, Collection[str]] = {
        each.ref: [remote.refs[each.ref]] for each in push.updates if each.ref in remote.published
    }
    all_new = not push.presumed and push.commits_digest == queue.digest_of(sorted(commits))
    tip_is_new = len(push.updates) == 1 and push.commits_digest != queue.digest_of([])
    if all_new or tip_is_new:
        places[None] = set(remote.published.values())
    if not all_new:  # the others may have been on the remote before, and anyone may merge those
        commits = commits.intersection(push.tips)
    arrived = set()
    for ref, tips in places.items():
        there = commits.difference(objects.commits(*push.tips, *(f"^{tip}" for tip in tips)))
        approved = {
            commit for commit, other in queue.holders(db, there, *_APPROVED) if _covers(other, ref, push)
        }
        arrived |= there - approved - queue.reported(db, there)
    return arrived


def _covers(request: Request, ref: str | None, like: Push | None = None) -> bool:
    """Whether it is for this ref, or any, and for the same repository as another push."""
    push = request.action
    if not isinstance(push, Push) or (like and identity(push.url, "/") != identity(like.url, "/")):
        return False
    return ref is None or any(update.ref == ref for update in push.updates)


def _done_with_approval(db: Connection, push: Push) -> bool:
    """For a push without commits, such as a delete."""
    others = (each.action for each in queue.in_state(db, *_APPROVED))
    done = {(each.ref, each.new) for other in others if isinstance(other, Push) for each in other.updates}
    return all((each.ref, each.new) in done for each in push.updates)


def _uncovered(db: Connection, commits: Collection[str], ref: str | None) -> set[str]:
    held = {commit for commit, request in queue.holders(db, commits, *_APPROVED) if _covers(request, ref)}
    held |= {commit for commit, _ in queue.holders(db, commits, *_WATCHED)}
    return set(commits) - held - queue.reported(db, commits)


def _published(
    clone: str, commits: set[str], glance: Glance, store: Store
) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each of these that a remote has, with the remote and a ref. A tip counts once it has been fetched."""

    def under(*tips: str) -> set[str]:
        objects = cached_objects(store.folder, clone)
        return commits.difference(commit_ids(clone, *commits, *(f"^{tip}" for tip in tips), objects=objects))

    for name, url in addresses(clone) if commits else ():
        remote = glance(_push_of(clone, name, url, "HEAD", min(commits)))
        refs = remote.published if remote else {}
        remaining = under(*refs.values())
        for ref, tip in refs.items():
            found = remaining and remaining & under(tip)
            yield from ((commit, (name, ref)) for commit in found)
            remaining = remaining - found


def _report_uncovered(
    clone: str, remote: str, ref: str, commits: Sequence[str], config: Config, store: Store
) -> None:
    """As a request that has already happened, so that it can be reviewed like any other."""
    tip = git_output(clone, "merge-base", "--independent", *commits).split()[0]
    url = next((url for name, url in addresses(clone) if name == remote), remote)
    push = replace(_push_of(clone, remote, url, ref, tip), commits=len(commits))
    objects, note = Objects.of(store, push), f"{_named(commits)} reached {remote} outside approval"
    with objects.turn():
        with store.reading() as db:
            request_id = queue.unused_id(db)
            if queue.reported(db, commits):
                return  # by another look, just now
        with suppress(GitError):  # then it is reported without its diff
            objects.take(clone, [tip], transport_of(push))
            objects.pin(request_id, [tip])
        with store.writing() as db:
            queue.mark_reported(db, commits)
            request = queue.add(db, request_id, "", push, Asker(user_name(), os.uname().nodename), commits)
            queue.move(db, request, "bypassed", f"{note}; nothing was parked", afterwards=("done", note))
            request = queue.get(db, request_id) or request
    _announce(request, config)


def _push_of(clone: str, remote: str, url: str, ref: str, tip: str) -> Push:
    return Push(
        clone, remote, without_login(absolute(url, clone)), (RefUpdate(ref, None, tip, "fast-forward"),)
    )


def _announce(request: Request, config: Config) -> None:
    notify(
        config.places, f"push {request.id} got round its guard", f"{request.action.target}: {request.note}"
    )


def _named(commits: Collection[str]) -> str:
    return f"{count(len(commits), 'commit')} ({some(sorted(map(short, commits)))})"
