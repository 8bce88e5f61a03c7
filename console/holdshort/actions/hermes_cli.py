"""Changing things through the Hermes CLI. Probes never run it; only actions do."""

import os
from pathlib import Path
from typing import IO

from holdshort.errors import Refused
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.survey.resolve import Where, found, resolve
from holdshort_probes.cron import Job
from holdshort_probes.launchers import find_hermes
from holdshort_probes.runner import run

# A gateway lives for weeks, and hands its environment to every agent: it gets none of the operator's session.
_KEPT_VARIABLES = ("HOME", "PATH", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "XDG_RUNTIME_DIR")


def edit_job(
    profile: str, job_id: str, arguments: list[str], store: Store, output: IO[bytes] | None = None
) -> Job:
    """Through the Hermes CLI, which exits 0 even when it fails: the job is returned as it is read back."""
    hermes = Hermes()
    key = found(resolve("job", job_id, Where(store, hermes, profile=profile)))
    argv = [hermes_program(hermes), "-p", profile, "cron", arguments[0], job_id, *arguments[1:]]
    env = clean_environment(hermes.listing.root)
    result = run(argv, cwd="/", env=env, stdout=output, stderr=output, deadline=60)
    if (job := Hermes().job(key)) is None:
        raise Refused("the job is gone from jobs.json")
    if result.code is None:
        raise Refused(f"hermes cron {arguments[0]}: {result.complaint}")
    return job


def hermes_program(hermes: Hermes) -> str:
    program = find_hermes(hermes.listing.root)
    if program is None:
        raise Refused("hermes is not on PATH")
    return program


def clean_environment(root: Path) -> dict[str, str]:
    kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    return kept | {"HERMES_HOME": str(root)}
