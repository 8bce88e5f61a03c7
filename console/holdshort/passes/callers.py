"""Whose pass this is."""

import os
from collections.abc import Mapping

from holdshort.model.passes import PassRequest
from holdshort.passes.context import Caller
from holdshort.survey.hermes import Hermes
from holdshort.variables import STATED_JOB, STATED_PROFILE
from holdshort_probes.cron import Job
from holdshort_probes.files import dig
from holdshort_probes.toolchain import login_path


def caller_of(request: PassRequest) -> Caller | None:
    """An operator's console is never the writer: the job that uses the pass stands in, if there is one."""
    if not request.by_operator:
        return Caller("the caller", ".", os.environ, os.getenv(STATED_JOB))
    hermes = Hermes()
    users = sorted(
        (job for job in hermes.jobs if request.name in job.passes), key=lambda job: not job.enabled
    )
    if not users:
        return None
    gateway = hermes.gateways.of(users[0].profile)
    basics = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    return job_as_caller(
        users[0], hermes, basics | (gateway.process.env if gateway and gateway.process else {})
    )


def job_as_caller(job: Job, hermes: Hermes, inherited: Mapping[str, str]) -> Caller:
    """With the environment that the job's own commands get."""
    settings = hermes.settings.get(job.profile)
    stated = {STATED_PROFILE: job.profile, "HERMES_HOME": str(hermes.listing.root)}
    env = {**inherited, **(settings.env if settings else {}), **stated}
    init_files = dig(settings.config, "terminal", "shell_init_files") if settings else None
    env["PATH"] = login_path(env, init_files if isinstance(init_files, list) else ())
    return Caller(f"job {job.key}", job.workdir, env, job.key)
