"""Running the console on a real terminal, and ending it promptly when that terminal goes away."""

import asyncio
import os
import select
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType

from holdshort.config.places import Places
from holdshort.host.interface import Host
from holdshort.tui.app import Console
from holdshort_probes.runner import PROCESS

EXIT_DEADLINE = 3


def open_console(hosts: Sequence[Host], places: Places) -> int:
    console = Console(hosts, places)
    loop = asyncio.new_event_loop()
    received = []

    def leave(number: int, _: FrameType | None) -> None:
        received.append(number)
        signal.alarm(EXIT_DEADLINE)  # an orderly exit can hang on a dead terminal; this one cannot
        if _terminal_closed(patience=0):
            nowhere = os.open(os.devnull, os.O_WRONLY)
            for stream in (1, 2):
                os.dup2(nowhere, stream)
        threading.Thread(target=PROCESS.cancel).start()
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(console.exit)

    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, leave)
    threading.Thread(target=_hang_up_with_the_terminal, daemon=True).start()
    try:
        console.run(loop=loop)
    finally:
        PROCESS.cancel()
    return 128 + received[0] if received else console.return_code or 0


def _hang_up_with_the_terminal() -> None:
    """A pty can close without any signal being sent, and Textual would then spin on its end of file."""
    _terminal_closed(patience=None)
    os.kill(os.getpid(), signal.SIGHUP)


def _terminal_closed(patience: int | None) -> bool:
    terminal = select.poll()
    terminal.register(sys.stdin.fileno(), select.POLLHUP)
    return bool(terminal.poll(patience))
