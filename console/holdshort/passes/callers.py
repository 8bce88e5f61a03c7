"""Whose pass this is."""

import os

from holdshort.model.passes import PassRequest
from holdshort.passes.context import Caller
from holdshort.passes.identity import STATED_PROFILE

STATED_JOB = "HOLDSHORT_JOB"


def caller_of(request: PassRequest) -> Caller | None:
    """An operator's console is never the writer: the job that uses the pass stands in, if there is one."""
    if not request.by_operator:
        return Caller("the caller", ".", os.environ, os.getenv(STATED_JOB))
    from holdshort.survey.hermes import Hermes

    hermes = Hermes()
    users = sorted(
        (job for job in hermes.jobs if request.name in job.passes), key=lambda job: not job.enabled
    )
    if not users:
        return None
    job = users[0]
    gateway, settings = hermes.gateways.of(job.profile), hermes.settings.get(job.profile)
    basics = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    inherited = gateway.process.env if gateway and gateway.process else {}
    stated = {STATED_PROFILE: job.profile, "HERMES_HOME": str(hermes.listing.root)}
    env = {**basics, **inherited, **(settings.env if settings else {}), **stated}
    return Caller(f"job {job.key}", job.workdir, env, job.key)
