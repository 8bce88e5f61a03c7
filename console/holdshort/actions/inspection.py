"""Is a parked request still what it was? Asked for every review, and again at approval."""

import time
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from holdshort.actions.bindings import binding_of, fingerprint, unbound_files, what_moved
from holdshort.actions.bypasses import check_request
from holdshort.actions.objects import Objects, Remote
from holdshort.actions.profile_logins import login_remedy
from holdshort.actions.pushing import lacks_atomic
from holdshort.actions.transport import transport_of
from holdshort.config.load import Config
from holdshort.model.requests import Check, Command, Push, RefUpdate, Request, State
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.text import seconds, short, some, tilde
from holdshort_probes.complaints import full_reason
from holdshort_probes.git import GitError
from holdshort_probes.remotes import is_missing


class Inspection(Struct):
    request: Request  # as it stands afterwards
    checks: list[Check] = []
    remote: Remote | None = None


def inspect(request: Request, config: Config, store: Store) -> Inspection:
    if isinstance(request.action, Push) and request.state in ("parked", "stale"):
        return _inspect_push(request, request.action, config, store)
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


def _inspect_push(request: Request, push: Push, config: Config, store: Store) -> Inspection:
    objects, transport = Objects.of(store, push), transport_of(push)
    try:
        with objects.turn():
            remote = objects.sync(transport)
    except GitError as error:
        reason = full_reason(str(error)) + login_remedy(push, str(error))
        if (
            push.presumed
            and request.state == "parked"
            and not request.names_to_type
            and is_missing(str(error))
        ):
            return _inspect_creation(request, push, store, reason)
        return Inspection(request, [Check("fail", f"cannot read {push.remote}: {reason}")])

    request = check_request(request, push, remote, config, store)
    if request.state not in ("parked", "stale"):
        return Inspection(request, remote=remote)
    now = _on_real_tips(replace(push, presumed=False), remote, objects) if push.presumed else push
    moves = "; ".join(_moves(now, remote))
    if moves or request.state == "stale":
        return Inspection(record(store, request, "stale", moves or request.note), remote=remote)

    if now.lands_as_one and lacks_atomic(now, store):
        if now.atomic:
            refusal = f"it was pushed with --atomic, which {push.remote} does not support"
            return Inspection(request, [Check("fail", refusal)], remote)
        now = replace(now, piecemeal=True)
    names = ", ".join(update.name for update in push.updates)
    checks = [
        *_traps(now, remote),
        Check("ok", f"{push.remote} answered just now, and {names} has not moved"),
    ]
    if now.piecemeal:
        checks.append(
            Check("warn", f"{push.remote} lacks --atomic: some of these refs may land and others not")
        )
    return _brought_up_to_date(Inspection(request, checks, remote), push, now, store)


def _inspect_creation(request: Request, push: Push, store: Store, reason: str) -> Inspection:
    """Some forges make a repository at its first push. The leases refuse any ref that is there after all."""
    nothing = Remote({})
    check = Check("warn", f"approval asks {push.remote} to create the repository; for now it says: {reason}")
    now = _on_real_tips(push, nothing, Objects.of(store, push))
    return _brought_up_to_date(Inspection(request, [check], nothing), push, now, store)


def _on_real_tips(push: Push, remote: Remote, objects: Objects) -> Push:
    """What the push would have been had the remote answered. What it cannot be without erasing is left to go stale."""

    def corrected(update: RefUpdate) -> RefUpdate:
        tip = remote.refs.get(update.ref)
        if update.destroys or update.is_tag or not update.new:
            return update
        if tip is None:
            return replace(update, old=None, kind="create")
        return (
            replace(update, old=tip, kind="fast-forward") if objects.is_ancestor(tip, update.new) else update
        )

    return replace(push, updates=tuple(map(corrected, push.updates)))


def _brought_up_to_date(inspection: Inspection, before: Push, now: Push, store: Store) -> Inspection:
    """Whatever a review would show differently gives the request a new digest."""
    request, settings = inspection.request, transport_of(now).clone_settings
    load = Objects.of(store, now).carried_by(now, inspection.remote or Remote({}))
    with store.reading() as db:
        grew = not queue.commits_of(db, request.id).issuperset(load.commits)
    has_new_settings = not set(settings).issubset(now.settings)
    if grew or has_new_settings or now != before:
        with store.writing() as db:
            queue.widen(db, request, replace(load.declared_in(now), settings=settings), load.commits)
            inspection.request = queue.get(db, request.id) or request
    if grew or has_new_settings:
        what = "it would publish more commits" if grew else "the clone's transport settings have changed"
        inspection.checks.append(Check("warn", f"{what} since it was parked or last reviewed"))
    return inspection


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
    try:
        if moved := what_moved(command):
            return Inspection(record(store, request, "stale", moved))
        binding = command.binding or binding_of(command)
    except GitError as error:
        return Inspection(request, [Check("fail", f"cannot read {tilde(command.cwd)}: {error}")])
    place = f"on {command.branch or 'no branch'} at {short(command.head)}" if command.head else "there"
    checks = [Check("ok", f"{tilde(command.cwd)} is still {place}")]
    if unbound := unbound_files(command):
        checks.append(Check("warn", f"not bound when it was parked: {some([*map(tilde, unbound)])}"))
        files = dict(binding.files) | {path: fingerprint(path) for path in unbound}
        binding = replace(binding, files=tuple(files.items()))
    if binding != command.binding:
        with store.writing() as db:
            queue.widen(db, request, replace(command, binding=binding), ())
            request = queue.get(db, request.id) or request
    return Inspection(request, checks)
