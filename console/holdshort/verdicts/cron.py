"""Cron: each Hermes job's schedule against the scheduler that should run it."""

import hashlib
import os
import shlex
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile

from holdshort.model.panels import Finding, Link, Panel, Row
from holdshort.text import clock, count, iso, moment, quoted, span, tilde
from holdshort.verdicts.crontab import crontab_rows
from holdshort.verdicts.findings import evidence, finding, in_order, problem_row, worst_first
from holdshort.verdicts.guards import JobGuard, job_guard_findings
from holdshort.verdicts.schedules import in_words, misses_its_hour, timing
from holdshort_probes.cron import Job, JobStore
from holdshort_probes.crontab import Crontab
from holdshort_probes.files import Problem, dig
from holdshort_probes.gateways import Gateways
from holdshort_probes.ledger import Ledger, Run
from holdshort_probes.settings import Settings
from holdshort_probes.times import zone_named

COLUMNS = ("Job", "Next", "Guard", "Last", "Workdir", "Schedule")
FIELDS = (
    "name",
    "enabled",
    "next_run_at",
    "last_run_at",
    "workdir",
    "schedule",
    "running",
    "profile",
    "model",
    "guard",
    "prompt_digest",
    "lasting",
    "timing",
)
TICKER_LIMIT = 200  # as Hermes has it
OVERDUE_AFTER = 180
LATE_AFTER = 300
SNAPSHOT_MATTERS = 7 * 86400

_GOOD_STATUSES = (None, "ok", "delivery_failed", "delivery_queued")


@dataclass(frozen=True)
class Scheduler:
    """One profile's jobs, with what is known about running them."""

    store: JobStore
    ledger: Ledger
    settings: Settings | None
    idle_because: str | None  # None: something ticks this store
    guards: Mapping[str, JobGuard] = field(default_factory=dict)


def why_idle(store: JobStore, gateways: Gateways, settings: Settings | None, now: float) -> str | None:
    """Judged by the ticker's heartbeat, because the desktop app and multiplexers tick too."""
    if settings and dig(settings.config, "cron", "provider") not in (None, "", "builtin"):
        return None  # an outside scheduler writes no heartbeat; only an overdue job can show its failure
    gateway, ticked = gateways.of(store.profile), store.ticked_at
    fresh = ticked is not None and now - ticked < TICKER_LIMIT
    if gateway and gateway.process:
        if not fresh and now - gateway.process.started_at > TICKER_LIMIT:
            return f"its scheduler stalled; last tick {clock(ticked, now)}"
        if fresh and store.tick_succeeded_at and now - store.tick_succeeded_at > 2 * TICKER_LIMIT:
            return f"its ticks have failed since {clock(store.tick_succeeded_at, now)}"
        return None
    if host := gateways.multiplexer_of(store.profile):
        return None if fresh else f"{host.profile} serves this profile but does not tick it"
    # The heartbeat stays after a shutdown: it counts only if it is later than the dead gateway could have written.
    died = gateway.claims.last_trace_at if gateway else None
    return None if fresh and ticked and (died is None or ticked > died + 35) else "its gateway is down"


def judge_cron(
    schedulers: Sequence[Scheduler],
    gateways: Gateways,
    crontab: Crontab,
    clones: Mapping[str, str],
    problem: Problem | None,
    looked_in: str,
    now: float,
) -> Panel:
    """`clones` gives the clone that holds each workdir."""
    copies = defaultdict(list)
    for scheduler in schedulers:
        for job in scheduler.store.jobs:
            if job.enabled:
                for key in _sameness(job):
                    copies[key].append(scheduler)
    rows = crontab_rows(crontab, COLUMNS, FIELDS, now)
    for scheduler in schedulers:
        rows += _store_rows(scheduler, gateways, now)
        for job in scheduler.store.jobs:
            others = (each for key in _sameness(job) for each in copies.get(key, ()) if each is not scheduler)
            rows.append(_job_row(job, scheduler, next(others, None), clones.get(job.workdir or ""), now))
    if problem:
        rows.append(problem_row(problem.path, problem, COLUMNS, FIELDS))
    jobs = sum(len(scheduler.store.jobs) for scheduler in schedulers) + len(crontab.lines)
    unread = sum(
        bool(each) for each in (problem, crontab.problem, *(each.store.problem for each in schedulers))
    )
    headline = [count(jobs, "job")] if jobs or not unread else []
    headline += [f"{count(unread, 'source')} unread"] if unread else []
    places = f"{looked_in} or your crontab" if crontab.installed else f"{looked_in}; cron is not installed"
    empty = f"No jobs in {places}. Add one with hermes cron create."
    return Panel("cron", ", ".join(headline), COLUMNS, in_order(rows), empty, now)


