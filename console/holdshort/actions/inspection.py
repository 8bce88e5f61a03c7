"""Is a parked request still what it was? Asked for every review, and again at approval."""

import os
import time
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from holdshort.actions.objects import Objects, Remote
from holdshort.actions.park import position
from holdshort.actions.transport import transport_of
from holdshort.config.load import Config
from holdshort.model.requests import Check, Command, Push, Request, State
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.text import seconds, short, tilde
from holdshort_probes.git import GitError, short_reason


class Inspection(Struct):
    request: Request  # as it stands afterwards
    checks: list[Check] = []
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
    objects, transport = Objects.of(store, push), transport_of(push)
    try:
        with objects.turn():
            remote = objects.sync(transport)
    except GitError as error:
        return Inspection(request, [Check("fail", f"cannot read {push.remote}: {short_reason(str(error))}")])

    if all(objects.has_landed(update, remote) for update in push.updates):
        return Inspection(record(store, request, "done", "landed outside approval"), remote=remote)
    moves = "; ".join(_moves(push, remote))
    if moves or request.state == "stale":
        return Inspection(record(store, request, "stale", moves or request.note), remote=remote)

    names = ", ".join(update.name for update in push.updates)
    checks = [
        *_traps(push, remote),
        Check("ok", f"{push.remote} answered just now, and {names} has not moved"),
    ]
    load = objects.carried_by(push, remote)
    with store.reading() as db:
        grew = not queue.commits_of(db, request.id).issuperset(load.commits)
    if grew or not set(transport.clone_settings).issubset(push.settings):
        widened = replace(load.declared_in(push), settings=transport.clone_settings)
        with store.writing() as db:
            queue.widen(db, request, widened, load.commits)
            request = queue.get(db, request.id) or request
        what = "it would publish more commits" if grew else "the clone's transport settings have changed"
        checks.append(Check("warn", f"{what} since it was parked or last reviewed"))
    return Inspection(request, checks, remote)


def _moves(push: Push, remote: Remote) -> Iterator[str]:
    for update in push.updates:
        if (tip := remote.refs.get(update.ref)) not in (update.old, update.new):
            yield f"{update.name} moved from {short(update.old)} to {short(tip)}"


def _traps(push: Push, remote: Remote) -> Iterator[Check]:
    """Git guesses at full ref names too, and follows the remote's symbolic refs."""
    for update in push.updates:
        if alike := next((ref for ref in remote.refs if ref.endswith(f"/{update.ref}")), None):
            yield Check("fail", f"the remote has {alike}, which git could take for {update.ref}")
        if update.ref in remote.symbolic:
            yield Check("fail", f"{update.ref} is a symbolic ref on the remote: another branch would move")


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
