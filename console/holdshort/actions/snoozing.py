"""Muting one finding for a time. Passes never consult this."""

import time
from sqlite3 import Connection

from msgspec.structs import replace

from holdshort.errors import BadUsage, Refused
from holdshort.model.history import Snooze
from holdshort.model.panels import PANELS, PanelName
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
    said = "is awake again" if waking else f"until {moment(snooze.until)}: {snooze.reason}"
    with store.writing() as db:
        snooze = replace(snooze, row=standing.exact_id(db, snooze.row))
        snooze = replace(snooze, panel=_panel_of(db, snooze, waking=waking))
        snoozes.save(db, snooze)
        log.append(db, "snooze", snooze.row, f"{snooze.code} {said}", by=operator)
    return snooze


def _panel_of(db: Connection, snooze: Snooze, *, waking: bool) -> PanelName | None:
    row, code = snooze.row, snooze.code
    if waking:
        panels = [
            each.panel for each in snoozes.in_force(db, time.time()) if (each.row, each.code) == (row, code)
        ]
    else:
        panels = [panel for panel in PANELS if standing.has_finding(db, panel, row, code)]
    panels = [panel for panel in panels if snooze.panel in (None, panel)]
    if len(panels) > 1:
        raise Refused(f'"{row}" has {code} in several panels; name one with --panel')
    if not panels and waking:
        raise Refused(f'{code} is not snoozed on "{row}"')
    if not panels:
        raise Refused(f'"{row}" has no finding {code}; holdshort status --json gives ids and codes')
    return panels[0]
