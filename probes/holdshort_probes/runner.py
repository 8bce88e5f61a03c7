"""The one way to run a program: no terminal, a deadline, and its whole process group ends with it."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import IO, TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

DEADLINE = 30.0
GRACE = 0.5  # between SIGTERM, on which git removes its lock files, and SIGKILL
MOST_CAPTURED = 256 * 2**20  # what a program prints is held in memory
WATCH_EVERY = 0.1

_TIMED_OUT = "timed out after"


class Result(Struct, frozen=True):
    code: int | None  # None: it never started or was stopped, and `err` says which
    out: str
    err: str

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def timed_out(self) -> bool:
        return self.code is None and self.err.startswith(_TIMED_OUT)

    @property
    def complaint(self) -> str:
        return self.err.strip() or f"exited {self.code}"


class Scope:
    """Programs that are cancelled together, such as those of one console."""

    def __init__(self, parent: "Scope | None" = None) -> None:
        self.cancelled = False
        self.running: set[subprocess.Popen[bytes]] = set()
        self._children: list[Scope] = []
        if parent:
            parent._children.append(self)

    def enter(self) -> None:
        """Make this the scope of the calling thread."""
        _scope.set(self)

    def cancel(self) -> None:
        self.cancelled = True
        _stop(*self.running.copy())
        for child in self._children:
            child.cancel()


PROCESS = Scope()
_scope = ContextVar("scope", default=PROCESS)


def current_scope() -> Scope:
    return _scope.get()


def pool(workers: int) -> "ThreadPoolExecutor":
    """Threads whose programs are cancelled with the caller's."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(workers, initializer=current_scope().enter)


def run(
    argv: Sequence[str],
    *,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    deadline: float = DEADLINE,
    stdin: str | IO[bytes] = "",
    stdout: IO[bytes] | None = None,
    stderr: IO[bytes] | None = None,
    keep_fds: Sequence[int] = (),
    cancellable: bool = True,
) -> Result:
    scope = current_scope() if cancellable else Scope()
    if scope.cancelled:
        return Result(None, "", "cancelled")
    # Files, not pipes: a daemon that the program leaves behind would hold a pipe open.
    with scratch_file() as fed, scratch_file() as out, scratch_file() as err:
        if isinstance(stdin, str):
            fed.write(os.fsencode(stdin))
            stdin = fed
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=stdin,
                stdout=stdout or out,
                stderr=stderr or err,
                pass_fds=keep_fds,
                start_new_session=True,  # without a terminal, nothing can prompt
            )
        except OSError as error:
            return Result(None, "", f"{error.filename or argv[0]}: {error.strerror}")
        if stopped := _wait(process, deadline, scope, (out, err)):
            return Result(None, "" if _is_flooded(out) else _text(out), stopped)
        return Result(process.returncode, _text(out), _text(err))


def run_attached(argv: Sequence[str], *, cwd: str, env: Mapping[str, str] | None = None) -> int:
    """Run a user's command on our terminal for as long as it takes; return its status as a shell would."""
    process = subprocess.Popen(argv, cwd=cwd, env=env)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends it to the command too
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: process.send_signal(received))
    code = process.wait()
    return code if code >= 0 else 128 - code


