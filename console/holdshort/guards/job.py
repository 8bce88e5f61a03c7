"""Putting a pass in front of a Hermes job, as its pre-run script."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from holdshort.actions.hermes_cli import edit_job
from holdshort.config.load import Config
from holdshort.errors import BadUsage, Refused
from holdshort.guards.job_gate import works_in
from holdshort.guards.launcher import plan_launcher
from holdshort.guards.push_rule import entry_command
from holdshort.guards.steps import Step, set_file
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.text import seconds, tilde
from holdshort_probes.cron import Job
from holdshort_probes.files import dig, number
from holdshort_probes.guards import Wrapper, read_wrapper, wrapper_name

HERMES_DEADLINE = 3600


def plan_install(
    job: Job, home: Path, name: str, hermes: Hermes, config: Config, store: Store
) -> Iterator[Step]:
    spec = config.pass_named(name)
    clone = config.expand(spec.clone)
    if not re.fullmatch(r"[\w.-]+", name):
        raise BadUsage(
            f'a pass that guards a job needs a name of letters, digits, ".", "-" and "_", not "{name}"'
        )
    if job.workdir and not works_in(job, clone):
        raise Refused(f"its workdir is {tilde(job.workdir)}, but pass {name} is about {tilde(clone)}")
    if job.no_agent and spec.params:
        raise Refused(f"pass {name} has params, and this job has no agent to choose them")
    ours, before = wrapper_name(job.id), read_wrapper(home, job.id)
    arguments = (str(hermes.listing.root), job.profile, job.id, name, clone)
    wrapper = Wrapper(
        pass_name=name,
        chained=job.script if job.script != ours else before.chained if before else None,
        pinned_workdir=not job.workdir or bool(before and before.pinned_workdir),
        command=(*entry_command(config.places, "gate"), *arguments),
    )
    deadline = _deadline(job, seconds(spec.timeout) * (2 if spec.fast_forward else 1), hermes)
    does = f"write the gate, which runs pass {name}" + (
        f", then runs {wrapper.chained}" if wrapper.chained else ""
    )
    yield from plan_launcher(config.places)
    yield from set_file(home / "scripts" / ours, _script(wrapper, home, deadline), does, 0o700)
    yield from _set_fields(job, home, store, script=ours, workdir=job.workdir or clone)


def plan_removal(job: Job, home: Path, store: Store) -> Iterator[Step]:
    ours, wrapper = wrapper_name(job.id), read_wrapper(home, job.id)
    if job.script == ours:
        workdir = None if wrapper and wrapper.pinned_workdir else job.workdir
        yield from _set_fields(job, home, store, script=wrapper.chained if wrapper else None, workdir=workdir)
    yield from set_file(home / "scripts" / ours, None, "remove the gate")


def _script(wrapper: Wrapper, home: Path, deadline: int) -> str:
    chained = str(home / "scripts" / os.path.expanduser(wrapper.chained)) if wrapper.chained else ""
    slots = {
        "NAME": wrapper.pass_name,
        "ABOUT": wrapper.mark,
        "DEADLINE": str(deadline),
        "GATE": shlex.join(wrapper.command),
        "CHAINED": shlex.quote(chained),
    }
    template = Path(__file__).with_name("wrapper.sh").read_text()
    return re.sub(r"@([A-Z]+)@", lambda slot: slots[slot[1]], template)


def _set_fields(job: Job, home: Path, store: Store, **wanted: str | None) -> Iterator[Step]:
    """Through Hermes, whose gateway also writes that file."""
    changes = {key: value for key, value in wanted.items() if getattr(job, key) != value}

    def apply() -> None:
        flags = [word for key, value in changes.items() for word in (f"--{key}", value or "")]
        after = edit_job(job.profile, job.id, ["edit", *flags], store)
        if any(getattr(after, key) != value for key, value in changes.items()):
            raise Refused(f"hermes cron edit {job.id} did not change the job")

    if changes:
        said = ", ".join(f"{key} = {tilde(value or 'unset')}" for key, value in changes.items())
        yield Step(str(home / "cron/jobs.json"), f"set {job.name}'s {said}", apply)


def _deadline(job: Job, measuring: float, hermes: Hermes) -> int:
    """Ours must end first: when Hermes times a script out, it starts the agent."""
    settings = hermes.settings[job.profile]
    stated = (
        settings.env.get("HERMES_CRON_SCRIPT_TIMEOUT"),
        dig(settings.config, "cron", "script_timeout_seconds"),
    )
    theirs = next(filter(None, map(number, stated)), HERMES_DEADLINE)
    return max(1, int(min(measuring + 20, theirs - 4)))
