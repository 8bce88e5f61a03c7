"""Parking: keep what was asked for, exactly, and do none of it. Commands are parked here, pushes next door."""

import os
import time
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from holdshort.config.load import Config
from holdshort.errors import BadUsage, Refused
from holdshort.model.requests import Asker, Command, Request
from holdshort.secrets import redact
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.text import seconds
from holdshort_probes.git import git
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
    key = queue.digest_of(command)
    with store.writing() as db:
        if earlier := earlier_answer(db, key, forgiven_after=seconds(config.file.queue.expire_commands)):
            return Parked(earlier, is_new=False)
        return Parked(queue.add(db, queue.unused_id(db), key, command, asker), is_new=True)


def _shell_line(text: str) -> tuple[str, ...]:
    """A typo is found now, not after the action has run."""
    if not (parsed := run(["sh", "-nc", text])).ok:
        raise BadUsage(f"--verify: {parsed.complaint}")
    return "sh", "-c", text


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


def earlier_answer(db: Connection, key: str, forgiven_after: float | None) -> Request | None:
    """The request that already answers a retry."""
    for request in reversed(queue.with_key(db, key)):
        forgiven = forgiven_after is not None and time.time() - request.changed_at > forgiven_after
        if request.state == "running" or (request.state in ("parked", "rejected") and not forgiven):
            return request
    return None
