"""Parking: keep what was asked for, exactly, and do none of it. Commands are parked here, pushes next door."""

import os
import time
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace

from holdshort.actions.bindings import binding_of, position
from holdshort.config.load import Config
from holdshort.errors import BadUsage, Refused
from holdshort.model.requests import Asker, Command, Request
from holdshort.secrets import redact
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.text import seconds
from holdshort_probes.git import GitError
from holdshort_probes.runner import run


class Parked(NamedTuple):
    request: Request
    is_new: bool


def park_command(
    config: Config, store: Store, argv: Sequence[str], verify: str | None, asker: Asker
) -> Parked:
    for text in (*argv, " ".join(argv), verify or ""):
        if (masked := redact(text)) != text:
            raise Refused(
                f"NOT RUN and not parked: the command holds a secret, which is never stored: {masked}\n"
                "Let it read the secret from a file, or from the approver's environment."
            )
    cwd = os.getcwd()
    command = Command(tuple(argv), cwd, _shell_line(verify) if verify else (), *position(cwd))
    try:
        command = replace(command, binding=binding_of(command))
    except GitError as error:
        raise Refused(f"NOT RUN and not parked: its clone could not be read: {error}") from None
    key = command_key(command)
    with store.writing() as db:
        earlier = earlier_answer(db, key, forgiven_after=seconds(config.file.queue.expire_commands))
        if earlier and _answers(earlier, command):
            return Parked(earlier, is_new=False)
        request_id = queue.unused_id(db)
        if earlier and earlier.state == "parked":
            queue.move(db, earlier, "superseded", f"by {request_id}")
        return Parked(queue.add(db, request_id, key, command, asker), is_new=True)


def command_key(command: Command) -> str:
    """The same for the same command at the same commit, whatever its files hold."""
    fields = to_builtins(command)
    del fields["binding"]
    return queue.digest_of(fields)


def _answers(earlier: Request, command: Command) -> bool:
    """A rejection stands until a file that the command names is edited."""
    assert isinstance(earlier.action, Command)
    before, now = earlier.action.binding, command.binding
    if earlier.state == "running" or before is None or now is None:
        return True
    same_files = set(now.files) <= set(before.files)
    return same_files and (earlier.state == "rejected" or now.uncommitted == before.uncommitted)


def _shell_line(text: str) -> tuple[str, ...]:
    """A typo is found now, not after the action has run."""
    if not (parsed := run(["sh", "-nc", text])).ok:
        raise BadUsage(f"--verify: {parsed.complaint}")
    return "sh", "-c", text


def word_to_agent(parked: Parked, not_done: str) -> str:
    """Never says how to approve."""
    request = parked.request
    if request.state == "rejected":
        return f"{not_done}. An operator rejected this as {request.id}: {request.note} (do not retry)"
    if request.state == "running":
        return f"{not_done} by this call. {request.id} was cleared and is running now. Do not retry."
    return f"{not_done}. Parked as {request.id} for operator approval. Do not retry."


def earlier_answer(db: Connection, key: str, forgiven_after: float | None) -> Request | None:
    """The request that already answers a retry."""
    for request in reversed(queue.with_key(db, key)):
        forgiven = forgiven_after is not None and time.time() - request.changed_at > forgiven_after
        if request.state == "running" or (request.state in ("parked", "rejected") and not forgiven):
            return request
    return None
