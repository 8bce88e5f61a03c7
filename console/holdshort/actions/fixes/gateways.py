"""Starting and restarting a gateway."""

import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

from holdshort.actions.hermes_cli import clean_environment, hermes_program
from holdshort.errors import Refused
from holdshort.model.requests import Fix
from holdshort.passes.launch import Launch, check_launch, plan_launch
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort_probes.gateways import Gateway, Gateways
from holdshort_probes.kernel import Process, read_process
from holdshort_probes.runner import bounded_log, detach, run
from holdshort_probes.systemd import systemctl
from holdshort_probes.units import Unit

STOP_DEADLINE = 90
START_DEADLINE = 60
SERVING_STATES = ("running", "degraded")  # a platform that is down is its row's to report

HowItEnded = Callable[[], str | None]


def start_gateway(fix: Fix, store: Store, output: IO[bytes]) -> str:
    """Never `hermes gateway stop`: on 0.19 it can end another profile's gateway."""
    hermes = Hermes()
    own = hermes.gateways.of(fix.subject)
    if own is None or str(own.process.pid if own.process else "") != fix.expects:
        raise Refused("the gateway has changed since this fix was offered")
    launch = plan_launch(own, hermes)
    if not (check := check_launch(fix.subject, launch, hermes)).ok:
        raise Refused(f"nothing was stopped: {check.value}")
    if launch.unpark:
        _unpark(own, hermes, output)
    if launch.gateway.process and launch.gateway is not own:
        return _read_back(fix, lambda: None)
    if launch.unit:
        return _read_back(fix, _restart_unit(launch.unit, own.process))
    log = store.file("gateways", f"{launch.gateway.profile}.log")
    return _read_back(fix, _run_directly(launch, hermes, log))


def _unpark(gateway: Gateway, hermes: Hermes, output: IO[bytes]) -> None:
    """With no gateway up to serve it, Hermes unparks the profile and then exits 78."""
    argv = [hermes_program(hermes), "-p", gateway.profile, "gateway", "start"]
    env = clean_environment(hermes.listing.root)
    run(argv, cwd="/", env=env, stdout=output, stderr=output, deadline=START_DEADLINE)
    if os.path.lexists(gateway.home / "gateway.parked"):
        raise Refused("Hermes did not unpark it; its output is saved")


def _restart_unit(unit: Unit, old: Process | None) -> HowItEnded:
    if old and unit.name != old.unit:  # a unit cannot stop a process that it did not start
        _stop(old)
    result = systemctl("restart", "--", unit.name, user=unit.user, deadline=STOP_DEADLINE + START_DEADLINE)
    if not result.ok:
        raise Refused(f"systemctl restart {unit.name}: {result.complaint}")

    def ended() -> str | None:
        failed = systemctl("is-failed", "--", unit.name, user=unit.user).ok
        return f"{unit.name} failed; see its journal" if failed else None

    return ended


def _run_directly(launch: Launch, hermes: Hermes, log: Path) -> HowItEnded:
    gateway = launch.gateway
    argv = [hermes_program(hermes), "-p", gateway.profile, "gateway", "run", *launch.flags]
    log.unlink(missing_ok=True)
    with bounded_log(log) as file:  # before anything is stopped, since this too can fail
        if gateway.process:
            _stop(gateway.process)
        new = detach(argv, log=file, env=clean_environment(hermes.listing.root), cwd=str(gateway.home))
    return lambda: None if new.returncode is None else f"it exited {new.returncode}; see {log}"


def _read_back(fix: Fix, ended: HowItEnded) -> str:
    give_up = time.monotonic() + START_DEADLINE
    while not (seen := _running(Hermes().gateways, fix)):
        if how := ended():
            raise Refused(how)
        if time.monotonic() > give_up:
            raise Refused(f"it was not running after {START_DEADLINE} s")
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


def _running(seen: Gateways, fix: Fix) -> str | None:
    gateway = seen.multiplexer_of(fix.subject) or seen.of(fix.subject)
    if not (gateway and gateway.process) or str(gateway.process.pid) == fix.expects:
        return None
    pid, claims, listener = gateway.process.pid, gateway.claims, gateway.api_listener
    # The heartbeat too: a new gateway first writes its pid beside the "running" that the old one left.
    is_up = claims.state in SERVING_STATES and claims.state_pid == pid and claims.heartbeat_pid == pid
    if not is_up or (gateway.api.enabled and not listener):
        return None
    state = f"pid {pid} listens on {listener}" if listener else f"pid {pid} runs, with no API"
    others = [name for name in claims.served if gateway.multiplexes and name != gateway.profile]
    return f"{state}; it serves {', '.join(others)}" if others else state