def _sameness(job: Job) -> list[object]:
    """A copied file keeps its ids; a job made again by hand keeps the rest."""
    by_content = [(job.name, job.prompt, job.schedule, job.workdir)] if job.prompt and job.workdir else []
    return [job.id, *by_content] if job.has_id else []


def _store_rows(scheduler: Scheduler, gateways: Gateways, now: float) -> list[Row]:
    store, file = scheduler.store, quoted(scheduler.store.path)
    rows = [
        problem_row(f"{store.profile}/{os.path.basename(problem.path)}", problem, COLUMNS, FIELDS)
        for problem in (store.problem, scheduler.ledger.problem)
        if problem
    ]
    findings = [finding("cron.defect", defect, file=file) for defect in store.defects]
    gateway = gateways.multiplexer_of(store.profile) or gateways.of(store.profile)
    if gateway and gateway.process and store.only_reader is not None:
        uid = gateway.process.uid
        if uid not in (0, store.only_reader):
            summary = f"its gateway (uid {uid}) cannot read its jobs, which uid {store.only_reader} owns"
            findings.append(finding("cron.store_denied", summary, uid=uid, file=file))
    if store.updated_at and now - store.updated_at < SNAPSHOT_MATTERS:
        findings += (finding("cron.lost_in_update", loss, file=file) for loss in _losses(store))
    if findings:
        row_id = f"{store.profile}/jobs.json"
        cells = (row_id, *[""] * (len(COLUMNS) - 1))
        rows.append(
            Row(row_id, cells, worst_first(findings), "", dict.fromkeys(FIELDS), (("Read", str(store.path)),))
        )
    return rows


def _losses(store: JobStore) -> Iterator[str]:
    """Most of them at once: a user who removes a job or two is not an alarm."""
    current = {job.id: job for job in store.jobs}
    lasting = [job for job in store.before_update if job.lasting]
    gone = sum(job.id not in current for job in lasting)
    if gone > max(1, len(lasting) / 2):
        yield f"{gone} jobs gone since the pre-update snapshot"
    if emptied := sum(
        job.id in current and job.prompt != current[job.id].prompt == job.name for job in lasting
    ):
        yield f"{count(emptied, 'prompt')} replaced by the job's name since the pre-update snapshot"


def _job_row(job: Job, scheduler: Scheduler, copy: Scheduler | None, clone: str | None, now: float) -> Row:
    runs = scheduler.ledger.runs.get(job.id, [])
    running = next((run for run in runs if run.running), None)
    zone = scheduler.settings and scheduler.settings.zone
    words = in_words(job.schedule, zone if zone and zone_named(zone) else time.localtime(now).tm_zone)
    upcoming = job.next_run_at if job.enabled else None
    if running:
        next_cell = "running"
    elif upcoming is None:
        next_cell = "" if job.enabled else "done" if job.state == "completed" else "paused"
    else:  # a past time is never labelled as the next run
        next_cell = clock(upcoming, now) if upcoming > now else "overdue" if _overdue(job, now) else "due"
    last = f"{clock(job.last_run_at, now)} {job.last_status or ''}" if job.last_run_at else "never"
    values = (
        job.name,
        job.enabled,
        iso(job.next_run_at),
        iso(job.last_run_at),
        job.workdir,
        words,
        bool(running),
    )
    findings = [*_health_findings(job, scheduler, runs, now), *_setup_findings(job, scheduler, copy, now)]
    if guard := scheduler.guards.get(job.key):
        findings += job_guard_findings(job, guard, runs[0] if runs else None, now)
    prompt_digest = hashlib.sha256(job.prompt.encode(errors="replace")).hexdigest()[:12]
    tracked = (
        job.pins["profile"],
        job.pins["model"],
        guard and guard.label,
        prompt_digest,
        job.lasting,
        timing(job.schedule),
    )
    return Row(
        job.key,
        (
            f"{job.profile}/{job.name}",
            next_cell,
            guard.label if guard else "",
            last,
            tilde(job.workdir or "unset"),
            words,
        ),
        worst_first(findings if job.enabled else ()),
        words,
        dict(zip(FIELDS, (*values, *tracked), strict=True)),
        evidence(
            ("Id", job.key),
            ("Name", job.name),
            ("Schedule", f"{words}: {job.schedule.expr}" if job.schedule and job.schedule.expr else words),
            ("Next run", moment(upcoming) if job.enabled else "none: it is not enabled"),
            ("Running since", running and moment(running.started_at)),
            (
                "Last run",
                f"{moment(job.last_run_at)}, reported {job.last_status}" if job.last_run_at else "never",
            ),
            ("Last error", job.last_error),
            (
                "Scheduler",
                f"{scheduler.idle_because or 'ticking'}; heartbeat {moment(scheduler.store.ticked_at)}",
            ),
            ("Workdir", job.workdir or "unset"),
            ("Script", job.script),
            ("Guard", guard.describe(now) if guard else "none"),
            *((f"{pin.capitalize()} pin", value or "unset") for pin, value in job.pins.items()),
            ("Read", scheduler.store.path),
        ),
        (
            Link("gateways", job.profile),
            Link("profiles", job.profile),
            *([Link("clones", clone)] if clone else []),
        ),
    )


