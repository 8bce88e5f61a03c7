"""The morning after: merge a stale push with the remote's new tip, in our store, and park the result."""

from msgspec.structs import replace

from holdshort.actions.inspection import inspect
from holdshort.actions.objects import Objects
from holdshort.config.load import Config
from holdshort.errors import Refused
from holdshort.model.requests import Push, RefUpdate, Request
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.text import some
from holdshort_probes.git import git


def merge_stale(request: Request, config: Config, store: Store, operator: str) -> Request:
    inspection = inspect(request, config, store)
    request, push, remote = inspection.request, inspection.request.action, inspection.remote
    if not isinstance(push, Push) or request.state != "stale":
        raise Refused(f"only a stale push can be merged; {request.id} is a {request.state} {request.kind}")
    if remote is None:
        raise Refused(inspection.checks[0].text)
    objects = Objects.of(store, push)
    with store.reading() as db:
        request_id = queue.unused_id(db)
    with objects.turn():
        pending = (update for update in push.updates if not objects.has_landed(update, remote))
        updates = (_on_new_tip(objects, each, remote.refs.get(each.ref), request, push) for each in pending)
        merged = replace(push, updates=tuple(updates), follows=request.id, presumed=False)
        objects.pin(request_id, merged.tips)
    has_our_commit = push.merged or not set(merged.tips) <= set(push.tips)
    try:
        load = objects.carried_by(merged, remote)
        merged = replace(load.declared_in(merged), merged=has_our_commit)
        with store.writing() as db:
            if not queue.move(db, request, "superseded", f"merged into {request_id}", by=operator):
                raise Refused(f"{request.id} was decided or changed in the meantime")
            return queue.add(db, request_id, queue.digest_of(merged), merged, request.asker, load.commits)
    except Refused:
        with objects.turn():
            objects.unpin(request_id)
        raise


def _on_new_tip(
    objects: Objects, update: RefUpdate, tip: str | None, request: Request, push: Push
) -> RefUpdate:
    if tip == update.old:
        return update
    if update.destroys or not (tip and update.new and update.is_branch):
        raise Refused(
            f"{update.name} cannot be merged ({update.kind}, and the remote has changed it); reject it"
        )
    if objects.is_ancestor(tip, update.new):
        return RefUpdate(update.ref, tip, update.new, "fast-forward")
    result = objects.attempt(
        "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", tip, update.new
    )
    tree, *conflicts = result.out.rstrip("\0").split("\0")
    if not result.ok:
        cause = f"conflict in {some(conflicts, 20)}" if conflicts else result.complaint
        raise Refused(f"cannot merge {update.name}, and nothing was changed: {cause}")
    message = f"Merge parked push {request.id} into {update.name}"
    commit = objects.git(
        "commit-tree", tree, "-p", tip, "-p", update.new, "-m", message, env=objects.env | _signature(push)
    )
    return RefUpdate(update.ref, tip, commit, "fast-forward")


def _signature(push: Push) -> dict[str, str]:
    """The operator's own identity, or else the clone's."""
    idents = (git(place, "var", "GIT_COMMITTER_IDENT").out for place in ("/", push.clone))
    ident = next(filter(None, idents), "Holdshort <holdshort@localhost>")
    name, _, email = ident.partition(">")[0].partition(" <")
    return {
        f"GIT_{role}_{part}": value
        for role in ("AUTHOR", "COMMITTER")
        for part, value in (("NAME", name), ("EMAIL", email))
    }
