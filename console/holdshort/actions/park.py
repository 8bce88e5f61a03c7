"""Parking: keep what was asked for, exactly, and do none of it."""

import os
import shlex
import time
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from holdshort.actions.objects import PUBLISHED, Objects, Remote, carried
from holdshort.actions.transport import transport_for
from holdshort.config.load import Config
from holdshort.errors import BadUsage, Refused
from holdshort.model.requests import Asker, Command, Push, RefClass, RefUpdate, Request
from holdshort.secrets import redact
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.text import seconds, some
from holdshort_probes.git import git
from holdshort_probes.urls import without_login


class Wish(NamedTuple):
    ref: str
    new: str | None
    forced: bool


class Parked(NamedTuple):
    request: Request
    is_new: bool


def park_push(
    store: Store,
    clone: str,
    remote_name: str,
    url: str,
    remote: Remote,
    wishes: Sequence[Wish],
    options: Sequence[str],
    asker: Asker,
) -> Parked:
    if odd := [wish.ref for wish in wishes if not wish.ref.startswith(PUBLISHED)]:
        raise Refused(f"only branches and tags can be parked, not {some(odd)}")
    if any(redact(option) != option for option in options):
        raise Refused("a push option holds a secret, which is never stored")
    address, remote_name = without_login(url), without_login(remote_name)
    objects = Objects(store, address)
    transport = transport_for(address, clone, remote_name, given_url=url)
    tips = [wish.new for wish in wishes if wish.new]
    key = queue.digest_of(
        [address, sorted((each.ref, remote.refs.get(each.ref), each.new) for each in wishes), options]
    )
    with objects.turn():
        with store.reading() as db:
            earlier, request_id = _standing(db, key, forgiven_after=None), queue.unused_id(db)
        if earlier:
            return Parked(earlier, is_new=False)
        if tips:
            objects.take(clone, tips, transport)
        updates = tuple(_classify(objects, wish, remote.refs.get(wish.ref)) for wish in sorted(wishes))
        unpublished, republished = carried(clone, updates, remote)
        _refuse_lfs(objects, tips, unpublished)
        objects.pin(request_id, tips)  # before the record, so that a request never lacks its commits
        with store.writing() as db:
            commits = [*unpublished, *republished]
            replaced = _replaced_by(db, clone, address, updates)
            push = Push(
                clone,
                remote_name,
                address,
                updates,
                tuple(options),
                commits=len(commits),
                commits_digest=queue.digest_of(sorted(unpublished)),
                settings=transport.clone_settings,
                follows=replaced[-1].id if replaced else None,
            )
            for older in replaced:
                queue.move(db, older, "superseded", f"by {request_id}")
            return Parked(queue.add(db, request_id, key, push, asker, commits), is_new=True)


def park_command(
    config: Config, store: Store, argv: Sequence[str], verify: str | None, asker: Asker
) -> Parked:
    try:
        read_back = shlex.split(verify or "")
    except ValueError as error:
        raise BadUsage(f"--verify: {error}") from None
    for words in (argv, read_back):
        if any(redact(text) != text for text in (*words, " ".join(words))):
            raise Refused(
                f"NOT RUN and not parked: the command holds a secret, which is never stored: {redact(shlex.join(words))}\n"
                "Let it read the secret from a file, or from the approver's environment."
            )
    cwd = os.getcwd()
    command = Command(tuple(argv), cwd, tuple(read_back), *position(cwd))
    key = queue.digest_of(command)
    with store.writing() as db:
        if earlier := _standing(db, key, forgiven_after=seconds(config.file.queue.expire_commands)):
            return Parked(earlier, is_new=False)
        return Parked(queue.add(db, queue.unused_id(db), key, command, asker), is_new=True)


def position(folder: str) -> tuple[str | None, str | None]:
    """The branch and HEAD of the clone that holds this folder, if one does."""
    branch = git(folder, "symbolic-ref", "--quiet", "--short", "HEAD").out.strip()
    return branch or None, git(folder, "rev-parse", "--quiet", "--verify", "HEAD").out.strip() or None


def word_to_agent(parked: Parked, not_done: str) -> str:
    """Never says how to approve."""
    request = parked.request
    if request.state == "rejected":
        return f"{not_done}. An operator rejected this as {request.id}: {request.note} (do not retry)"
    if request.state == "running":
        return f"{not_done} by this call. {request.id} was cleared and is running now. Do not retry."
    return f"{not_done}. Parked as {request.id} for operator approval. Do not retry."


def _standing(db: Connection, key: str, forgiven_after: float | None) -> Request | None:
    """The request that already answers a retry."""
    for request in reversed(queue.with_key(db, key)):
        forgiven = forgiven_after is not None and time.time() - request.changed_at > forgiven_after
        if request.state == "running" or (request.state in ("parked", "rejected") and not forgiven):
            return request
    return None


def _replaced_by(db: Connection, clone: str, url: str, updates: Sequence[RefUpdate]) -> list[Request]:
    refs = {update.ref for update in updates}
    return [
        request
        for request in queue.in_state(db, "parked", "stale")
        if isinstance(push := request.action, Push)
        and (push.clone, push.url) == (clone, url)
        and refs.issuperset(update.ref for update in push.updates)
    ]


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
    search = (
        "--no-walk",
        "--stdin",
        "--format=",
        "--name-only",
        "--diff-filter=AM",
        "--diff-merges=first-parent",
    )
    pointers = objects.git("log", *search, "-G^oid sha256:[0-9a-f]{64}$", stdin="\n".join(commits)).split(
        "\n"
    )
    if files := sorted(set(filter(None, pointers))):
        raise Refused(
            f"pushes that add Git LFS files cannot be parked ({some(files)}); ask the operator to push them"
        )