def _overdue(job: Job, now: float) -> bool:
    return job.next_run_at is not None and now - job.next_run_at > OVERDUE_AFTER


def _health_findings(job: Job, scheduler: Scheduler, runs: Sequence[Run], now: float) -> Iterator[Finding]:
    names = {"profile": shlex.quote(job.profile), "id": shlex.quote(job.id)}
    if job.next_run_at and _overdue(job, now) and not any(run.running for run in runs):
        cause = scheduler.idle_because or "its scheduler has not started it"
        yield finding("cron.overdue", f"{span(now - job.next_run_at)} overdue: {cause}", **names)
    elif scheduler.idle_because:
        yield finding("cron.not_ticked", f"nothing ticks it: {scheduler.idle_because}", **names)
    if job.schedule is None or job.state == "error":
        yield finding("cron.no_next_run", "no next run: its schedule cannot be read", **names)
    if job.last_status not in _GOOD_STATUSES:
        ended = (run for run in runs if not run.running)
        streak = job.failure_streak or len(list(takewhile(lambda run: run.status == "failed", ended)))
        lead = f"failed {streak} times in a row" if streak > 1 else "last run failed"
        yield finding("cron.failing", f"{lead}: {(job.last_error or job.last_status or '').splitlines()[0]}")
    if job.delivery_error or job.last_status == "delivery_failed":
        yield finding("cron.undelivered", f"ran, not delivered: {job.delivery_error or 'no reason given'}")
    if runs and runs[0].status in ("abandoned", "unknown"):
        yield finding("cron.abandoned", f"its run of {clock(runs[0].started_at, now)} never ended")
    if job.late_by and job.late_by > LATE_AFTER:
        yield finding("cron.late", f"last run started {span(job.late_by)} late")


def _setup_findings(job: Job, scheduler: Scheduler, copy: Scheduler | None, now: float) -> Iterator[Finding]:
    names = {"profile": shlex.quote(job.profile), "id": shlex.quote(job.id)}
    if job.workdir and not job.workdir_exists:
        yield finding("cron.workdir_gone", f"its workdir {tilde(job.workdir)} has vanished", **names)
    if not job.workdir and not job.no_agent:  # a script-only job always runs in its script's folder
        yield finding("cron.no_workdir", "no workdir: starts wherever its gateway did", **names)
    if job.script_fault or (job.no_agent and not job.script):
        yield finding(
            "cron.script_missing", f"its script {job.script or ''} {job.script_fault or 'is not set'}"
        )
    if copy:
        code = "cron.copied" if copy.idle_because or scheduler.idle_because else "cron.fires_twice"
        yield finding(code, f"the same job is enabled in {copy.store.profile}", **names)
    if job.state == "paused":
        yield finding("cron.paused_but_enabled", "marked paused, but enabled: it still fires", **names)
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
