"""The `holdshort` command: parse, dispatch, and turn failures into a message and an exit code."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from types import FrameType

from holdshort.cli.output import complain, emit
from holdshort.cli.parser import own_words, parse
from holdshort.cli.sudo import become_owner_of_state
from holdshort.errors import Refused
from holdshort_probes.files import Unreadable
from holdshort_probes.git import GitError
from holdshort_probes.runner import PROCESS


def main() -> int:
    gc.set_threshold(50_000)  # starting up makes many objects and almost no garbage
    atexit.register(gc.freeze)  # nor is there any point in collecting on the way out
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _stop)
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    try:
        try:
            return _run(sys.argv[1:])
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit's own flush complains
        return 128 + signal.SIGPIPE


def _run(argv: list[str]) -> int:
    try:
        args = parse(argv)
        become_owner_of_state()
        module, _, function = args.subcommand.handler.partition(":")
        code: int = getattr(import_module(f"holdshort.cli.{module}"), function)(args)
    except BrokenPipeError:
        raise
    except (Refused, GitError, Unreadable, OSError) as error:
        complain(cause := _cause(error))
        if "--json" in own_words(argv):
            emit({"ok": False, "error": cause})
        return error.exit_code if isinstance(error, Refused) else 1
    return code


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    if path := error.filename2 or error.filename:
        return f"{path}: {error.strerror}"
    return "the current folder has gone" if isinstance(error, FileNotFoundError) else error.strerror


def _stop(number: int, _: FrameType | None) -> None:
    """Our programs run in sessions of their own, where no signal reaches them by itself."""
    PROCESS.cancel()
    raise SystemExit(128 + number)
