"""What the kernel says: processes and the sockets that they own."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil
from msgspec import Struct

from holdshort_probes.confidential import Confidential


class Process(Confidential, frozen=True):
    pid: int
    name: str
    uid: int
    started_at: float
    start_ticks: int  # on Linux since boot: unlike the time, a clock correction does not move it
    state: str
    unit: str | None  # the systemd service that it runs in
    env: dict[str, str]

    @property
    def zombie(self) -> bool:
        return self.state == psutil.STATUS_ZOMBIE

    @property
    def frozen(self) -> bool:
        return self.state in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)


class Listener(Struct, frozen=True):
    host: str
    port: int
    pid: int | None  # None: another account's, so the owner is unknown and the port is not free

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def blocks(self, host: str, port: int) -> bool:
        everywhere = ("0.0.0.0", "::")
        host = "127.0.0.1" if host == "localhost" else host
        return port == self.port and (host == self.host or host in everywhere or self.host in everywhere)


class Sockets(Struct, frozen=True):
    listeners: tuple[Listener, ...]
    calling_out: frozenset[int]  # pids with an established connection that they opened


def read_process(pid: int) -> Process | None:
    try:
        process = psutil.Process(pid)
        about = process.as_dict(["name", "uids", "create_time", "status"])
        ticks = _start_ticks(process)
    except (psutil.Error, OSError, ValueError, OverflowError):
        return None
    uid, env = about["uids"].effective, _environment(process)
    return Process(pid, about["name"], uid, about["create_time"], ticks, about["status"], _unit(pid), env)


def read_sockets(pid: int | None = None) -> Sockets:
    """TCP sockets of the host, or of one process. Host-wide, a shared socket has only one of its owners."""
    table = psutil.net_connections("tcp") if pid is None else psutil.Process(pid).net_connections("tcp")
    listeners, established = set(), []
    for row in table:
        owner = getattr(row, "pid", pid)
        if row.laddr and row.status == psutil.CONN_LISTEN:
            listeners.add(Listener(row.laddr.ip, row.laddr.port, owner))
        elif row.laddr and owner and row.status == psutil.CONN_ESTABLISHED:
            established.append((owner, row.laddr.port))
    served = {listener.port for listener in listeners}
    calling_out = frozenset(owner for owner, port in established if port not in served)
    return Sockets(tuple(sorted(listeners, key=str)), calling_out)


def describe(pid: int | None) -> str:
    with suppress(psutil.Error):
        if pid:
            return f"pid {pid} ({psutil.Process(pid).name()})"
    return "a process that this account cannot inspect"


def command_line(pid: int) -> str:
    with suppress(psutil.Error):
        return " ".join(psutil.Process(pid).cmdline())
    return ""


def lineage() -> list[Process]:
    """This process, then its ancestors. Empty if they cannot be read."""
    with suppress(psutil.Error, OSError):
        ourselves = psutil.Process()
        return [process for each in (ourselves, *ourselves.parents()) if (process := read_process(each.pid))]
    return []


def any_process_named(*names: str) -> bool:
    return any(process.info["name"] in names for process in psutil.process_iter(["name"]))


def _start_ticks(process: psutil.Process) -> int:
    """As Hermes records it."""
    if sys.platform != "linux":
        return round(process.create_time() * 100)
    # The name in brackets may itself hold spaces and brackets.
    return int(Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b")")[2].split()[19])


def _environment(process: psutil.Process) -> dict[str, str]:
    """For a process that is exiting, or a kernel thread, the kernel answers "no such process" to this alone."""
    with suppress(psutil.Error, OSError):
        return process.environ()
    return {}


def _unit(pid: int) -> str | None:
    with suppress(OSError):
        name = Path(f"/proc/{pid}/cgroup").read_text().strip().rpartition("/")[2]
        return name if name.endswith(".service") else None
    return None
