"""The user's crontab, as rows of the cron panel."""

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
    at = next_run(line.expr, zone_named(line.zone), now)
    words = "at boot" if line.expr == "@reboot" else explain(line.expr)
    findings = [] if words else [finding("cron.bad_line", f"{line.expr} is not a schedule that can fire")]
    if not crontab.daemon_seen:
        findings.append(finding("cron.no_daemon", "no cron process is running"))
    words = f"{words or line.expr} ({line.zone or 'system time'})"
    fields = JobFields(name=line.command, enabled=True, next_run_at=iso(at), schedule=words)
    seen = {
        "Command": line.command,
        "Schedule": f"{words}: {line.expr}",
        "Next run": at and moment(at),
        "Last run": "cron keeps no record",
        "Read": "crontab -l",
    }
    cells = (f"crontab/{line.command}", clock(at, now) if at else "", "", "", "", words)
    return Row(f"crontab/{line.id}", cells, tuple(findings), words, asdict(fields), evidence(seen))
