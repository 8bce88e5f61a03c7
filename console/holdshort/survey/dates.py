"""The days that a date can mean, however it was written."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from functools import lru_cache, partial

YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")

_ZONE_HOURS = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
}
_EXTREME_ZONE_HOURS = (-12, 14)
# dateutil would turn the sign of `GMT+0100` round, and refuses `+0100 CET`.
_NAME_BESIDE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|(?<=[+-]\d{4}) (?:[A-Z]+|\(.*\))$")


@lru_cache(maxsize=4096)
def days_meant(text: str, near: date = date(2000, 6, 15)) -> frozenset[date]:
    """One day if it is plain, several if it is ambiguous, none if it is no date.

    A part that is left out, such as the year, could be that of `near`, and could be another.
    """
    days = set()
    with suppress(ValueError, ArithmeticError, OSError):
        for moment in _moments(text, near):
            days.add(moment.date())
            if moment.tzinfo and moment.time() != time.min:  # midnight is how programs write a bare day
                days.add(moment.astimezone().date())
    return frozenset(days)


def numbers_allow(text: str, day: date) -> bool:
    """Whether a date that cannot be read, such as `4 janvier 2027`, could be that day."""
    numbers = set(map(int, re.findall(r"\d{1,9}", text)))
    years = set(map(int, YEAR.findall(text)))
    shifts = (-1, 0, 1) if ":" in text else (0,)  # a time may be in another zone
    for candidate in (day + timedelta(days=shift) for shift in shifts):
        year_fits = not years or candidate.year in years
        day_fits = numbers == years or candidate.day in numbers
        if year_fits and day_fits:
            return True
    return False


def same_moment(one: str, other: str) -> bool:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(one).astimezone() == datetime.fromisoformat(other).astimezone()
    return False


def _moments(text: str, near: date) -> list[datetime]:
    if re.fullmatch(r"\d{10}(\d{3})?", text):  # Unix time, in seconds or milliseconds
        return [datetime.fromtimestamp(int(text[:10]))]
    with suppress(ValueError):
        return [datetime.fromisoformat(text)]
    return list(_every_reading(_NAME_BESIDE_OFFSET.sub("", text), near))


def _every_reading(text: str, near: date) -> Iterator[datetime]:
    from dateutil.parser import parse

    orders = [(False, False)]  # whether the day comes first, and whether the year does
    if not re.search(r"(?<!\d)\d{4}(?:[-/. ]+\d\d?[-/. ]|\d{4})", text):  # nobody writes year, day, month
        orders += [(True, False)] if YEAR.search(text) else [(True, False), (False, True)]
    start = datetime.combine(near, time.min)
    for default in (start, start - timedelta(days=400)):  # these share no year, month or day
        for day_first, year_first in orders:
            read = partial(parse, text, default=default, dayfirst=day_first, yearfirst=year_first)
            for hours in _EXTREME_ZONE_HOURS if re.search(r"\d:\d.*[A-Z]{3}", text) else (0,):
                with suppress(ValueError):
                    yield read(tzinfos=partial(_zone, hours))


def _zone(hours_if_unknown: int, name: str | None, offset: int | None) -> timezone | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    return timezone(timedelta(hours=_ZONE_HOURS.get(name, hours_if_unknown))) if name else None
