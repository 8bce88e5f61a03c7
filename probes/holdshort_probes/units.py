"""The systemd units that start gateways."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from holdshort_probes.systemd import runtime_folder
from holdshort_probes.toolchain import user_name
from holdshort_probes.unit_files import Service, UnitFiles

SYSTEM_UNITS = Path("/etc/systemd/system")
LINGER = Path("/var/lib/systemd/linger")

_RUNS_GATEWAY = re.compile(r"\bgateway\b(?! (?:start|stop|restart|status|install|uninstall)\b)")


class Unit(Struct, frozen=True):
    name: str
    home: Path
    user: bool  # run by the account's own service manager
    enabled: bool
    survives_logout: bool
    service: Service


def read_units(root: Path) -> list[Unit]:
    return [*_units(_user_files(), root, user=True), *_units(_system_files(), root, user=False)]


def lingers() -> bool:
    return os.path.exists(LINGER / user_name())


def _user_files() -> UnitFiles:
    home, runtime = Path.home(), runtime_folder()
    config = os.getenv("XDG_CONFIG_HOME") or f"{home}/.config"
    data = os.getenv("XDG_DATA_HOME") or f"{home}/.local/share"
    folders = [Path(base, "systemd/user") for base in (config, "/etc", runtime, data)]
    specifiers = {"h": str(home), "u": user_name(), "U": str(os.getuid()), "t": runtime, "E": config}
    return UnitFiles(folders, specifiers)


def _system_files() -> UnitFiles:
    """Its specifiers are root's, whatever `User=` says."""
    specifiers = {"h": "/root", "u": "root", "U": "0", "t": "/run", "E": "/etc", "S": "/var/lib"}
    return UnitFiles([SYSTEM_UNITS, Path("/run/systemd/system")], specifiers)


def _units(files: UnitFiles, root: Path, *, user: bool) -> Iterator[Unit]:
    for name in files.services():
        service = files.read(name)
        if service and (home := _home(name, service, root, user)):
            yield Unit(name, home, user, name in files.enabled, not user or lingers(), service)


def _home(name: str, service: Service, root: Path, user: bool) -> Path | None:
    command = " ".join(service.command)  # as text, since the real command may be inside `sh -c`
    if "hermes" not in f"{name} {command}" or not _RUNS_GATEWAY.search(command):
        return None
    inline = re.search(r"\bHERMES_HOME=(/\S+)", command)
    stated = inline[1] if inline else service.env.get("HERMES_HOME")
    if not (stated or user or (service.account or "root") in (user_name(), str(os.getuid()))):
        return None  # it runs another account's Hermes
    home = Path(stated) if stated else root
    if profile := re.search(r" (?:-p |--profile[ =])([\w-]+)", command):
        its_root = home.parent.parent if home.parent.name == "profiles" else home
        home = its_root if profile[1] == "default" else its_root / "profiles" / profile[1]
    return Path(os.path.realpath(home))
