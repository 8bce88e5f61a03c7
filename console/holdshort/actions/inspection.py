"""Is a parked request still what it was? Asked for every review, and again at approval."""

import os
import time
from dataclasses import dataclass, field

import msgspec

from holdshort.actions.objects import Objects, Remote, carried
from holdshort.actions.park import position
from holdshort.actions.transport import transport_for
from holdshort.config.load import Config
from holdshort.model.requests import Check, Command, Push, Request, State
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.text import seconds, short, tilde
from holdshort_probes.git import GitError, short_reason


@dataclass
class Inspection:
    request: Request  # as it stands afterwards
    checks: list[Check] = field(default_factory=list)
    remote: Remote | None = None


def inspect(request: Request, config: Config, store: Store) -> Inspection:
    if isinstance(request.action, Push) and request.state in ("parked", "stale"):
        return _inspect_push(request, request.action, store)
    if isinstance(request.action, Command) and request.state in ("parked", "stale"):
        return _inspect_command(request, request.action, config, store)
    return Inspection(request)


def record(store: Store, request: Request, state: State, note: str) -> Request:
    """Move it, unless someone else got there first, and return it as it then stands."""
    if (state, note) == (request.state, request.note):
        return request
    with store.writing() as db:
        queue.move(db, request, state, note)
        return queue.get(db, request.id) or request


def _inspect_push(request: Request, push: Push, store: Store) -> Inspection:
    objects, transport = Objects(store, push.url), transport_for(push.url, push.clone, push.remote)
    try:
        with objects.turn():
            remote = objects.sync(transport)
    except GitError as error:
        return Inspection(request, [Check("fail", f"cannot read {push.remote}: {short_reason(str(error))}")])

    if all(objects.has_landed(update, remote) for update in push.updates):
        return Inspection(record(store, request, "done", "landed outside approval"), remote=remote)
    moved = [update for update in push.updates if remote.refs.get(update.ref) not in (update.old, update.new)]
    if moved or request.state == "stale":
        moves = (
            f"{each.name} moved from {short(each.old)} to {short(remote.refs.get(each.ref))}"
            for each in moved
        )
        return Inspection(record(store, request, "stale", "; ".join(moves) or request.note), remote=remote)

    checks = []
    for update in push.updates:
        # Git guesses at full ref names too, and follows the remote's symbolic refs.
        if alike := next((ref for ref in remote.refs if ref.endswith(f"/{update.ref}")), None):
            checks.append(Check("fail", f"the remote has {alike}, which git could take for {update.ref}"))
        if update.ref in remote.symbolic:
            checks.append(
                Check("fail", f"{update.ref} is a symbolic ref on the remote: another branch would move")
            )
    names = ", ".join(update.name for update in push.updates)
    checks.append(Check("ok", f"{push.remote} answered just now, and {names} has not moved"))

    unpublished, republished = carried(objects.path, push.updates, remote, env=objects.env)
    commits = {*unpublished, *republished}
    with store.reading() as db:
        grew = not commits.issubset(queue.commits_of(db, request.id))
    if grew or not set(transport.clone_settings).issubset(push.settings):
        widened = msgspec.structs.replace(
            push,
            commits=len(commits),
            commits_digest=queue.digest_of(sorted(unpublished)),
            settings=transport.clone_settings,
        )
        with store.writing() as db:
            queue.widen(db, request, widened, commits)
            request = queue.get(db, request.id) or request
        what = "it would publish more commits" if grew else "the clone's transport settings have changed"
        checks.append(Check("warn", f"{what} since it was parked or last reviewed"))
    return Inspection(request, checks, remote)


def _inspect_command(request: Request, command: Command, config: Config, store: Store) -> Inspection:
    limit = config.file.queue.expire_commands
    if time.time() - request.parked_at > seconds(limit):
        return Inspection(record(store, request, "expired", f"not decided within {limit}"))
    if request.state == "stale":
        return Inspection(request)
    if not os.path.isdir(command.cwd):
        return Inspection(record(store, request, "stale", f"{tilde(command.cwd)} is gone"))
    branch, head = position(command.cwd)
    if (branch, head) != (command.branch, command.head):
        note = f"{tilde(command.cwd)} was on {command.branch} at {short(command.head)}, is on {branch} at {short(head)}"
        return Inspection(record(store, request, "stale", note))
    unchanged = f"is still on {branch or 'no branch'} at {short(head)}" if head else "is still there"
    return Inspection(request, [Check("ok", f"{tilde(command.cwd)} {unchanged}")])
