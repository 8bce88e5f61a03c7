"""Starting and restarting a gateway."""

import os
import signal
import time
from typing import IO

from holdshort.actions.hermes_cli import clean_environment, hermes_program
from holdshort.errors import Refused
from holdshort.model.requests import Fix
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort_probes.gateways import Gateway
from holdshort_probes.kernel import Process, read_process
from holdshort_probes.runner import detach, run

STOP_DEADLINE = 90
START_DEADLINE = 60


def start_gateway(fix: Fix, store: Store, output: IO[bytes]) -> str:
    """Never `hermes gateway stop`: on 0.19 it can end another profile's gateway."""
    hermes = Hermes()
    gateway = hermes.gateways.of(fix.subject)
    old = gateway.process if gateway else None
    if gateway is None or str(old.pid if old else "") != fix.expects:
        raise Refused("the gateway has changed since this fix was offered")
    env, started = clean_environment(hermes.listing.root), None
    units = sorted(gateway.units, key=lambda unit: (not (old and old.unit == unit.name), not unit.enabled))
    # A unit cannot stop a process that it did not start.
    by_unit = units and old and old.unit == units[0].name
    program = None if units else hermes_program(hermes)
    if old and not by_unit:
        _stop(old)
    if program:
        with store.file("gateways", f"{fix.subject}.log").open("wb") as log:
            started = detach(
                [program, "-p", fix.subject, "gateway", "run"], log=log, env=env, cwd=str(gateway.home)
            )
    else:
        argv = ["systemctl", *["--user"] * units[0].user, "--no-ask-password", "restart", "--", units[0].name]
        if not (
            result := run(argv, stdout=output, stderr=output, deadline=STOP_DEADLINE + START_DEADLINE)
        ).ok:
            raise Refused(f"systemctl restart {units[0].name}: {result.complaint}")
    give_up = time.monotonic() + START_DEADLINE
    while not (seen := _running(Hermes().gateways.of(fix.subject), fix.expects)):
        if started and started.returncode is not None:
            raise Refused(
                f"it exited {started.returncode}; see {store.file('gateways', f'{fix.subject}.log')}"
            )
        if time.monotonic() > give_up:
            raise Refused(f"no new process was listening after {START_DEADLINE} s")
        time.sleep(0.25)
    return seen


def _stop(process: Process) -> None:
    def alive() -> bool:
        now = read_process(process.pid)
        return bool(now and now.start_ticks == process.start_ticks and not now.zombie)

    if alive():
        os.kill(process.pid, signal.SIGCONT)  # a suspended process could not act on the next
        os.kill(process.pid, signal.SIGTERM)
    give_up = time.monotonic() + STOP_DEADLINE
    while alive():
        if time.monotonic() > give_up:
            raise Refused(f"pid {process.pid} did not stop within {STOP_DEADLINE} s; it was not killed")
        time.sleep(0.1)


def _running(gateway: Gateway | None, old_pid: str) -> str | None:
    if not (gateway and gateway.process) or str(gateway.process.pid) == old_pid:
        return None
    if gateway.api.enabled:
        return (
            f"pid {gateway.process.pid} listens on {gateway.api_listener}" if gateway.api_listener else None
        )
    ready = (gateway.claims.state_pid, gateway.claims.state) == (gateway.process.pid, "running")
    return f"pid {gateway.process.pid} runs, with no API" if ready else None
