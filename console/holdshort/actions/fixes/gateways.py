"""Starting and restarting a gateway."""

import os
import signal
import time
from collections.abc import Callable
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
    if gateway.units:
        _restart_unit(gateway, output)
        return _read_back(fix, lambda: None)
    argv = [hermes_program(hermes), "-p", fix.subject, "gateway", "run"]  # found before anything is stopped
    if old:
        _stop(old)
    with (log := store.file("gateways", f"{fix.subject}.log")).open("wb") as file:
        new = detach(argv, log=file, env=clean_environment(hermes.listing.root), cwd=str(gateway.home))
    return _read_back(
        fix, lambda: None if new.returncode is None else f"it exited {new.returncode}; see {log}"
    )


def _restart_unit(gateway: Gateway, output: IO[bytes]) -> None:
    running_in = gateway.process and gateway.process.unit
    unit = min(gateway.units, key=lambda each: (each.name != running_in, not each.enabled))
    if gateway.process and unit.name != running_in:  # a unit cannot stop a process that it did not start
        _stop(gateway.process)
    argv = ["systemctl", *(["--user"] if unit.user else []), "--no-ask-password", "restart", "--", unit.name]
    result = run(argv, stdout=output, stderr=output, deadline=STOP_DEADLINE + START_DEADLINE)
    if not result.ok:
        raise Refused(f"systemctl restart {unit.name}: {result.complaint}")


def _read_back(fix: Fix, ended: Callable[[], str | None]) -> str:
    give_up = time.monotonic() + START_DEADLINE
    while not (seen := _running(Hermes().gateways.of(fix.subject), fix.expects)):
        if how := ended():
            raise Refused(how)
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
        listener = gateway.api_listener
        return f"pid {gateway.process.pid} listens on {listener}" if listener else None
    ready = (gateway.claims.state_pid, gateway.claims.state) == (gateway.process.pid, "running")
    return f"pid {gateway.process.pid} runs, with no API" if ready else None
