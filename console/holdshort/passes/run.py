"""Running a pass, and recording it."""

import os
import time
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from holdshort import secrets
from holdshort.config.load import Config
from holdshort.config.schema import Pass
from holdshort.model.events import Event
from holdshort.model.passes import Fact, PassReport, PassRequest
from holdshort.passes import identity, occupancy, runtime, tip
from holdshort.passes.callers import caller_of
from holdshort.passes.context import Caller, Context, Outcome, Planned
from holdshort.passes.measuring import Progress, measure
from holdshort.passes.params import check_params, without_params
from holdshort.passes.writer import WriterLock
from holdshort.store import log, measurements
from holdshort.store.database import Store
from holdshort.text import count, short, tilde
from holdshort_probes.clones import no_clone_at
from holdshort_probes.git import GitError, toplevel

WOULD_PULL = "it is only behind, so a run would fast-forward it first"
# Whatever the config calls optional, a clone is pulled only when these hold.
_NEEDED_TO_PULL = ("toplevel", "fetch", "clean_tree", "no_operation", "writer")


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

    With `gate`, it runs for that job, and unless it is given params leaves out the facts that need them.
    """
    if request.gateway is not None:
        from holdshort.passes.gateway import gateway_facts

        facts = tuple(gateway_facts(request.gateway, config, store))
        return _recorded(PassReport(f"gateway {request.gateway}", request, None, time.time(), facts), store)
    spec = Pass(clone=os.curdir) if request.name is None else config.pass_named(request.name)
    spec, pending = without_params(spec) if gate and spec.params and not request.params else (spec, ())
    check_params(request.name, spec, request.params)
    path = _clone_for(request, spec, config)
    if isinstance(path, Outcome):
        facts = (path.as_fact("toplevel", "identity"),)
        title = request.name or tilde(request.clone or "here")
        return _recorded(PassReport(title, request, None, time.time(), facts), store)
    with store.reading():
        pass  # a pass that could not be recorded fails now; and its cache needs the state folder
    run = Context(request, spec, path, gate or caller_of(request), config, store)
    with WriterLock() as own:
        report = _measure_clone(run, progress, hold or own, locking=bool(hold), may_pull=may_pull)
    return _recorded(replace(report, pending=pending), store)


def _clone_for(request: PassRequest, spec: Pass, config: Config) -> str | Outcome:
    """Its path, or why there is nothing to measure."""
    if request.clone or request.name:
        path = config.expand(request.clone or spec.clone)
        if missing := no_clone_at(path):
            return Outcome(
                False, f"{tilde(path)}: {missing}", f"lstat {path}/.git", "Name the top of a clone."
            )
        return path
    outside = Outcome(
        False, "not inside a git work tree", "git rev-parse --show-toplevel", "cd into a clone."
    )
    try:
        return toplevel(".") or outside
    except GitError as error:
        return outside._replace(value=str(error))


def _measure_clone(
    run: Context, progress: Progress, lock: WriterLock, *, locking: bool, may_pull: bool
) -> PassReport:
    for template in (*run.spec.absent, *run.spec.present):
        run.locate(template)  # refuse a param that leads out, before anything runs
    secrets.learn_values(run.env.get(name, "") for name in run.spec.credentials)
    pulling = run.spec.fast_forward and may_pull
    if locking or pulling:
        lock.take(run.path)
    measured, notes = measure(_plan(run, lock), run.spec, progress), []
    if run.spec.fast_forward and (behind := _only_behind(run, measured.facts)):
        notes.append(_pull(run, *behind) if pulling else WOULD_PULL)
        if pulling:
            measured = measure(_plan(run.afresh(), lock), run.spec, progress)
    title, job = run.request.name or tilde(run.path), run.caller.job if run.caller else None
    return PassReport(title, run.request, run.path, time.time(), *measured, notes=tuple(notes), job=job)


def _plan(run: Context, lock: WriterLock) -> tuple[Planned, ...]:
    writer = Planned("writer", "occupancy", partial(lock.outcome, run.path))
    return (*identity.plan(run), *tip.plan(run), writer, *occupancy.plan(run), *runtime.plan(run))


def _only_behind(run: Context, facts: Sequence[Fact]) -> tuple[int, str] | None:
    """By how many commits, and the remote's tip."""
    if not all(fact.ok for fact in facts if fact.name in _NEEDED_TO_PULL):
        return None
    if any(fact.blocks for fact in facts if fact.group == "identity"):
        return None
    reading = run.reading()
    distance, remote_tip = reading.distance, reading.answer and reading.answer.tip
    if not (distance and remote_tip and distance.behind and not distance.ahead):
        return None
    return distance.behind, remote_tip


def _pull(run: Context, behind: int, remote_tip: str) -> str:
    try:
        tip.fast_forward(run.clone(), remote_tip)
    except GitError as error:
        return f"could not fast-forward: {error}"
    return f"fast-forwarded {count(behind, 'commit')} to {short(remote_tip)}, then measured again"


def _recorded(report: PassReport, store: Store) -> PassReport:
    details = {
        "ok": report.ok,
        "blocked": [fact.name for fact in report.blocked],
        "clone": report.clone,
        "redirected": report.request.clone,
        "params": report.request.params,
        "notes": report.notes,
    }
    with store.writing() as db:
        measurements.record_pass(db, report)
        if report.clone and any(fact.name == "fetch" and fact.ok for fact in report.facts):
            measurements.record_fetches(db, {report.clone: report.at})
        log.note(db, Event(report.at, "pass", report.title, report.outcome, details))
    return report
