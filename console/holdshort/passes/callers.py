"""Whose pass this is."""

import os
from collections.abc import Mapping
from pathlib import Path

from holdshort.model.passes import PassRequest
from holdshort.passes.context import Caller
from holdshort.survey.hermes import Hermes
from holdshort.variables import GUARD_MARKER, STATED_JOB, STATED_PROFILE
from holdshort_probes.cron import Job
from holdshort_probes.files import dig
from holdshort_probes.hermes import profile_named_by
from holdshort_probes.toolchain import login_path


def caller_of(request: PassRequest) -> Caller | None:
    """An operator's console is never the writer."""
    return None if request.by_operator else Caller("the caller", ".", os.environ, current_job())


def job_as_caller(job: Job, hermes: Hermes, inherited: Mapping[str, str]) -> Caller:
    """With the environment that the job's own commands get."""
    settings, home = hermes.settings.get(job.profile), hermes.home_of(job.profile)
    stated = {STATED_PROFILE: job.profile, "HERMES_HOME": str(home.path if home else hermes.listing.root)}
    env = {**inherited, **(settings.env if settings else {}), **stated}
    init_files = dig(settings.config, "terminal", "shell_init_files") if settings else None
    env["PATH"] = login_path(env, init_files if isinstance(init_files, list) else ())
    return Caller(f"job {job.key}", job.workdir, env, job.key)


def profile_of(env: Mapping[str, str]) -> str | None:
    """A guard's word is copied when its profile is cloned, so Hermes's own for a named profile beats it."""
    home = env.get("HERMES_HOME", "").strip()
    named = profile_named_by(home) if home else None
    if env.get(GUARD_MARKER) and named not in (None, "default"):
        return named
    return env.get(STATED_PROFILE) or named


def current_job() -> str | None:
    """The key of the job that this process works for."""
    if stated := os.getenv(STATED_JOB):
        return stated
    in_cron = os.getenv("HERMES_CRON_SESSION") and os.getenv("HERMES_SESSION_ID", "cron_").startswith("cron_")
    return _job_run_by_an_ancestor() if in_cron else None


def _job_run_by_an_ancestor() -> str | None:
    """From the ledger, not from HERMES_SESSION_ID: jobs in one gateway see each other's variables."""
    from holdshort_probes.kernel import lineage
    from holdshort_probes.ledger import read_ledger

    ancestors, ours = {process.pid for process in lineage()}, []
    for store in Hermes().job_stores:
        runs = read_ledger(store.home).runs if store.jobs else {}
        for job in store.jobs:
            if any(run.running and run.pid in ancestors for run in runs.get(job.id, ())):
                ours.append(job)
    here = [job for job in ours if job.workdir and Path.cwd().is_relative_to(job.workdir)] or ours
    return here[0].key if len(here) == 1 else None
