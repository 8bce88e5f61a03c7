"""Schedules in words, and when they fire."""

from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

from cronsim import CronSim, CronSimError

from holdshort.text import moment
from holdshort_probes.cron import Schedule

NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def in_words(schedule: Schedule | None, zone: str) -> str:
    if schedule is None:
        return "no schedule"
    if schedule.kind == "interval":
        minutes = schedule.minutes or 0
        return f"every {minutes // 60} h" if minutes and minutes % 60 == 0 else f"every {minutes} min"
    if schedule.kind == "once":
        return f"once, {moment(schedule.run_at)}"
    return f"{explain(schedule.expr or '') or schedule.expr} ({zone})"


def timing(schedule: Schedule | None) -> str | None:
    """As it is stored, so that it does not change with the clocks."""
    if schedule is None:
        return None
    by_kind = {"cron": schedule.expr, "interval": f"every {schedule.minutes} min"}
    return by_kind.get(schedule.kind, f"once at {schedule.run_at}")


@lru_cache(maxsize=4096)
def explain(expr: str) -> str | None:
    try:
        words = CronSim(_five_fields(expr), datetime.min).explain()
    except CronSimError:
        return None
    return words[0].lower() + words[1:]


def next_run(expr: str, zone: tzinfo | None, now: float) -> float | None:
    try:
        return next(CronSim(_five_fields(expr), datetime.fromtimestamp(now, zone))).timestamp()
    except (CronSimError, StopIteration):
        return None


@lru_cache(maxsize=4096)
def misses_its_hour(expr: str, zone: tzinfo | None, at: float) -> bool:
    """Minute and hour only: Hermes's cron library and ours read some combinations of days differently."""
    try:
        before = datetime.fromtimestamp(at, zone) - timedelta(minutes=1)
        times = CronSim(" ".join([*expr.split()[:2], "* * *"]), before)
        # A run whose time a clock change skips is moved by up to an hour.
        offsets = {each.astimezone(zone).utcoffset() for each in (before - timedelta(hours=2), before)}
        return next(times).timestamp() != at and len(offsets) == 1
    except (CronSimError, StopIteration, OverflowError, ValueError):
        return False


def _five_fields(expr: str) -> str:
    """Hermes takes a sixth field as seconds, at the end."""
    return " ".join(NICKNAMES.get(expr.lower(), expr).split()[:5])
