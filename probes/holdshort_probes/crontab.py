"""The user's own crontab."""

import hashlib
import os
import re
import shutil

from msgspec import Struct

from holdshort_probes.confidential import Confidential
from holdshort_probes.files import Problem
from holdshort_probes.kernel import any_process_named
from holdshort_probes.runner import run

_VARIABLE = re.compile(r"(\w+)\s*=\s*(.*)")


class CrontabLine(Confidential, frozen=True):
    id: str  # from its text, so that it stays the same when other lines move
    expr: str
    command: str
    zone: str | None


class Crontab(Struct, frozen=True):
    installed: bool
    lines: tuple[CrontabLine, ...] = ()
    problem: Problem | None = None
    daemon_seen: bool = False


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
            zone = variable[2].strip("'\"") if variable[1] == "CRON_TZ" else zone
        elif text and not text.startswith("#"):
            *fields, command = text.split(None, 1 if text.startswith("@") else 5)
            key = hashlib.sha256(os.fsencode(text)).hexdigest()[:8]
            while key in lines:
                key += "+"
            lines[key] = CrontabLine(key, " ".join(fields), command, zone)
    daemon_seen = bool(lines) and any_process_named("cron", "crond")
    return Crontab(True, tuple(lines.values()), daemon_seen=daemon_seen)
