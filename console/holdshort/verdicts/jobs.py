"""One Hermes job as a row: its schedule against what has really run."""

import hashlib
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import asdict

from holdshort.model.panels import Evidence, Finding, Link, Row
from holdshort.text import clock, how_long, iso, moment, quoted, tilde
from holdshort.verdicts.findings import evidence, finding, worst_first
from holdshort.verdicts.guards import JobGuard, job_guard_findings
from holdshort.verdicts.liveness import pause_finding
from holdshort.verdicts.schedulers import Scheduler
from holdshort.verdicts.schedules import in_words, misses_its_hour, timing
from holdshort.verdicts.shapes import JobFields
from holdshort_probes.cron import Job
from holdshort_probes.guards import wrapper_name
from holdshort_probes.ledger import Run
from holdshort_probes.times import zone_named

OVERDUE_AFTER = 180
LATE_AFTER = 300
LONG_RUN = 3 * 3600

_BOOKED_WITHIN = 60  # seconds between the ledger's record of a run and that of jobs.json
_GOOD_STATUSES = (None, "ok", "delivery_failed", "delivery_queued")
# The ledger books these as failed, though they only say that another process took the run.
_LOST_RACES = ("Fire claim lost; execution was not started.", "Fire claim was not acquired")
# A snapshot holds the provider as Hermes resolved it. These are known to resolve to their own names.
_PLAIN_PROVIDERS = {"anthropic", "nous", "openai-codex", "openrouter"}


class JobRecords(Struct, frozen=True):
    """What is known about jobs from outside their own files."""

    guards: Mapping[str, JobGuard]  # by the job's key
    clones: Mapping[str, str]  # the clone that holds each workdir


def job_row(job: Job, scheduler: Scheduler, copy: Scheduler | None, records: JobRecords, now: float) -> Row:
    """`copy` is another profile in which the same job is enabled."""
    runs = [run for run in scheduler.ledger.runs.get(job.id, []) if run.error not in _LOST_RACES]
    guard = records.guards.get(job.key)
    running = next((run for run in runs if run.running), None)
    zone = scheduler.settings and scheduler.settings.zone
    words = in_words(job.schedule, zone if zone and zone_named(zone) else time.localtime(now).tm_zone)
    findings = [*_schedule_findings(job, scheduler, running, now), *_last_run_findings(job, runs, now)]
    findings += _setup_findings(job, scheduler, copy, now)
    findings += _model_findings(job, scheduler)
    findings += job_guard_findings(job, guard, runs[0] if runs else None, now) if guard else ()
    cells = (
        f"{job.profile}/{job.name}",
        "running" if running else _next_in_brief(job, scheduler, now),
        guard.label if guard else "",
        f"{clock(job.last_run_at, now)} {job.last_status or ''}" if job.last_run_at else "never",
        tilde(job.workdir or "unset"),
        words,
    )
    fields = asdict(_fields(job, words, running, guard))
    seen = _evidence(job, scheduler, words, running, guard, now)
    links = [Link("gateways", job.profile), Link("profiles", job.profile)]
    if clone := records.clones.get(job.workdir or ""):
        links.append(Link("clones", clone))
    return Row(
        job.key, cells, worst_first(findings if job.enabled else ()), words, fields, seen, tuple(links)
    )


def _next_in_brief(job: Job, scheduler: Scheduler, now: float) -> str:
    """A past time is never labelled as the next run."""
    if not job.enabled:
        return "done" if job.state == "completed" else "paused"
    if scheduler.pause:
        return "on hold"
    if job.next_run_at is None:
        return ""
    if job.next_run_at > now:
        return clock(job.next_run_at, now)
    return "overdue" if _overdue(job, scheduler, now) else "due"


def _fields(job: Job, schedule: str, running: Run | None, guard: JobGuard | None) -> JobFields:
    return JobFields(
        name=job.name,
        enabled=job.enabled,
        next_run_at=iso(job.next_run_at),
        last_run_at=iso(job.last_run_at),
        workdir=job.workdir,
        schedule=schedule,
        running=bool(running),
        profile=job.pins["profile"],
        model=job.pins["model"],
        guard=guard.label if guard else None,
        prompt_digest=hashlib.sha256(job.prompt.encode(errors="replace")).hexdigest()[:12],
        lasting=job.lasting,
        timing=timing(job.schedule),
    )


def _evidence(
    job: Job, scheduler: Scheduler, schedule: str, running: Run | None, guard: JobGuard | None, now: float
) -> Evidence:
    ticking = "its first tick is to come" if scheduler.awaits_first_tick else "ticking"
    seen = {
        "Id": job.key,
        "Name": job.name,
        "Schedule": f"{schedule}: {job.schedule.expr}" if job.schedule and job.schedule.expr else schedule,
        "Next run": moment(job.next_run_at) if job.enabled else "none: it is not enabled",
        "Running since": running and moment(running.started_at),
        "Last run": f"{moment(job.last_run_at)}, reported {job.last_status}" if job.last_run_at else "never",
        "Last error": job.last_error,
        "Scheduler": f"{scheduler.idle_because or ticking}; heartbeat {moment(scheduler.store.ticked_at)}",
        "Workdir": job.workdir or "unset",
        "Script": job.script,
        "Monitor": job.monitor_script or (job.monitor_url and "a web page"),
        "Interpreter": job.interpreter,
        "Guard": guard.describe(now) if guard else "none",
        **{f"{pin.capitalize()} pin": value or "unset" for pin, value in job.pins.items()},
        "Read": scheduler.store.path,
    }
    return evidence(seen)


