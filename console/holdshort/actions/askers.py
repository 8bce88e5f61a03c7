"""Who is asking, and whether that is an agent."""

import os
from pathlib import Path

from holdshort.errors import Refused
from holdshort.model.requests import Asker
from holdshort.variables import GUARD_MARKER, STATED_JOB, STATED_PROFILE, STATED_REASON
from holdshort_probes.hermes import profile_named_by
from holdshort_probes.toolchain import user_name

AGENT_MARKERS = (GUARD_MARKER, "HERMES_CRON_SESSION", "HERMES_SESSION_ID", "HERMES_REAL_HOME")


def current_asker(reason: str | None = None) -> Asker:
    hermes_home = os.getenv("HERMES_HOME", "").strip()
    profile = os.getenv(STATED_PROFILE) or (profile_named_by(hermes_home) if hermes_home else None)
    job = os.getenv(STATED_JOB) or _running_job()
    profile = job.partition("/")[0] if job else profile
    return Asker(user_name(), os.uname().nodename, profile, job, reason or os.getenv(STATED_REASON))


def _running_job() -> str | None:
    """From the ledger, not from HERMES_SESSION_ID: jobs in one gateway see each other's variables."""
    if not os.getenv("HERMES_CRON_SESSION") or not os.getenv("HERMES_SESSION_ID", "cron_").startswith(
        "cron_"
    ):
        return None
    from holdshort.survey.hermes import Hermes
    from holdshort_probes.kernel import lineage
    from holdshort_probes.ledger import read_ledger

    hermes, ancestors = Hermes(), {process.pid for process in lineage()}
    ours = []
    for home, store in zip(hermes.homes, hermes.job_stores, strict=True):
        runs = read_ledger(home.path).runs if store.jobs else {}
        ours += [
            job
            for job in store.jobs
            if any(run.running and run.pid in ancestors for run in runs.get(job.id, ()))
        ]
    here = [job for job in ours if job.workdir and Path.cwd().is_relative_to(job.workdir)] or ours
    return here[0].key if len(here) == 1 else None


def operator_name() -> str:
    return f"{os.getenv('SUDO_USER') or user_name()}@{os.uname().nodename}"


def inside_agent() -> bool:
    """Ancestors count, so that `env -u` or `env -i` does not shake the markers off."""
    from holdshort_probes.kernel import lineage

    environments = (os.environ, *(process.env for process in lineage()[1:]))
    return any(env.get(marker) for env in environments for marker in AGENT_MARKERS)


def require_operator(*, read_only: bool) -> None:
    if read_only:
        raise Refused("refused: this is read-only mode")
    if inside_agent():
        raise Refused("refused: this runs inside an agent, and only an operator decides. Report it and stop.")
