"""How a profile's gateway would be started, and what would keep that from working."""

import glob
import os
from typing import NamedTuple

from holdshort.passes.context import Outcome
from holdshort.survey.hermes import Hermes
from holdshort.text import quoted, some
from holdshort_probes.files import dig
from holdshort_probes.gateways import BOT_TOKENS, Gateway
from holdshort_probes.kernel import Process, command_line
from holdshort_probes.launchers import find_hermes, has_one_gateway_for_all, why_it_cannot_run
from holdshort_probes.settings import truthy
from holdshort_probes.systemd import systemctl
from holdshort_probes.units import Unit


class Launch(NamedTuple):
    gateway: Gateway  # the profile's own, or default's where that one serves it
    unit: Unit | None
    unpark: bool
    flags: tuple[str, ...]


def plan_launch(own: Gateway, hermes: Hermes) -> Launch:
    host = None if own.process else _host_of(own, hermes)
    gateway = host or own
    process = gateway.process
    running_in = process and process.unit
    unit = min(gateway.units, key=lambda each: (each.name != running_in, not each.enabled), default=None)
    forced = process and "--force" in command_line(process.pid).split()
    return Launch(gateway, unit, bool(host) and own.claims.parked, ("--force",) if forced else ())


def check_launch(profile: str, launch: Launch, hermes: Hermes) -> Outcome:
    """All that can be known before anything is stopped."""
    gateway, unit, process = launch.gateway, launch.unit, launch.gateway.process
    if process and gateway.profile != profile:
        if not launch.unpark:
            return _blocked(f"default runs, and has not taken {profile} on", "Restart default.")
        return _hermes_fault(hermes) or Outcome(True, f"unparked, for default (pid {process.pid}) to serve")
    fault = _unit_fault(unit) if unit else _direct_fault(launch, hermes)
    if process and not (unit and unit.name == process.unit):
        fault = fault or _stop_fault(process, launch, hermes)
    how = f"through {unit.name}" if unit else f"hermes -p {gateway.profile} gateway run"
    return fault or Outcome(True, f"unparked, then {how}" if launch.unpark else how)


def _host_of(own: Gateway, hermes: Hermes) -> Gateway | None:
    """Default's gateway, if the installed Hermes would refuse this profile one of its own."""
    default, settings = hermes.gateways.of("default"), hermes.settings.get(own.profile)
    if default is None or default is own or settings is None:
        return None
    if truthy(dig(settings.config, "gateway", "standalone")) or (own.units and not own.claims.parked):
        return None
    root = hermes.listing.root
    recorded = (record.program for each in (own, default) for record in each.claims.records)
    in_units = (unit.service.command[0] for unit in default.units)
    programs = filter(None, (find_hermes(root), f"{root}/hermes-agent/hermes", *recorded, *in_units))
    return default if own.claims.parked or has_one_gateway_for_all(programs) else None


def _hermes_fault(hermes: Hermes) -> Outcome | None:
    program = find_hermes(hermes.listing.root)
    cause = why_it_cannot_run(program) if program else "hermes is not on PATH"
    return _blocked(cause, "Repair the Hermes install.") if cause else None


def _direct_fault(launch: Launch, hermes: Hermes) -> Outcome | None:
    if launch.gateway.process and not launch.flags and _host_of(launch.gateway, hermes):
        cause = "the installed Hermes gives a named profile no gateway of its own, so it would not come back"
        return _blocked(cause, "hermes gateway migrate --multiplex")
    return _hermes_fault(hermes)


def _unit_fault(unit: Unit) -> Outcome | None:
    manager = "systemctl --user" if unit.user else "sudo systemctl"
    result = systemctl(
        "show", "--property=LoadState,NeedDaemonReload,DropInPaths", "--", unit.name, user=unit.user
    )
    if not result.ok:
        remedy = "Use a login in which systemctl works, or run: loginctl enable-linger"
        return _blocked(f"systemd cannot be asked about {unit.name}: {result.complaint}", remedy)
    said = result.out.split()
    if "LoadState=loaded" not in said:
        return _blocked(f"systemd has not loaded {unit.name}", f"{manager} status {unit.name}")
    # A unit's first drop-in does not set NeedDaemonReload.
    if "NeedDaemonReload=yes" in said or any(f"/{name}" not in result.out for name in unit.service.drop_ins):
        return _blocked(f"{unit.name} changed since systemd read it", f"{manager} daemon-reload")
    missing = (f"{path} is missing" for path in unit.service.needs if _is_missing(path))
    program = unit.service.command[0]
    cause = why_it_cannot_run(program) if program.startswith("/") else None
    if cause := cause or next(missing, None):
        return _blocked(f"{unit.name} cannot start: {cause}", f"{manager} edit --full {unit.name}")
    return None


def _is_missing(pattern: str) -> bool:
    """The system's manager sees into folders that we cannot."""
    folder = os.path.dirname(pattern)
    closed = os.path.isdir(folder) and not os.access(folder, os.X_OK)
    return not closed and not glob.glob(pattern)


def _stop_fault(process: Process, launch: Launch, hermes: Hermes) -> Outcome | None:
    """For a process that we would stop ourselves, since no unit that we know started it."""
    gateway, unit = launch.gateway, launch.unit
    if process.uid != os.geteuid():
        return _blocked(f"pid {process.pid} is another account's", "Restart it from that account.")
    if process.unit and process.env.get("SYSTEMD_EXEC_PID") == str(process.pid):
        cause = f"it runs as {process.unit}, which is masked or was not recognised"
        return _blocked(cause, "Restart that unit with systemctl.")
    if unit and not unit.user and os.geteuid() != 0:
        remedy = f"End pid {process.pid}, then run: sudo systemctl start {unit.name}"
        return _blocked(f"starting {unit.name} takes root", remedy)
    kept = {*hermes.settings[gateway.profile].env, *(unit.service.env if unit else ())}
    if lost := [name for name in BOT_TOKENS if process.env.get(name) and name not in kept]:
        cause = f"a restart would lose {some(lost)}, which it has from the shell that started it"
        return _blocked(cause, f"Set it in {quoted(gateway.home / '.env')}.")
    return None


def _blocked(cause: str, remedy: str) -> Outcome:
    return Outcome(False, cause, remedy=remedy)
