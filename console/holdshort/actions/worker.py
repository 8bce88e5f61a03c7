"""The detached process that carries out one approved request, so that a dropped link cannot interrupt it."""

import os
import shlex
from pathlib import Path
from typing import IO

from msgspec import Struct

from holdshort.actions import pushing
from holdshort.actions.inspection import record
from holdshort.actions.runs import VERIFYING, Ending, output_file
from holdshort.actions.tracking import tell_clone_it_landed
from holdshort.actions.verifying import verify
from holdshort.atomic import write_atomically
from holdshort.config.schema import Verify
from holdshort.errors import Refused
from holdshort.model.requests import Command, Fix, Push, Request
from holdshort.model.wire import decode
from holdshort.secrets import redact
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort_probes.files import MAX_BYTES
from holdshort_probes.git import GitError
from holdshort_probes.runner import run

ORDER_VARIABLE = "HOLDSHORT_ORDER"


class Order(Struct, frozen=True):
    state: str
    request_id: str
    lock: int
    deadline: float
    verify: Verify | None


def carry_out(order: Order) -> None:
    store = Store(Path(order.state))
    with store.reading() as db:
        request = queue.get(db, order.request_id)
    if request is None or request.state != "running":
        return
    path = output_file(store, request.id)
    with path.open("ab", buffering=0) as output:
        if isinstance(request.action, Push):
            request, ending = _push(request, request.action, order, store, output)
        elif isinstance(request.action, Command):
            ending = _command(request.action, order, output)
        else:
            ending = _fix(request.action, store, output)
    Hermes().learn_every_secret()
    _mask(path)
    record(store, request, *ending)


def _mask(output: Path) -> None:
    if output.stat().st_size < MAX_BYTES:
        text = os.fsdecode(output.read_bytes())
        if (masked := redact(text)) != text:
            write_atomically(output, os.fsencode(masked))


def _push(
    request: Request, push: Push, order: Order, store: Store, output: IO[bytes]
) -> tuple[Request, Ending]:
    pushing.send(push, store, output, order.lock, order.deadline)
    ending = pushing.read_back(request.id, push, store)
    if ending.state == "done":
        tell_clone_it_landed(push)
    if ending.state != "done" or order.verify is None:
        return request, ending
    request = record(store, request, "running", f"{ending.note}; {VERIFYING} for up to {order.verify.within}")
    ok, said = verify(order.verify, push, output)
    if ok:
        return request, Ending("done", f"{ending.note}; verified: {said}")
    return request, Ending("failed", f"{ending.note}; but verify failed: {said}")


def _command(command: Command, order: Order, output: IO[bytes]) -> Ending:
    result = run(command.argv, cwd=command.cwd, stdout=output, stderr=output, deadline=order.deadline)
    if result.timed_out:
        return Ending("unknown", f"{result.err} and was stopped; it may have done part of its work")
    if not result.ok:
        return Ending("failed", result.complaint)
    if not command.verify:
        return Ending("done", "exited 0, not verified")
    check = run(command.verify, cwd=command.cwd, stdout=output, stderr=output, deadline=order.deadline)
    if check.ok:
        return Ending("done", f"exited 0, verified by {shlex.join(command.verify)}")
    return Ending("failed", f"exited 0, but verify failed: {shlex.join(command.verify)} {check.complaint}")


def _fix(fix: Fix, store: Store, output: IO[bytes]) -> Ending:
    from holdshort.actions.fixes.apply import apply_fix

    try:
        return Ending("done", apply_fix(fix, store, output))
    except (Refused, GitError, OSError) as error:
        return Ending("failed", str(error))


if __name__ == "__main__":
    carry_out(decode(os.environ.pop(ORDER_VARIABLE), Order))
