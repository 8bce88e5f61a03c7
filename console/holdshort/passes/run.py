"""Running a pass: every fact at once, each under a deadline, and whatever fails to answer blocks."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from holdshort import secrets
from holdshort.config.load import Config
from holdshort.config.schema import Pass
from holdshort.errors import BadUsage
from holdshort.model.events import Event
from holdshort.model.passes import GROUPS, Fact, PassReport, PassRequest
from holdshort.passes import identity, occupancy, runtime, tip
from holdshort.passes.callers import caller_of
from holdshort.passes.context import Caller, Context, Outcome, Planned
from holdshort.passes.params import check_params, without_params
from holdshort.passes.writer import WriterLock
from holdshort.store import log, measurements
from holdshort.store.database import Store
from holdshort.text import count, short, tilde
from holdshort_probes.git import GitError, toplevel
from holdshort_probes.runner import current_scope

Progress = Callable[[Fact], None]

_MARGIN = 2  # lets a program that hit its own deadline say so


def run_pass(
    request: PassRequest,
    config: Config,
    store: Store,
    progress: Progress = lambda _: None,
    *,
    hold: WriterLock | None = None,
    may_pull: bool = True,
    gate: Caller | None = None,
) -> PassReport:
    """With `hold`, the clone is locked before anything is measured and stays so until the caller lets go.

    With `gate`, it runs for that job, and leaves out the facts that need params.
    """
    if request.gateway is not None:
        from holdshort.passes.gateway import gateway_facts

        facts = tuple(gateway_facts(request.gateway, config, store))
        report = PassReport(f"gateway {request.gateway}", request, None, time.time(), facts)
    else:
        with WriterLock() as own:
            report = _clone_pass(
                request,
                config,
                store,
                progress,
                hold or own,
                locking=hold is not None,
                may_pull=may_pull,
                gate=gate,
            )
    with store.writing() as db:
        measurements.record_pass(db, report)
        if report.clone and any(fact.name == "fetch" and fact.ok for fact in report.facts):
            measurements.record_fetches(db, {report.clone: report.at})
        blocked = [fact.name for fact in report.blocked]
        details: dict[str, object] = {
            "ok": report.ok,
            "blocked": blocked,
            "clone": report.clone,
            "redirected": request.clone,
        }
        details |= {"params": request.params, "notes": report.notes}
        log.note(db, Event(report.at, "pass", report.title, report.outcome, details))
    return report


def _clone_pass(
    request: PassRequest,
    config: Config,
    store: Store,
    progress: Progress,
    lock: WriterLock,
    *,
    locking: bool,
    may_pull: bool,
    gate: Caller | None,
) -> PassReport:
    spec = _spec(request, config)
    pending: tuple[str, ...] = ()
    if gate and spec.params:
        spec, pending = without_params(spec)
    check_params(request.name, spec, request.params)
    try:
        path = config.expand(request.clone or spec.clone) if request.clone or request.name else toplevel(".")
        if path is None:
            raise GitError("not inside a git work tree")
    except GitError as error:
        lost = Fact(
            "toplevel", "identity", False, str(error), "git rev-parse --show-toplevel", "cd into a clone."
        )
        return PassReport("here", request, None, time.time(), (lost,))

    context = partial(Context, request, spec, path, gate or caller_of(request), config, store)
    run = context()
    for template in (*spec.absent, *spec.present):
        run.locate(template)  # refuse a param that leads out, before anything runs
    secrets.learn({f"{name}_SECRET": run.env.get(name, "") for name in spec.credentials})
    pulling = spec.fast_forward and may_pull
    if locking or pulling:
        lock.take(path)
    facts, errors = _measure(run, lock, progress)
    notes = []
    if pulling and (note := _pull_if_only_behind(run, facts)):
        notes.append(note)
        facts, errors = _measure(context(), lock, progress)
    blocked = [fact.name for fact in facts if fact.blocks]
    # "Nothing to do" is a finding, so it needs a measurement that worked and no other trouble.
    quiet = bool(blocked) and all(_listed(name, spec.silent) and name not in errors for name in blocked)
    return PassReport(
        request.name or tilde(path), request, path, time.time(), facts, quiet, tuple(notes), pending
    )


def _spec(request: PassRequest, config: Config) -> Pass:
    if request.name is None:
        return Pass(clone=os.curdir)
    if request.name not in config.file.passes:
        known = ", ".join(config.file.passes) or "none"
        raise BadUsage(f'{config.places.config} has no pass named "{request.name}" (it has: {known})')
    return config.file.passes[request.name]


def _measure(run: Context, lock: WriterLock, progress: Progress) -> tuple[tuple[Fact, ...], set[str]]:
    """The facts, and the names of those that could not be measured."""
    writer = Planned("writer", "occupancy", partial(lock.outcome, run.path))
    planned = {
        each.name: each
        for each in (*identity.plan(run), *tip.plan(run), writer, *occupancy.plan(run), *runtime.plan(run))
    }
    results: SimpleQueue[tuple[str, Outcome | Exception]] = SimpleQueue()
    scope = current_scope()

    def measure(each: Planned) -> None:
        scope.enter()
        try:
            results.put((each.name, each.measure()))
        except Exception as error:  # whatever it was, the fact is not known to hold
            results.put((each.name, error))

    for each in planned.values():  # daemons, because a hung file system cannot be cancelled
        threading.Thread(target=measure, args=(each,), daemon=True).start()
    outcomes: dict[str, Outcome | Exception] = {}
    give_up = time.monotonic() + run.deadline + _MARGIN
    with suppress(Empty):
        while len(outcomes) < len(planned):
            name, outcome = results.get(timeout=max(0, give_up - time.monotonic()))
            outcomes[name] = outcome
            progress(_fact(planned[name], outcome, run.spec))
    late = TimeoutError(f"timed out after {run.spec.timeout}")
    facts = (_fact(each, outcomes.get(name, late), run.spec) for name, each in planned.items())
    errors = {name for name in planned if isinstance(outcomes.get(name, late), Exception)}
    return tuple(sorted(facts, key=lambda fact: GROUPS.index(fact.group))), errors


def _fact(planned: Planned, outcome: Outcome | Exception, spec: Pass) -> Fact:
    if isinstance(outcome, Exception):
        cause = str(outcome).strip() or type(outcome).__name__
        outcome = Outcome(
            False,
            f"could not be measured: {cause.splitlines()[-1]}",
            cause,
            "Fix the cause; it blocks until it can be measured.",
        )
    required = outcome.ok is not None and not _listed(planned.name, spec.optional)
    remedy = outcome.remedy if outcome.ok is False else ""
    return Fact(planned.name, planned.group, outcome.ok, outcome.value, outcome.evidence, remedy, required)


def _listed(name: str, names: Sequence[str]) -> bool:
    return name in names or name.partition(":")[0] in names


def _pull_if_only_behind(run: Context, facts: Sequence[Fact]) -> str | None:
    must_hold = ("toplevel", "fetch", "clean_tree", "no_operation", "writer")
    if any(
        fact.ok is not True if fact.name in must_hold else fact.group == "identity" and fact.blocks
        for fact in facts
    ):
        return None
    reading = run.reading()
    distance, remote_tip = reading.distance, reading.answer and reading.answer.tip
    if not (distance and remote_tip and distance.behind and not distance.ahead):
        return None
    try:
        tip.fast_forward(run.path, remote_tip)
    except GitError as error:
        return f"could not fast-forward: {error}"
    return f"fast-forwarded {count(distance.behind, 'commit')} to {short(remote_tip)}, then measured again"
