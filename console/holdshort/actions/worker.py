"""The detached process that carries out one approved request, so that a dropped link cannot interrupt it."""

import os
import shlex
from pathlib import Path
from typing import IO

from msgspec import Struct

from holdshort.actions import pushing
from holdshort.actions.bindings import fingerprint, unbound_files, what_moved
from holdshort.actions.checking import run_check
from holdshort.actions.inspection import record
from holdshort.actions.named_files import named_files
from holdshort.actions.runs import CHECKING, VERIFYING, Ending, output_file, saved_output
from holdshort.actions.tracking import tell_clone_it_landed
from holdshort.actions.verifying import verify
from holdshort.atomic import write_atomically
from holdshort.config.schema import PushRules
from holdshort.errors import Refused
from holdshort.model.requests import Command, Fix, Push, Request
from holdshort.model.wire import decode
from holdshort.secrets import redact
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.text import short, some, tilde
from holdshort_probes.files import MAX_BYTES
from holdshort_probes.git import GitError
from holdshort_probes.runner import bounded_log, run

ORDER_VARIABLE = "HOLDSHORT_ORDER"


class Order(Struct, frozen=True):
    state: str
    request_id: str
    lock: int
    deadline: float
    rules: PushRules


def carry_out(order: Order) -> None:
    store = Store(Path(order.state))
    with store.reading() as db:
        request = queue.get(db, order.request_id)
    if request is None or request.state != "running":
        return
    path = output_file(store, request.id)
    if isinstance(request.action, Push):
        request, ending = _push(request, request.action, order, store)
    else:
        with bounded_log(path) as output:
            if isinstance(request.action, Command):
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


def _push(request: Request, push: Push, order: Order, store: Store) -> tuple[Request, Ending]:
    path, rule = output_file(store, request.id), order.rules.verify
    if push.merged and order.rules.check:
        request = record(store, request, "running", CHECKING)
        if failure := _failed_check(request.id, push, order, store):
            return request, Ending("failed", f"nothing was sent: {failure}")
        os.truncate(path, 0)  # what is saved there is read as the remote's answer
        request = record(store, request, "running", "its check passed")
    with bounded_log(path) as output:
        pushing.send(push, store, output, order.lock, order.deadline)
    ending = pushing.read_back(request.id, push, store)
    if ending.state == "done":
        tell_clone_it_landed(push)
    if ending.state != "done" or rule is None:
        return request, ending
    request = record(store, request, "running", f"{ending.note}; {VERIFYING} for up to {rule.within}")
    with bounded_log(path) as output:
        ok, said = verify(rule, push, output)
    if ok:
        return request, Ending("done", f"{ending.note}; verified: {said}")
    return request, Ending("failed", f"{ending.note}; but verify failed: {said}")


def _failed_check(request_id: str, push: Push, order: Order, store: Store) -> str | None:
    argv = order.rules.check
    for commit in dict.fromkeys(update.new for update in push.updates if update.new and update.is_branch):
        with bounded_log(output_file(store, request_id)) as output:
            result = run_check(argv, commit, push, store, output, order.deadline)
        if not result.ok:
            last_line = saved_output(store, request_id).strip().rpartition("\n")[2]
            cause = f"{result.complaint}: {last_line}" if 0 < len(last_line) < 300 else result.complaint
            return f"{shlex.join(argv)} fails on {short(commit)} ({cause})"
    return None


def _command(command: Command, order: Order, output: IO[bytes]) -> Ending:
    if change := _change_since_review(command):
        return Ending("stale", f"not run: {change}")
    verifiers = [path for path, is_script in named_files(command.verify, command.cwd).items() if is_script]
    reviewed = {path: fingerprint(path) for path in verifiers}
    result = run(command.argv, cwd=command.cwd, stdout=output, stderr=output, deadline=order.deadline)
    if result.timed_out:
        return Ending("unknown", f"{result.err} and was stopped; it may have done part of its work")
    if not result.ok:
        return Ending("failed", result.complaint)
    if not command.verify:
        return Ending("done", "exited 0, not verified")
    if edited := [tilde(path) for path in verifiers if fingerprint(path) != reviewed[path]]:
        return Ending("failed", f"exited 0, but verify was not run: {some(edited)} changed meanwhile")
    check = run(command.verify, cwd=command.cwd, stdout=output, stderr=output, deadline=order.deadline)
    if check.ok:
        return Ending("done", f"exited 0, verified by {shlex.join(command.verify)}")
    return Ending("failed", f"exited 0, but verify failed: {shlex.join(command.verify)} {check.complaint}")


def _change_since_review(command: Command) -> str | None:
    if unbound := unbound_files(command):
        return f"{some([*map(tilde, unbound)])} appeared after its review"
    try:
        return what_moved(command)
    except GitError as error:
        return f"its clone could not be read: {error}"


def _fix(fix: Fix, store: Store, output: IO[bytes]) -> Ending:
    from holdshort.actions.fixes.apply import apply_fix

    try:
        return Ending("done", apply_fix(fix, store, output))
    except (Refused, GitError, OSError) as error:
        return Ending("failed", str(error))


if __name__ == "__main__":
    carry_out(decode(os.environ.pop(ORDER_VARIABLE), Order))
