"""Checking a fix, then doing it and reading it back."""

import os
from typing import IO

from holdshort.actions.fixes.clones import move_clone
from holdshort.actions.fixes.gateways import start_gateway
from holdshort.actions.hermes_cli import edit_job
from holdshort.config.load import Config
from holdshort.errors import Refused
from holdshort.model.passes import PassRequest
from holdshort.model.requests import Fix
from holdshort.passes.run import run_pass
from holdshort.store.database import Store
from holdshort.text import tilde


def check_fix(fix: Fix, config: Config, store: Store) -> None:
    """Refuse, before anything is recorded as run, a fix that cannot work."""
    if fix.name in ("start", "restart"):
        report = run_pass(PassRequest(gateway=fix.subject, by_operator=True), config, store)
        if not report.ok:
            raise Refused(
                f"not {fix.name}ed: the gateway pass is {report.outcome}. {report.blocked[0].remedy}"
            )
    if fix.name == "workdir" and not os.path.isdir(os.path.expanduser(fix.value)):
        raise Refused(f"there is no folder {fix.value}")
    if fix.name == "workdir" and not fix.value.startswith(("/", "~")):
        raise Refused(f"{fix.value} must start with / or ~/")


def apply_fix(fix: Fix, store: Store, output: IO[bytes]) -> str:
    """What was read back afterwards."""
    if fix.name in ("fast-forward", "reset"):
        return move_clone(fix)
    if fix.name in ("start", "restart"):
        return start_gateway(fix, store, output)
    profile, _, job_id = fix.subject.partition("/")
    workdir = os.path.realpath(os.path.expanduser(fix.value))
    arguments: list[str] = ["edit", "--workdir", workdir] if fix.name == "workdir" else [fix.name]
    job = edit_job(profile, job_id, arguments, store, output)
    if not (job.workdir == workdir if fix.name == "workdir" else job.enabled == (fix.name == "resume")):
        raise Refused("Hermes did not change the job; its output is saved")
    return f"jobs.json says {'enabled' if job.enabled else 'paused'}, workdir {tilde(job.workdir or 'unset')}"
