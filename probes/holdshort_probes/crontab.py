"""The user's own crontab."""

import hashlib
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from holdshort_probes.confidential import Confidential
from holdshort_probes.files import Problem, Unreadable, read_bytes
from holdshort_probes.kernel import any_process_named
from holdshort_probes.runner import run

_DAEMONS = ("cron", "crond")
_VARIABLE = re.compile(r"""("[^"=]*"|'[^'=]*'|[^\s=]+)\s*=\s*(.*)""")


class CrontabLine(Confidential, frozen=True):
    id: str  # from its text, so that it stays the same when other lines move
    expr: str
    command: str
    zone: str | None  # the CRON_TZ above it


class Crontab(Struct, frozen=True):
    installed: bool
    lines: tuple[CrontabLine, ...] = ()
    problem: Problem | None = None
    daemon_seen: bool = False
    reads_zone: bool = False  # cronie reads CRON_TZ; Debian's cron does not
    cuts_at_percent: bool = True  # all but BusyBox


def read_crontab() -> Crontab:
    if not shutil.which("crontab"):
        return Crontab(installed=False)
    result = run(["crontab", "-l"], env={**os.environ, "LC_ALL": "C"}, deadline=5)
    if not result.ok:
        has_none = re.search(r"no crontab for|can't open .*No such file", result.err)  # the second is BusyBox
        return Crontab(True, problem=None if has_none else Problem("crontab -l", result.complaint))
    lines: dict[str, CrontabLine] = {}
    zone = None
    for text in map(str.strip, result.out.split("\n")):
        if variable := _VARIABLE.fullmatch(text):
            if variable[1].strip("'\"") == "CRON_TZ":
                zone = variable[2].strip("'\"") or None
        elif text and not text.startswith("#"):
            *fields, command = text.split(None, 1 if text.startswith("@") else 5)
            key = hashlib.sha256(os.fsencode(text)).hexdigest()[:8]
            while key in lines:
                key += "+"
            lines[key] = CrontabLine(key, " ".join(fields), command, zone)
    if not lines:
        return Crontab(installed=True)
    daemon = _daemon_program()
    return Crontab(
        installed=True,
        lines=tuple(lines.values()),
        daemon_seen=any_process_named(*_DAEMONS),
        reads_zone=any(line.zone for line in lines.values()) and _reads_zone(daemon),
        cuts_at_percent=not (daemon and daemon.name == "busybox"),
    )


def _daemon_program() -> Path | None:
    folders = (*os.get_exec_path(), "/usr/sbin", "/sbin")
    programs = (shutil.which(name, path=folder) for folder in folders for name in _DAEMONS)
    return next((Path(os.path.realpath(program)) for program in programs if program), None)


def _reads_zone(daemon: Path | None) -> bool:
    """No cron says what it supports, but one that reads the variable must contain its name."""
    with suppress(Unreadable):
        return daemon is not None and b"CRON_TZ" in (read_bytes(daemon) or b"")
    return False
