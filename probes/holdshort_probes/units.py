"""The systemd units that start gateways, read from their files."""

import os
import pwd
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from holdshort_probes.files import Unreadable, read_text

SYSTEM_UNITS = Path("/etc/systemd/system")
LINGER = Path("/var/lib/systemd/linger")


class Unit(Struct, frozen=True):
    name: str
    home: Path
    user: bool  # run by the account's own service manager
    enabled: bool
    survives_logout: bool


def read_units(root: Path) -> list[Unit]:
    user_units = Path(os.getenv("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
    units = []
    for folder in (user_units, SYSTEM_UNITS):
        user = folder == user_units
        for file in sorted(folder.glob("*hermes*.service")):
            with suppress(Unreadable):
                if home := _home(read_text(file) or "", root, user):
                    enabled = any(folder.glob(f"*.wants/{file.name}"))
                    units.append(Unit(file.name, home, user, enabled, not user or _lingers()))
    return units


def _home(text: str, root: Path, user: bool) -> Path | None:
    command = re.search(r"^ExecStart=.*\bgateway\b.*", text, re.MULTILINE)
    stated = re.search(r'^Environment="?HERMES_HOME=([^"\n]+)', text, re.MULTILINE)
    if not command or not (stated or user):  # a system unit that names no home may be anyone's
        return None
    home = Path(stated[1].replace("%h", str(Path.home()))) if stated else root
    profile = re.search(r" (?:-p |--profile[ =])(\S+)", command[0])
    if profile and profile[1] != "default" and home.parent.name != "profiles":
        home = home / "profiles" / profile[1]
    return Path(os.path.realpath(home))


def _lingers() -> bool:
    with suppress(KeyError):
        return os.path.exists(LINGER / pwd.getpwuid(os.getuid()).pw_name)
    return False
