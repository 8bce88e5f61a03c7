"""Putting a pass in front of a Hermes job, as its pre-run script."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from holdshort.actions.hermes_cli import edit_job
from holdshort.config.load import Config
from holdshort.config.schema import Pass
from holdshort.errors import BadUsage, Refused
from holdshort.guards.job_gate import HELD
from holdshort.guards.launcher import plan_launcher
from holdshort.guards.push_rule import entry_command
from holdshort.guards.steps import Step, set_file
from holdshort.store.database import Store
from holdshort.survey.guards import works_in
from holdshort.survey.hermes import Hermes
from holdshort.text import seconds, tilde
from holdshort_probes.cron import Job
from holdshort_probes.files import dig, number
from holdshort_probes.guards import FORMAT, Wrapper, monitor_name, read_wrapper, wrapper_name

HERMES_DEADLINE = 3600
# With the limits that Hermes sets on a monitored address.
_FETCH = "import sys, urllib.request as web; sys.stdout.buffer.write(web.urlopen(sys.argv[1], timeout=30).read(2**18))"


def plan_install(
    job: Job, home: Path, name: str, hermes: Hermes, config: Config, store: Store
) -> Iterator[Step]:
    spec = config.pass_named(name)
    clone = config.expand(spec.clone)
    _refuse_what_cannot_work(job, name, spec, clone)
    ours, before = wrapper_name(job.id), read_wrapper(home, job.id)
    monitor_script, monitor_url = _own_monitor(job, before)
    arguments = (str(hermes.listing.root), job.profile, job.id, name, clone)
    wrapper = Wrapper(
        pass_name=name,
        chained=job.script if job.script != ours else before.chained if before else None,
        pinned_workdir=not job.workdir or bool(before and before.pinned_workdir),
        command=(*entry_command(config.places, "gate"), *arguments),
        monitor_script=monitor_script,
        monitor_url=monitor_url,
        format=FORMAT,
    )
    deadline = _deadline(job, seconds(spec.timeout) * (2 if spec.fast_forward else 1), hermes)
    does = f"write the gate, which runs pass {name}" + (
        f", then runs {wrapper.chained}" if wrapper.chained else ""
    )
    gate, monitor = home / "scripts" / ours, home / "scripts" / monitor_name(job.id)
    fields = {"script": ours, "workdir": job.workdir or clone}
    yield from plan_launcher(config.places)
    yield from set_file(gate, _script(wrapper, job, home, deadline), does, 0o700)
    if monitor_script or monitor_url:
        text = f'#!/bin/bash\nexec bash "${{0%/*}}/{ours}" --monitor\n'
        yield from set_file(monitor, text, "hold its monitor's changes back until the pass is clear", 0o700)
        fields |= {"monitor_script": monitor.name, "monitor_url": ""}
    yield from _set_fields(job, home, store, fields)


def plan_removal(job: Job, home: Path, store: Store) -> Iterator[Step]:
    ours, wrapper = wrapper_name(job.id), read_wrapper(home, job.id)
    fields: dict[str, str | None] = {}
    if job.script == ours:
        fields["script"] = wrapper.chained if wrapper else None
        fields["workdir"] = None if wrapper and wrapper.pinned_workdir else job.workdir
    fields["monitor_script"], fields["monitor_url"] = _own_monitor(job, wrapper)
    yield from _set_fields(job, home, store, fields)
    yield from plan_deletion(home, job.id)


def plan_deletion(home: Path, job_id: str) -> Iterator[Step]:
    yield from set_file(home / "scripts" / monitor_name(job_id), None, "")
    yield from set_file(home / "scripts" / wrapper_name(job_id), None, "remove the gate")


def _refuse_what_cannot_work(job: Job, name: str, spec: Pass, clone: str) -> None:
    if not re.fullmatch(r"[\w.-]+", name):
        raise BadUsage(
            f'a pass that guards a job needs a name of letters, digits, ".", "-" and "_", not "{name}"'
        )
    if job.workdir and not works_in(job, clone):
        raise Refused(f"its workdir is {tilde(job.workdir)}, but pass {name} is about {tilde(clone)}")
    if job.no_agent and spec.params:
        raise Refused(f"pass {name} has params, and this job has no agent to choose them")
    if missing := [program for program in ("bash", "timeout") if not shutil.which(program)]:
        raise Refused(f"a gate needs {missing[0]} on PATH, and without it would skip every run")


def _own_monitor(job: Job, wrapper: Wrapper | None) -> tuple[str | None, str | None]:
    """The script and the address that the job has without us."""
    if job.monitor_script != monitor_name(job.id):
        return job.monitor_script, job.monitor_url
    if wrapper is None:
        cure = f"hermes -p {job.profile} cron edit {job.id} --monitor-script NAME"
        raise Refused(f"its gate has gone, and with it the name of its monitor; first run {cure}")
    return wrapper.monitor_script, wrapper.monitor_url


def _script(wrapper: Wrapper, job: Job, home: Path, deadline: int) -> str:
    def own(name: str | None) -> str:
        return shlex.quote(str(home / "scripts" / os.path.expanduser(name)) if name else "")

    fetch = shlex.join([sys.executable, "-Ic", _FETCH, wrapper.monitor_url or ""])
    slots = {
        "NAME": wrapper.pass_name,
        "ABOUT": wrapper.mark,
        "DEADLINE": str(deadline),
        "GATE": shlex.join(wrapper.command),
        "CHAINED": own(wrapper.chained),
        "MONITOR": fetch if wrapper.monitor_url else f"run_own {own(wrapper.monitor_script)}",
        "LAST_OUTPUT": shlex.quote(str(home / "cron/output" / job.id / "monitor_last_output.txt")),
        "HELD": str(HELD),
    }
    template = Path(__file__).with_name("wrapper.sh").read_text()
    return re.sub(r"@([A-Z_]+)@", lambda slot: slots[slot[1]], template)


def _set_fields(job: Job, home: Path, store: Store, wanted: Mapping[str, str | None]) -> Iterator[Step]:
    """Through Hermes, whose gateway also writes that file."""
    changes = {key: value or None for key, value in wanted.items() if getattr(job, key) != (value or None)}

    def apply() -> None:
        flags = [
            word for key, value in changes.items() for word in (f"--{key.replace('_', '-')}", value or "")
        ]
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