def _overdue(job: Job, scheduler: Scheduler, now: float) -> bool:
    if scheduler.pause or scheduler.awaits_first_tick:
        return False
    return job.next_run_at is not None and now - job.next_run_at > OVERDUE_AFTER


def _schedule_findings(job: Job, scheduler: Scheduler, running: Run | None, now: float) -> Iterator[Finding]:
    names = _names(job)
    running_for = now - running.started_at if running and running.started_at else 0
    if job.next_run_at and _overdue(job, scheduler, now) and (not running or running_for > LONG_RUN):
        cause = "its last run has not ended" if running else "its scheduler has not started it"
        summary = f"{how_long(now - job.next_run_at)} overdue: {scheduler.idle_because or cause}"
        yield finding("cron.overdue", summary, profile=scheduler.gateway)
    elif scheduler.idle_because:
        yield finding(
            "cron.not_ticked", f"nothing ticks it: {scheduler.idle_because}", profile=scheduler.gateway
        )
    if scheduler.pause:
        yield pause_finding(scheduler.pause, now)
    if running_for > LONG_RUN:
        yield finding("cron.long_run", f"running for {how_long(running_for)}", profile=scheduler.gateway)
    if job.schedule is None or job.state == "error":
        yield finding("cron.no_next_run", "no next run: its schedule cannot be read", **names)
    elif job.next_run_at is None and not running:
        yield finding("cron.no_next_run", "no next run is set", **names)


def _last_run_findings(job: Job, runs: Sequence[Run], now: float) -> Iterator[Finding]:
    failures = list(takewhile(lambda run: run.status == "failed", (run for run in runs if not run.running)))
    if job.last_status not in _GOOD_STATUSES:
        streak = job.failure_streak or len(failures)
        lead = f"failed {streak} times in a row" if streak > 1 else "last run failed"
        yield finding("cron.failing", f"{lead}: {(job.last_error or job.last_status or '').splitlines()[0]}")
    elif failures and (failures[0].finished_at or now) > (job.last_run_at or 0) - _BOOKED_WITHIN:
        error = (failures[0].error or "no reason given").splitlines()[0]
        claim = f"jobs.json says {job.last_status or 'it never ran'}"
        yield finding("cron.failing", f"last run failed, by the ledger: {error} ({claim})")
    if job.delivery_error or job.last_status == "delivery_failed":
        yield finding("cron.undelivered", f"ran, not delivered: {job.delivery_error or 'no reason given'}")
    if runs and runs[0].status in ("abandoned", "unknown"):
        yield finding("cron.abandoned", f"its run of {clock(runs[0].started_at, now)} never ended")
    if job.late_by and job.late_by > LATE_AFTER:
        yield finding("cron.late", f"last run started {how_long(job.late_by)} late")


def _model_findings(job: Job, scheduler: Scheduler) -> Iterator[Finding]:
    if not (scheduler.on_0_19 and scheduler.settings) or job.no_agent:
        return
    for kind, setting in (("model", scheduler.settings.model), ("provider", scheduler.settings.provider)):
        then, current = (job.snapshots[kind] or "").lower(), (setting or "").lower()
        comparable = {then, current} <= _PLAIN_PROVIDERS if kind == "provider" else "${" not in current
        if then and current and then != current and comparable and not job.pins[kind]:
            summary = f"will be refused: made for the {kind} {then}, and its profile now has {current}"
            yield finding("cron.model_changed", summary)


def _names(job: Job) -> dict[str, str]:
    """For the command in a remedy."""
    return {"profile": shlex.quote(job.profile), "id": shlex.quote(job.id)}


def _setup_findings(job: Job, scheduler: Scheduler, copy: Scheduler | None, now: float) -> Iterator[Finding]:
    names = _names(job)
    if job.workdir and not job.workdir_exists:
        yield finding("cron.workdir_gone", f"its workdir {tilde(job.workdir)} has vanished", **names)
    if job.workdir and job.workdir_closed:
        yield finding("file.unreadable", "its workdir cannot be entered", file=tilde(job.workdir))
    if not job.workdir and not job.no_agent:  # a script-only job always runs in its script's folder
        yield finding("cron.no_workdir", "no workdir: starts wherever its gateway did", **names)
    if job.script_fault and job.script != wrapper_name(job.id):  # our gate has a finding of its own
        yield finding("cron.script_missing", f"its script {job.script} {job.script_fault}")
    if job.monitor_fault:
        yield finding("cron.script_missing", f"its monitor script {job.monitor_script} {job.monitor_fault}")
    if job.no_agent and not job.script:
        yield finding("cron.script_missing", "it has neither an agent nor a script")
    if copy:
        code = "cron.copied" if copy.idle_because or scheduler.idle_because else "cron.fires_twice"
        yield finding(code, f"the same job is enabled in {copy.store.profile}", **names)
    if job.state == "paused":
        effect = "it still fires" if scheduler.on_0_19 else "only Hermes 0.19 would run it"
        yield finding("cron.paused_but_enabled", f"marked paused, but enabled: {effect}", **names)
    if job.restarts_gateway:
        yield finding("cron.restarts_gateway", "its script restarts a gateway")
    if not job.has_id:
        yield finding("cron.defect", "it has no id", file=quoted(scheduler.store.path))
    # Manual triggers and retries set a next run that is past, or not on the minute.
    at, expr = job.next_run_at, job.schedule and job.schedule.expr
    if at and expr and at > now and at % 60 == 0:
        zone = zone_named(scheduler.settings.zone if scheduler.settings else None)
        if misses_its_hour(expr, zone, at):
            fires = f"{datetime.fromtimestamp(at).astimezone(zone):%H:%M %Z}"
            yield finding("cron.wrong_hour", f"fires at {fires}, which is not in {expr}", **names)
