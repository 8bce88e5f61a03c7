"""Copies a pipe to a log of bounded size, for as long as anything writes to it. It runs as a program of its own."""

import os
import select
import sys
from contextlib import suppress

LARGEST = 8 * 2**20
KEPT_AT_EACH_END = 2**20
CUT = b"[holdshort: output was cut here]\n"

_WHOLE_PIPE = 2**20


def keep(pipe: int, log: int, caller: int) -> None:
    """`caller` is a socket. Once the other end shuts it, we save what is in the pipe and then close it."""
    os.set_blocking(pipe, False)
    watched = [pipe, caller]
    while True:
        readable, _, _ = select.select(watched, [], [])
        with suppress(OSError):  # even on a full disk the pipe is emptied, so that its writers go on
            if not (chunk := os.read(pipe, _WHOLE_PIPE)):
                return
            if os.fstat(log).st_size + len(chunk) > LARGEST:
                _cut_middle(log)
            os.write(log, chunk)
        if caller in readable:
            watched.remove(caller)
            os.close(caller)


def _cut_middle(log: int) -> None:
    """Between lines: half of a secret would not be masked."""
    head = os.pread(log, KEPT_AT_EACH_END, 0)
    tail = os.pread(log, KEPT_AT_EACH_END, os.fstat(log).st_size - KEPT_AT_EACH_END)
    os.ftruncate(log, head.rfind(b"\n") + 1)
    os.write(log, CUT + tail.partition(b"\n")[2])


if __name__ == "__main__":
    keep(pipe=int(sys.argv[1]), log=sys.stdout.fileno(), caller=int(sys.argv[2]))
