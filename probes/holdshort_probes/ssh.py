"""Sharing ssh connections between git calls. A login costs about eleven round trips; a channel on one, three."""

import hashlib
import os
import re
import shlex
import stat
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress

from holdshort_probes.git import GitError, git_environment
from holdshort_probes.runner import run
from holdshort_probes.urls import server, ssh_destination, uses_ssh

# A stock sshd allows 10 channels on a connection, and starts to refuse at 10 logins in progress.
MASTERS, CHANNELS, LOGINS = 4, 8, 8
LINGER = 60

_MASTER_OPTIONS = (
    "ControlMaster=yes",
    f"ControlPersist={LINGER}",
    "ClearAllForwardings=yes",
    "ServerAliveInterval=5",
)


class Connections:
    """For one sweep or one pass. The masters themselves outlive it by a minute, for the next."""

    def __init__(self, *, share: bool) -> None:
        self._share = share
        self._lock = threading.Condition()
        self._turns: dict[object, threading.Lock] = defaultdict(threading.Lock)
        self._logins: dict[str, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(LOGINS))
        self._sockets: dict[object, str | None] = {}
        self._channels: Counter[str] = Counter()
        self._refusals: dict[str, str] = {}
        self._started: dict[str, list[str]] = {}

    @contextmanager
    def reach(
        self, url: str, clone: str, own_command: str | None, deadline: float
    ) -> Iterator[Mapping[str, str] | None]:
        """The environment for one git call to this address. `own_command` is the clone's core.sshCommand."""
        destination = ssh_destination(url)
        command = os.getenv("GIT_SSH_COMMAND") or own_command or shlex.quote(os.getenv("GIT_SSH") or "ssh")
        base = self._socket_for(command, destination, clone) if destination and self._share else None
        if base is None or destination is None:
            with self._logins[server(url)] if uses_ssh(url) else nullcontext():
                yield None
            return
        with self._channel(base) as path:
            control = ["sh", "-c", f'{command} "$@"', "ssh", "-o", f"ControlPath={path}"]
            self._open(base, path, control, destination, clone, server(url), deadline)
            yield os.environ | {
                "GIT_SSH_COMMAND": f"{command} -o ControlMaster=no -o ControlPath={shlex.quote(path)}"
            }

    def forget(self) -> None:
        """Read ssh's settings again, and try again where a login failed."""
        self._sockets, self._refusals = {}, {}

    def close(self) -> None:
        """End the masters that we started, as soon as nobody else has a channel on them."""
        for control in self._started.values():
            run(control, deadline=1, cancellable=False)

    def _socket_for(self, command: str, destination: list[str], clone: str) -> str | None:
        key = (command, *destination, clone if command != "ssh" else "")
        with self._turns[key]:
            if key not in self._sockets:
                self._sockets[key] = _socket_name(command, destination, clone)
            return self._sockets.get(key)

    @contextmanager
    def _channel(self, base: str) -> Iterator[str]:
        def free() -> str:
            return next(
                (f"{base}{slot}" for slot in range(MASTERS) if self._channels[f"{base}{slot}"] < CHANNELS), ""
            )

        with self._lock:
            path = self._lock.wait_for(free)
            self._channels[path] += 1
        try:
            yield path
        finally:
            with self._lock:
                self._channels[path] -= 1
                self._lock.notify_all()

    def _open(
        self,
        base: str,
        path: str,
        control: list[str],
        destination: list[str],
        clone: str,
        host: str,
        deadline: float,
    ) -> None:
        with self._turns[path]:
            if _answers(path):
                return
            if (
                base not in self._refusals
            ):  # one failed login answers for every clone that would make the same one
                options = [word for option in _MASTER_OPTIONS for word in ("-o", option)]
                with self._logins[host]:
                    result = run(
                        [*control, *options, "-fN", *destination],
                        cwd=clone,
                        env=git_environment(),
                        deadline=deadline,
                    )
                if result.ok:
                    self._started[path] = [*control, "-O", "stop", *destination]
                    return
                self._refusals[base] = result.complaint
            raise GitError(self._refusals.get(base, "the login failed"))


def _socket_name(command: str, destination: list[str], clone: str) -> str | None:
    """Named for everything that decides who we log in as. None where sharing is not ours to arrange."""
    if not re.match(r"""['"]?(\S*/)?ssh['"]?( |$)""", command) or re.search(r"[;&|<>#`\n]", command):
        return None  # a wrapper or a script, which may not pass our options on
    effective = run(
        ["sh", "-c", f'{command} "$@"', "ssh", "-G", *destination],
        cwd=clone,
        env=git_environment(),
        deadline=5,
    )
    theirs = re.search(r"^controlpath (?!none$)", effective.out, re.M) or re.search(
        r"(?i)control(master|path)| -S", command
    )
    if not effective.ok or theirs or (folder := _private_folder()) is None:
        return None
    relative = re.search(r"^(identityfile|certificatefile|identityagent) (?![/~]|none$)", effective.out, re.M)
    identity = (
        effective.out,
        command,
        clone if relative else "",
        *(os.getenv(name, "") for name in ("SSH_AUTH_SOCK", "HOME")),
    )
    return f"{folder}/{hashlib.sha256(os.fsencode(chr(0).join(identity))).hexdigest()[:20]}"


def _private_folder() -> str | None:
    folder = f"{os.getenv('XDG_RUNTIME_DIR') or '/tmp'}/holdshort-ssh-{os.getuid()}"
    with suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        status = os.lstat(folder)
        # A socket's path is short, and ssh reads some characters in it as its own.
        usable = len(folder) < 65 and re.fullmatch(r"[\w/.-]+", folder, re.ASCII)
        if (
            usable
            and stat.S_ISDIR(status.st_mode)
            and status.st_uid == os.getuid()
            and not status.st_mode & 0o077
        ):
            return folder
    return None


def _answers(path: str) -> bool:
    import socket

    with socket.socket(socket.AF_UNIX) as probe:
        try:
            probe.connect(path)
        except ConnectionRefusedError:  # left by a master that was killed; ssh would not replace it
            with suppress(OSError):
                os.unlink(path)
            return False
        except OSError:
            return False
    return True
