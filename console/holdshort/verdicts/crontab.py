"""The user's crontab, as rows of the cron panel."""

import re

from msgspec.structs import asdict

from holdshort.model.panels import Row
from holdshort.text import clock, iso, moment
from holdshort.verdicts.findings import evidence, finding
from holdshort.verdicts.schedules import explain, next_run
from holdshort.verdicts.shapes import CRON, JobFields
from holdshort_probes.crontab import Crontab, CrontabLine
from holdshort_probes.times import zone_named


def crontab_rows(crontab: Crontab, now: float) -> list[Row]:
    if crontab.problem:
        return [CRON.problem_row(crontab.problem, "crontab/unread")]
    return [_row(line, crontab, now) for line in crontab.lines]


def _row(line: CrontabLine, crontab: Crontab, now: float) -> Row:
    zone = line.zone if crontab.reads_zone else None
    at = next_run(line.expr, zone_named(zone), now)
    words = "at boot" if line.expr == "@reboot" else explain(line.expr)
    findings = [] if words else [finding("cron.bad_line", f"{line.expr} is not a schedule that can fire")]
    if crontab.cuts_at_percent and (kept := _cut_at_percent(line.command)) is not None:
        findings.append(finding("cron.percent", f"cut at an unescaped %, so cron runs only: {kept}"))
    if not crontab.daemon_seen:
        findings.append(finding("cron.no_daemon", "no cron process is running"))
    words = f"{words or line.expr} ({zone or 'system time'})"
    fields = JobFields(name=line.command, enabled=True, next_run_at=iso(at), schedule=words)
    seen = {
        "Command": line.command,
        "Schedule": f"{words}: {line.expr}",
        "CRON_TZ": line.zone != zone and f"{line.zone}, which this host's cron ignores",
        "Next run": at and moment(at),
        "Last run": "cron keeps no record",
        "Read": "crontab -l",
    }
    cells = (f"crontab/{line.command}", clock(at, now) if at else "", "", "", "", words)
    return Row(f"crontab/{line.id}", cells, tuple(findings), words, asdict(fields), evidence(seen))


def _cut_at_percent(command: str) -> str | None:
    """What is left of the command, unless it loses nothing or only the end of a comment."""
    cut = re.match(r"((?:\\.|[^\\%])*)%", command)
    return cut[1] if cut and not re.match(r"""(?:[^'"]|'[^']*'|"[^"]*")*\s#""", cut[1]) else None
