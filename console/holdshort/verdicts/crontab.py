"""The user's crontab, as rows of the cron panel."""

from holdshort.model.panels import Row
from holdshort.text import clock, iso, moment
from holdshort.verdicts.findings import evidence, finding, problem_row
from holdshort.verdicts.schedules import explain, next_run
from holdshort_probes.crontab import Crontab
from holdshort_probes.times import zone_named


def crontab_rows(
    crontab: Crontab, columns: tuple[str, ...], fields: tuple[str, ...], now: float
) -> list[Row]:
    if crontab.problem:
        return [problem_row("crontab/unread", crontab.problem, columns, fields)]
    rows = []
    for line in crontab.lines:
        at = next_run(line.expr, zone_named(line.zone), now)
        words = "at boot" if line.expr == "@reboot" else explain(line.expr)
        findings = [] if words else [finding("cron.bad_line", f"{line.expr} is not a schedule that can fire")]
        if not crontab.daemon_seen:
            findings.append(finding("cron.no_daemon", "no cron process is running"))
        words = f"{words or line.expr} ({line.zone or 'system time'})"
        known = {"name": line.command, "enabled": True, "next_run_at": iso(at), "schedule": words}
        seen = evidence(
            ("Command", line.command),
            ("Schedule", f"{words}: {line.expr}"),
            ("Next run", at and moment(at)),
            ("Last run", "cron keeps no record"),
            ("Read", "crontab -l"),
        )
        cells = (f"crontab/{line.command}", clock(at, now) if at else "", "", "", "", words)
        rows.append(
            Row(f"crontab/{line.id}", cells, tuple(findings), words, dict.fromkeys(fields) | known, seen)
        )
    return rows
