"""The `holdshort` command: parse, dispatch, and turn failures into a message and an exit code."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from types import FrameType

from holdshort.cli.commands import parse
from holdshort.cli.output import complain, emit
from holdshort.errors import Refused
from holdshort_probes.files import Unreadable
from holdshort_probes.git import GitError
from holdshort_probes.runner import PROCESS


def main() -> int:
    gc.set_threshold(50_000)  # starting up makes many objects and almost no garbage
    atexit.register(gc.freeze)  # nor is there any point in collecting on the way out
    args = parse(sys.argv[1:])
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _stop)
    module, _, function = args.handler.partition(":")
    try:
        code: int = getattr(import_module(f"holdshort.cli.{module}"), function)(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit's own flush complains
        return 128 + signal.SIGPIPE
    except (Refused, GitError, Unreadable, OSError) as error:
        complain(str(error))
        if args.json:
            emit({"ok": False, "error": str(error)})
        return error.exit_code if isinstance(error, Refused) else 1
    return code


def _stop(number: int, _: FrameType | None) -> None:
    """Our programs run in sessions of their own, where no signal reaches them by itself."""
    PROCESS.cancel()
    raise SystemExit(128 + number)
