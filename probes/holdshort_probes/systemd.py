"""Talking to systemd's managers."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from holdshort_probes.runner import Result, run

MOVE_DEADLINE = 1.0  # an agent may be waiting; a move takes some 20 ms

_START_UNIT = (
    "busctl --user call org.freedesktop.systemd1 /org/freedesktop/systemd1 "
    "org.freedesktop.systemd1.Manager StartTransientUnit ssa(sv)a(sa(sv))"
).split()


def runtime_folder() -> str:
    """Cron, `su` and system services leave the variable unset, though the account's manager runs."""
    return os.getenv("XDG_RUNTIME_DIR") or f"/run/user/{os.geteuid()}"


def systemctl(*arguments: str, user: bool, deadline: float = 10) -> Result:
    argv = ["systemctl", *(["--user"] if user else []), "--no-ask-password", *arguments]
    return run(argv, env=os.environ | {"XDG_RUNTIME_DIR": runtime_folder()}, deadline=deadline)


def can_leave_our_unit() -> bool:
    """When a unit ends, systemd kills all that was started in it, in whatever session."""
    if not os.path.exists(f"{runtime_folder()}/bus"):
        return False
    from holdshort_probes.units import lingers

    # A login's processes usually outlast it, while a manager that does not linger ends with it.
    in_login = re.search(r"/session-[^/]+\.scope$", _cgroups(os.getpid()), re.MULTILINE)
    return not in_login or lingers()


def move_to_own_scope(pid: int) -> None:
    """Unlike `systemd-run`, this leaves the process as it is, descriptors included, and running if it fails."""
    give_up = time.monotonic() + MOVE_DEADLINE
    scope = f"holdshort-{os.urandom(6).hex()}.scope"
    properties = f"2 PIDs au 1 {pid} CollectMode s inactive-or-failed".split()
    env = {"PATH": os.defpath, "XDG_RUNTIME_DIR": runtime_folder()}
    argv = [*_START_UNIT, scope, "fail", *properties, "0"]
    if run(argv, env=env, deadline=MOVE_DEADLINE, cancellable=False).ok:
        while scope not in _cgroups(pid) and time.monotonic() < give_up:  # the call only queues the move
            time.sleep(0.002)


def _cgroups(pid: int) -> str:
    with suppress(OSError):
        return Path(f"/proc/{pid}/cgroup").read_text()
    return ""
