"""What a guarded job's pre-run script calls. Only exit 0 lets the agent start; stdout then joins its prompt."""

import os
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from holdshort.actions.notifying import notify
from holdshort.config.load import Config, load_config
from holdshort.config.places import Places, places_from
from holdshort.errors import Refused
from holdshort.guards.launcher import launcher_path
from holdshort.model.events import Event
from holdshort.model.passes import Gate, PassReport, PassRequest
from holdshort.passes.callers import job_as_caller
from holdshort.passes.context import Caller
from holdshort.passes.run import run_pass
from holdshort.store import guards, log
from holdshort.store.database import Store
from holdshort.survey.guards import pass_misfit
from holdshort.survey.hermes import Hermes
from holdshort.survey.toolchain import measure_manifest
from holdshort.text import moment, shown
from holdshort.variables import stating_job
from holdshort_probes.cron import Job
from holdshort_probes.runner import pool

NOTIFY_AGAIN_AFTER = 6 * 3600
HELD = 3  # the exit code for a run that must not start, once that is on record


def main(paths: Sequence[str], arguments: Sequence[str]) -> int:
    places = places_from(paths)
    root, profile, job_id, name, clone, *flags = arguments
    options = dict(zip(flags[::2], flags[1::2], strict=False))
    store = Store(places.state)
    if not store.exists:
        raise SystemExit(f"the store in {places.state} is gone")
    os.environ["HERMES_HOME"] = root
    hermes, key = Hermes(), f"{profile}/{job_id}"
    job, home = hermes.job(key), hermes.home_of(profile)
    if (
        home
        and (script := options.get("--script"))
        and not Path(script).parent.samefile(home.path / "scripts")
    ):
        raise SystemExit(f"this gate was copied from {profile}; guard the job again")
    if job and "--python" in options:
        print(_python_for(job, int(options["--python"])))
        return 0
    hermes.learn_secrets()
    try:
        config = load_config(places)
        if job is None:
            raise Refused("the job is not in its profile's jobs.json")
        if misfit := pass_misfit(job, name, clone, config):
            raise Refused(f"{misfit}; guard the job again")
        if "--canary" in flags:
            return 0
        report, briefing = _measure(job, name, clone, hermes, config, store)
    except Refused as error:
        print(shown(str(error)), file=sys.stderr)
        if "--canary" not in flags:
            last_run = job.last_run_at if job else None
            _record(places, key, Gate(name, time.time(), last_run, "blocked", f"blocked: {error}"))
        return HELD
    remedy = report.blocked[0].remedy if report.blocked else ""
    _record(places, key, Gate(name, report.at, job.last_run_at, _outcome(report), report.outcome, remedy))
    if report.ok and not job.no_agent:
        print(*map(shown, briefing), sep="\n")
    return 0 if report.ok else HELD


def _python_for(job: Job, hermes_pid: int) -> str:
    """The one that Hermes would run the job's own scripts with."""
    import psutil

    if job.interpreter:
        return os.path.expanduser(job.interpreter)
    program = psutil.Process(hermes_pid).cmdline()[0]
    return program if program.startswith("/") and "python" in program else "python3"


def _outcome(report: PassReport) -> Literal["clear", "partial", "idle", "blocked"]:
    if report.ok:
        return "partial" if report.pending else "clear"
    return "idle" if report.nothing_to_do else "blocked"


def _measure(
    job: Job, name: str, clone: str, hermes: Hermes, config: Config, store: Store
) -> tuple[PassReport, list[str]]:
    caller = job_as_caller(job, hermes, os.environ)
    with pool(1) as thread:
        tools = thread.submit(lambda: list(_toolchain_lines(config, caller, clone)))
        report = run_pass(PassRequest(name), config, store, gate=caller)
        return report, [*_pass_lines(report, job, config), *tools.result()]


def _pass_lines(report: PassReport, job: Job, config: Config) -> Iterator[str]:
    state = "NOT YET CLEAR" if report.pending else "CLEAR"
    yield f"Holdshort pass {report.title} is {state}, measured {moment(report.at)}."
    yield f"You are profile {job.profile}, job {job.id}. Work only in {report.clone}."
    yield from report.notes
    for fact in report.facts:
        yield f"- {fact.name}: {fact.value}" + (
            " (does not hold, and is not required)" if fact.ok is False else ""
        )
    if report.pending:
        params = config.file.passes[report.title].params
        command = shlex.join([str(launcher_path(config.places)), "pass", report.title])
        yield f"Before you write anything, choose {', '.join(f'{key} ({rule})' for key, rule in params.items())} and run:"
        settings = " ".join(f"--set {key}={key.upper()}" for key in params)
        yield f"  {stating_job(job.key)} {command} {settings}"
        yield "Writes are denied until that exits 0. If it blocks, report what it says and stop."


def _toolchain_lines(config: Config, caller: Caller, clone: str) -> Iterator[str]:
    manifest = measure_manifest(config.file.toolchain.tools, caller.env, clone)
    yield f"Toolchain on your PATH, sha256 {manifest.sha256}:"
    yield from (f"- {tool.name}: {tool.path} {tool.version or ''}" for tool in manifest.tools if tool.path)
    yield f"Absent: {', '.join(tool.name for tool in manifest.tools if not tool.path) or 'none'}."
    yield "Do not call a tool that is absent, and do not look for a way round it: say what is missing and stop."


def _record(places: Places, key: str, gate: Gate) -> None:
    with Store(places.state).writing() as db:
        before = guards.gates(db).get(key)
        is_news = not (before and _repeats(before, gate))
        guards.record_gate(
            db, key, replace(gate, announced_at=gate.at if is_news or not before else before.announced_at)
        )
        log.note(db, Event(gate.at, "gate", key, gate.summary, {"outcome": gate.outcome}))
    if gate.outcome == "blocked" and is_news:
        notify(places, f"job {key} was blocked", f"Pass {gate.name} {gate.summary}")


def _repeats(before: Gate, gate: Gate) -> bool:
    """A job that fires every few minutes says so every few hours, or when it blocks on another fact."""
    same_fact = before.summary.partition(":")[0] == gate.summary.partition(":")[0]
    return same_fact and before.outcome == gate.outcome and gate.at - before.announced_at < NOTIFY_AGAIN_AFTER
