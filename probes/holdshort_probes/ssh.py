"""Sharing ssh connections between git calls. A login costs about eleven round trips; a channel on one, three."""

import os
import shlex
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress

from holdshort_probes.files import modified
from holdshort_probes.git import GitError
from holdshort_probes.ssh_sockets import Login, master_answers, socket_name
from holdshort_probes.urls import server, ssh_destination, uses_ssh

# A stock sshd allows 10 channels on a connection, and starts to refuse at 10 logins in progress.
MASTERS, CHANNELS, LOGINS = 4, 8, 8
LINGER = 60
OLDEST = 60  # a connection stays logged in after its key is revoked, so none is used for longer

_AS_MASTER = (
    *("-o", "ControlMaster=yes", "-o", f"ControlPersist={LINGER}"),
    *("-o", "ClearAllForwardings=yes", "-o", "ServerAliveInterval=5", "-fN"),
)


class Connections:
    """For one sweep or one pass. The masters themselves outlive it by a minute, for the next."""

    def __init__(self, *, share: bool) -> None:
        self.share = share
        self._lock = threading.Condition()
        self._turns: dict[object, threading.Lock] = defaultdict(threading.Lock)
        self._logins: dict[str, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(LOGINS))
        self._sockets: dict[object, str | None] = {}
        self._channels: Counter[str] = Counter()
        self._refusals: dict[str, str] = {}
        self._started: dict[str, Login] = {}

    @contextmanager
    def reach(
        self, url: str, clone: str, own_command: str | None, deadline: float
    ) -> Iterator[Mapping[str, str] | None]:
        """The environment for one git call to this address. `own_command` is the clone's core.sshCommand."""
        destination = ssh_destination(url)
        command = os.getenv("GIT_SSH_COMMAND") or own_command or shlex.quote(os.getenv("GIT_SSH") or "ssh")
        login = Login(command, tuple(destination or ()), clone)
        base = self._socket_for(login) if destination and self.share else None
        if base is None:
            with self._logins[server(url)] if uses_ssh(url) else nullcontext():
                yield None
            return
        with self._channel(base) as path:
            self._open(base, path, login, server(url), deadline)
            riding = f"{command} -o ControlMaster=no -o ControlPath={shlex.quote(path)}"
            yield os.environ | {"GIT_SSH_COMMAND": riding}

    def forget(self) -> None:
        """Read ssh's settings again, and try again where a login failed."""
        self._sockets, self._refusals = {}, {}

    def close(self) -> None:
        """End the masters that we started, as soon as nobody else has a channel on them."""
        for path, login in self._started.copy().items():
            anywhere = login._replace(clone="/")  # its clone may have gone since
            anywhere.run("-o", f"ControlPath={path}", "-O", "stop", deadline=1, cancellable=False)

    def _socket_for(self, login: Login) -> str | None:
        key = (
            login._replace(clone="") if login.command == "ssh" else login
        )  # another may name files in the clone
        with self._turns[key]:
            sockets = self._sockets  # `forget` may replace it meanwhile
            if key not in sockets:
                sockets[key] = socket_name(login)
            return sockets[key]

    @contextmanager
    def _channel(self, base: str) -> Iterator[str]:
        def free() -> str:
            paths = (f"{base}{slot}" for slot in range(MASTERS))
            return next((path for path in paths if self._channels[path] < CHANNELS), "")

        with self._lock:
            path = self._lock.wait_for(free)
            self._channels[path] += 1
        try:
            yield path
        finally:
            with self._lock:
                self._channels[path] -= 1
                self._lock.notify_all()

    def _open(self, base: str, path: str, login: Login, host: str, deadline: float) -> None:
        with self._turns[path]:
            if master_answers(path):
                if abs(time.time() - (modified(path) or 0)) < OLDEST:
                    return
                login.run("-o", f"ControlPath={path}", "-O", "stop", deadline=deadline)  # its channels finish
                with suppress(FileNotFoundError):
                    os.unlink(path)
            # One failed login answers for every clone that would make the same one.
            if refusal := self._refusals.get(base):
                raise GitError(refusal)
            with self._logins[host]:
                result = login.run("-o", f"ControlPath={path}", *_AS_MASTER, deadline=deadline)
            if not result.ok:
                self._refusals[base] = result.complaint
                raise GitError(result.complaint)
            self._started[path] = login
