"""A profile's Hermes jobs, parsed directly: Hermes's own loader saves the repairs that it makes."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from holdshort_probes.confidential import Confidential
from holdshort_probes.files import Problem, Unreadable, dig, modified, number, read_bytes, read_json, scalar
from holdshort_probes.locks import run_state
from holdshort_probes.times import epoch

JOBS_FILE = "cron/jobs.json"
TICKER_LIMIT = 200  # seconds without a heartbeat after which Hermes calls its ticker stalled

_RESTARTS_GATEWAY = re.compile(
    r"^[^#\n]*(hermes\b.*\bgateway (restart|stop)|systemctl\b.*\b(restart|stop) hermes)", re.MULTILINE
)
_RUNS_PASS = re.compile(r"\bholdshort pass (\w[\w-]*(?:\.[\w-]+)*)")


class Schedule(Struct, frozen=True):
    kind: str  # cron, interval or once
    expr: str | None
    minutes: int | None
    run_at: float | None


class Job(Confidential, frozen=True):
    profile: str
    id: str
    has_id: bool
    name: str
    prompt: str
    schedule: Schedule | None
    enabled: bool
    state: str | None
    next_run_at: float | None
    last_run_at: float | None
    last_status: str | None
    last_error: str | None
    delivery_error: str | None
    failure_streak: int | None  # kept by releases after 0.19
    late_by: int | None
    workdir: str | None
    workdir_exists: bool
    workdir_closed: bool  # to this account
    script: str | None
    script_fault: str | None
    interpreter: str | None  # runs its Python scripts in place of Hermes's own
    monitor_script: str | None  # with this or a page, it runs only when that has changed
    monitor_url: str | None
    monitor_changed_at: float | None
    monitor_fault: str | None
    no_agent: bool
    lasting: bool  # Hermes deletes the others once they have run their number of times
    restarts_gateway: bool
    passes: frozenset[str]  # those that its prompt or script runs
    pins: dict[str, str | None]
    snapshots: dict[str, str | None]  # the profile's model and provider when 0.19 made the job

    @property
    def key(self) -> str:
        return f"{self.profile}/{self.id}"


class JobStore(Struct, frozen=True):
    profile: str
    home: Path
    jobs: tuple[Job, ...] = ()
    problem: Problem | None = None
    defects: tuple[str, ...] = ()
    only_reader: int | None = None  # the one uid that the file's mode lets read it
    ticked_at: float | None = None
    ticker_pid: int | None = None  # recorded by releases after 0.19
    ticker_runs: bool = False
    tick_succeeded_at: float | None = None
    folder_changed_at: float | None = None
    before_update: tuple[Job, ...] = ()  # as in the newest snapshot that `hermes update` took
    updated_at: float | None = None

    @property
    def path(self) -> Path:
        return self.home / JOBS_FILE


def read_jobs(profile: str, home: Path) -> JobStore:
    path = home / JOBS_FILE
    try:
        jobs, defects = _parse(profile, home, path)
    except Unreadable as error:
        return JobStore(profile, home, problem=error.problem)
    before_update: tuple[Job, ...] = ()
    snapshot = None
    with suppress(Unreadable, OSError):
        if snapshot := max(home.glob("state-snapshots/*-pre-update"), default=None):
            before_update, _ = _parse(profile, home, snapshot / JOBS_FILE)
    ticked_at, ticker_pid = read_tick(home)
    return JobStore(
        profile,
        home,
        jobs,
        defects=defects,
        only_reader=_only_reader(path),
        ticked_at=ticked_at,
        ticker_pid=ticker_pid,
        ticker_runs=ticker_pid is not None and run_state(ticker_pid) == "running",
        tick_succeeded_at=read_tick(home, "ticker_last_success")[0],
        folder_changed_at=modified(home),
        before_update=before_update,
        updated_at=modified(snapshot) if snapshot else None,
    )


def read_tick(home: Path, file: str = "ticker_heartbeat") -> tuple[float | None, int | None]:
    """When, and by which pid."""
    with suppress(Unreadable, ValueError):
        at, _, pid = (read_bytes(home / "cron" / file) or b"").strip().partition(b" ")
        return float(at), number(pid)
    return None, None


def newest_output(home: Path, job_id: str) -> Path | None:
    with suppress(OSError, ValueError):
        if "/" not in job_id and job_id != "..":
            return max((home / "cron/output" / job_id).glob("*.md"), default=None)
    return None


def _parse(profile: str, home: Path, path: Path) -> tuple[tuple[Job, ...], tuple[str, ...]]:
    document = read_json(path, missing=[])
    records = document.get("jobs", []) if isinstance(document, dict) else document
    if isinstance(records, dict):  # later releases also take a map by id
        records = [{"id": key} | each if isinstance(each, dict) else each for key, each in records.items()]
    if not isinstance(records, list):
        raise Unreadable(path, "holds no list of jobs", malformed=True)
    jobs: dict[str, Job] = {}
    defects = []
    for position, record in enumerate(records, 1):
        if not isinstance(record, dict):
            defects.append(f"entry {position} is not a job")
            continue
        job_id = scalar(record.get("id")) or scalar(record.get("job_id"))
        if job_id in jobs:
            defects.append(f"id {job_id} is used twice")
        key = f"{job_id or ''}#{position}" if job_id is None or job_id in jobs else job_id
        jobs[key] = _job(profile, home, key, job_id is not None, record)
    return tuple(jobs.values()), tuple(defects)


def _job(profile: str, home: Path, job_id: str, has_id: bool, record: dict[str, Any]) -> Job:
    def text(key: str) -> str | None:
        return scalar(record.get(key))

    prompt, script, workdir = text("prompt") or "", text("script"), text("workdir")
    source, script_fault = _script(home, script) if script else ("", None)
    monitor = text("monitor_script")
    monitor_source, monitor_fault = _script(home, monitor) if monitor else ("", None)
    return Job(
        profile=profile,
        id=job_id,
        has_id=has_id,
        name=text("name") or " ".join(prompt.split()[:6]) or script or job_id,
        prompt=prompt,
        schedule=_schedule(record.get("schedule")),
        enabled=bool(record.get("enabled", True)),
        state=text("state"),
        next_run_at=epoch(record.get("next_run_at")),
        last_run_at=epoch(record.get("last_run_at")),
        last_status=text("last_status"),
        last_error=text("last_error"),
        delivery_error=text("last_delivery_error"),
        failure_streak=number(record.get("failure_streak")),
        late_by=number(dig(record, "last_dispatch", "lateness_seconds")),
        workdir=workdir,
        workdir_exists=bool(workdir and os.path.isdir(workdir)),
        workdir_closed=bool(workdir and os.path.isdir(workdir) and not os.access(workdir, os.X_OK)),
        script=script,
        script_fault=script_fault,
        interpreter=text("interpreter"),
        monitor_script=monitor,
        monitor_url=text("monitor_url"),
        monitor_changed_at=epoch(dig(record, "monitor_state", "last_changed_at")),
        monitor_fault=monitor_fault,
        lasting=dig(record, "schedule", "kind") != "once" and not dig(record, "repeat", "times"),
        no_agent=bool(record.get("no_agent")),
        restarts_gateway=bool(_RESTARTS_GATEWAY.search(f"{source}\n{monitor_source}")),
        passes=frozenset(_RUNS_PASS.findall(f"{prompt}\n{source}")),
        pins={key: text(key) for key in ("profile", "model", "provider")},
        snapshots={key: text(f"{key}_snapshot") for key in ("model", "provider")},
    )


def _schedule(record: Any) -> Schedule | None:
    kind, expr = scalar(dig(record, "kind")) or "", scalar(dig(record, "expr"))
    minutes, run_at = number(dig(record, "minutes")), epoch(dig(record, "run_at"))
    needed = {"cron": expr, "interval": minutes, "once": run_at}.get(kind)
    return None if needed is None else Schedule(kind, expr, minutes, run_at)


def _script(home: Path, name: str) -> tuple[str, str | None]:
    """Its text, and why Hermes would not run it."""
    try:
        scripts = os.path.realpath(home / "scripts")
        path = Path(os.path.realpath(os.path.join(scripts, os.path.expanduser(name))))
        if not path.is_relative_to(scripts):
            return "", "leads out of the scripts folder"
        source = read_bytes(path, tail=2**18)
    except Unreadable as error:
        return "", f"cannot be read ({error.problem.cause})"
    except ValueError:
        return "", "is not a file name"
    return ("", "is missing") if source is None else (source.decode(errors="replace"), None)


def _only_reader(path: Path) -> int | None:
    with suppress(OSError):
        status = path.stat()
        return None if status.st_mode & (stat.S_IRGRP | stat.S_IROTH) else status.st_uid
    return None
