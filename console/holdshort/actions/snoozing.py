"""Muting one finding for a time. Passes never consult this."""

import time

from msgspec.structs import replace

from holdshort.errors import BadUsage, Refused
from holdshort.model.history import Snooze
from holdshort.model.panels import PANELS
from holdshort.store import log, snoozes, standing
from holdshort.store.database import Store
from holdshort.text import moment

LONGEST_DAYS = 366


def set_snooze(snooze: Snooze, store: Store, operator: str) -> Snooze:
    now = time.time()
    waking = snooze.until <= now
    if not waking and not snooze.reason.strip():
        raise BadUsage("a snooze needs a reason")
    if snooze.until - now > LONGEST_DAYS * 86400:
        raise BadUsage(f"a snooze lasts {LONGEST_DAYS} days at most")
    with store.writing() as db:
        if waking:
            panels = {
                each.panel
                for each in snoozes.in_force(db, now)
                if (each.row, each.code) == (snooze.row, snooze.code)
            }
        else:
            panels = {panel for panel in PANELS if standing.has_finding(db, panel, snooze.row, snooze.code)}
        panels &= {snooze.panel} if snooze.panel else panels
        if len(panels) != 1:
            cause = (
                "it is in several panels; name one with --panel"
                if panels
                else "see holdshort status --json for ids and codes"
            )
            raise Refused(
                f'no single {"snooze" if waking else "finding"} {snooze.code} on "{snooze.row}": {cause}'
            )
        snooze = replace(snooze, panel=panels.pop())
        snoozes.save(db, snooze)
        said = (
            f"{snooze.code} is awake again"
            if waking
            else f"{snooze.code} until {moment(snooze.until)}: {snooze.reason}"
        )
        log.append(db, "snooze", snooze.row, said, by=operator)
    return snooze