def detach(
    argv: Sequence[str],
    *,
    log: IO[bytes],
    env: Mapping[str, str],
    cwd: str = "/",
    keep_fds: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    """Start a program that outlives a hang-up, a cancelled scope and, where systemd allows, our own unit."""
    from holdshort_probes.systemd import can_leave_our_unit, move_to_own_scope

    leaving = can_leave_our_unit()
    # Held back until it has been moved, so that none of its children is left behind.
    held_back = ["/bin/sh", "-c", 'read _; exec "$@" </dev/null', "holdshort"]
    process = subprocess.Popen(
        [*held_back, *argv] if leaving else argv,
        cwd=cwd,
        env=env,
        stdin=subprocess.PIPE if leaving else subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        pass_fds=keep_fds,
        start_new_session=True,
    )
    if process.stdin:
        with process.stdin:
            move_to_own_scope(process.pid)
    threading.Thread(target=process.wait, daemon=True).start()  # reap it, if we outlive it
    return process


@contextmanager
def bounded_log(path: os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A pipe to a log that cannot fill the disk. What was written in the block is in the log when it ends.

    The process that keeps the log outlives us, for a program that does.
    """
    import socket

    from holdshort_probes import log_keeper

    ours, theirs = socket.socketpair()
    reading, writing = os.pipe()
    with ours, open(writing, "wb", buffering=0) as pipe:
        with theirs, open(reading, "rb"), open(path, "a+b") as log:
            passed = (reading, theirs.fileno())
            argv = [sys.executable, "-IS", log_keeper.__file__, *map(str, passed)]
            detach(argv, log=log, env={}, keep_fds=passed)
        yield pipe
        ours.shutdown(socket.SHUT_WR)
        ours.settimeout(DEADLINE)
        with suppress(OSError):
            ours.recv(1)


class Conversation:
    """A program that we write to and read from for as long as it lives, with no terminal."""

    def __init__(self, argv: Sequence[str], stderr: IO[bytes]) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=stderr, start_new_session=True)
        assert self._process.stdin and self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        PROCESS.running.add(self._process)

    def send(self, data: bytes) -> None:
        self._stdin.write(data)
        self._stdin.flush()

    def read_line(self, longest: int) -> bytes:
        return self._stdout.readline(longest)

    def exit_code(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE)
        return self._process.returncode

    def end(self) -> None:
        if self._process.returncode is None:
            _stop(self._process)
        PROCESS.running.discard(self._process)

    def release(self) -> None:
        """By the thread that reads, once it has ended."""
        for pipe in (self._stdin, self._stdout):
            with suppress(OSError):
                pipe.close()


def _wait(
    process: subprocess.Popen[bytes], deadline: float, scope: Scope, captured: Sequence[IO[bytes]]
) -> str | None:
    """Wait for the process; if it had to be stopped, say why."""
    give_up = time.monotonic() + deadline
    ended = threading.Event()
    overrun: str | None = None

    def watch() -> None:
        nonlocal overrun
        while not (overrun or scope.cancelled):
            if ended.wait(min(WATCH_EVERY, give_up - time.monotonic())):
                return
            if time.monotonic() >= give_up:
                overrun = f"{_TIMED_OUT} {deadline:g} s"
            elif any(map(_is_flooded, captured)):
                overrun = f"printed more than {MOST_CAPTURED >> 20} MB"
        _stop(process)

    scope.running.add(process)
    # A thread, because Popen.wait(timeout) polls and would add up to 50 ms to every call.
    threading.Thread(target=watch, daemon=True).start()
    try:
        process.wait()
    except BaseException:
        _stop(process)
        raise
    finally:
        ended.set()
        scope.running.discard(process)
    stopped = "cancelled" if scope.cancelled else overrun
    if stopped:
        _signal(process, signal.SIGKILL)  # its children may have outlasted it
    return stopped


def _is_flooded(file: IO[bytes]) -> bool:
    with suppress(OSError, ValueError):  # closed: its program has just ended
        return os.fstat(file.fileno()).st_size > MOST_CAPTURED
    return False


def _stop(*processes: subprocess.Popen[bytes]) -> None:
    for process in processes:
        _signal(process, signal.SIGTERM)
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(GRACE)
        _signal(process, signal.SIGKILL)


def _signal(process: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def scratch_file() -> IO[bytes]:
    """In memory where it can be, so that a full disk does not stop us from looking."""
    with suppress(AttributeError, OSError):  # some builds for Linux lack it, and seccomp can forbid it
        return open(os.memfd_create("holdshort"), "w+b")
    from tempfile import TemporaryFile

    return TemporaryFile()


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return os.fsdecode(file.read())
