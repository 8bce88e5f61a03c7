"""Parking a push: its commits are copied to our store, and nothing is sent."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from msgspec.structs import replace

from holdshort.actions.objects import PUBLISHED, Objects, Remote, carried
from holdshort.actions.park import Parked, earlier_answer
from holdshort.actions.transport import transport_for
from holdshort.errors import Refused
from holdshort.model.requests import PROPOSED, Action, Asker, Push, RefClass, RefUpdate, object_format_of
from holdshort.secrets import redact
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.text import some
from holdshort_probes.urls import without_login


class Wish(NamedTuple):
    ref: str
    new: str | None
    forced: bool


class Attempt(NamedTuple):
    """A `git push`, as git handed it over."""

    clone: str
    remote_name: str
    url: str  # with any login
    remote: Remote
    wishes: Sequence[Wish]
    options: Sequence[str]
    atomic: bool
    presumed: bool  # the remote did not answer, and `remote` is what the clone last heard


def park_push(store: Store, attempt: Attempt, asker: Asker) -> Parked:
    clone, remote, wishes = attempt.clone, attempt.remote, sorted(attempt.wishes)
    _refuse_odd(attempt)
    url, name = without_login(attempt.url), without_login(attempt.remote_name)
    objects = Objects(store, url, object_format_of([*remote.refs.values(), *(wish.new for wish in wishes)]))
    transport = transport_for(url, clone, name, given_url=attempt.url)
    key = queue.digest_of(
        [url, [(each.ref, remote.refs.get(each.ref), each.new) for each in wishes], attempt.options]
    )
    with objects.turn():
        with store.reading() as db:
            earlier, request_id = earlier_answer(db, key, forgiven_after=None), queue.unused_id(db)
            _refuse_repeated_proposal(db, key, wishes)
        if earlier:
            return Parked(earlier, is_new=False)
        if tips := [wish.new for wish in wishes if wish.new]:
            objects.take(clone, tips, transport)
        updates = tuple(_classify(objects, wish, remote.refs.get(wish.ref)) for wish in wishes)
        push = Push(
            str(clone),
            name,
            url,
            updates,
            tuple(attempt.options),
            settings=transport.clone_settings,
            profile=asker.profile,
            presumed=attempt.presumed,
            atomic=attempt.atomic,
        )
        load = carried(clone, push, remote)
        _refuse_lfs(objects, tips, load.unpublished)
        objects.pin(request_id, tips)  # before the record, so that a request never lacks its commits
        with store.reading() as db:  # git is asked here, not while the database is locked
            replaced = _replaced_by(db, push, objects)
        with store.writing() as db:
            if not (earlier := earlier_answer(db, key, forgiven_after=None)):
                for older in queue.in_state(db, "parked", "stale"):
                    if older.id in replaced:
                        queue.move(db, older, "superseded", f"by {request_id}")
                        push = replace(push, follows=older.id)
                request = queue.add(db, request_id, key, load.declared_in(push), asker, load.commits)
                return Parked(request, is_new=True)
        objects.unpin(request_id)  # a retry passed over our turn
        return Parked(earlier, is_new=False)


def _refuse_odd(attempt: Attempt) -> None:
    if odd := [wish.ref for wish in attempt.wishes if not wish.ref.startswith((*PUBLISHED, PROPOSED))]:
        raise Refused(f"only branches, tags, notes and {PROPOSED}* can be parked, not {some(odd)}")
    if any(redact(option) != option for option in attempt.options):
        raise Refused("a push option holds a secret, which is never stored")


def _refuse_repeated_proposal(db: Connection, key: str, wishes: Sequence[Wish]) -> None:
    """No ref shows git that it has landed, so git cannot answer a retry with "up-to-date"."""
    landed = [request.id for request in queue.with_key(db, key) if request.state == "done"]
    if landed and all(wish.ref.startswith(PROPOSED) for wish in wishes):
        raise Refused(f"it has landed already, as {landed[-1]}")


def _replaced_by(db: Connection, push: Push, objects: Objects) -> set[str]:
    def is_covered(older: Action) -> bool:
        if not isinstance(older, Push) or (older.clone, older.url) != (push.clone, push.url):
            return False
        tips = {each.ref: each.new for each in push.updates}
        return all(
            each.ref in tips and is_same_subject(each, older, tips[each.ref]) for each in older.updates
        )

    def is_same_subject(update: RefUpdate, older: Push, tip: str | None) -> bool:
        """Unrelated proposals go to the same ref."""
        if not (update.is_proposal and update.new and tip):
            return True
        return older.options == push.options and objects.is_ancestor(update.new, tip)

    return {request.id for request in queue.in_state(db, "parked", "stale") if is_covered(request.action)}


def _classify(objects: Objects, wish: Wish, old: str | None) -> RefUpdate:
    """Git leaves this to us: it hands over an unforced push even when that would erase the remote's commits."""
    kind: RefClass
    if wish.new is None or old is None:
        kind = "delete" if wish.new is None else "create"
    elif wish.ref.startswith("refs/tags/"):
        kind = "tag move"
    else:
        kind = "fast-forward" if objects.is_ancestor(old, wish.new) else "rewrite"
    if kind in ("rewrite", "tag move") and not wish.forced:
        raise Refused(f"the remote's {wish.ref} has commits that this push lacks; pull first")
    return RefUpdate(wish.ref, old, wish.new, kind)


def _refuse_lfs(objects: Objects, tips: Sequence[str], commits: Sequence[str]) -> None:
    if not commits or not objects.attempt("grep", "--quiet", "filter=lfs", *tips, "--", "*.gitattributes").ok:
        return
    added = (
        "--no-walk",
        "--stdin",
        "--format=",
        "--name-only",
        "--diff-filter=AM",
        "--diff-merges=first-parent",
    )
    pointers = objects.git("log", *added, "-G^oid sha256:[0-9a-f]{64}$", stdin="\n".join(commits))
    if files := some(sorted(set(filter(None, pointers.split("\n"))))):
        raise Refused(
            f"pushes that add Git LFS files cannot be parked ({files}); ask the operator to push them"
        )
