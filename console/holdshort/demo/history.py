"""The demo's yesterday: a host that was healthy, then drifted. It goes through the same recorder as any day."""

import time

from msgspec.structs import replace

from holdshort.config.preferences import Preferences, save_preferences
from holdshort.host.local import LocalHost
from holdshort.model.panels import Panel, Row
from holdshort.survey.history import chronicle
from holdshort.survey.panels import Survey

HOUR = 3600
# How many hours ago each of the planted faults began; the others began at `LATEST`.
BEGAN = {
    "~/notes": 11,
    "triage": 11.4,
    "triage/digest": 11.3,
    "scout": 20,
    "~/site": 7,
    "~/projects/site": 3,
    "Writer": 22,
}
LATEST, LOOKED, FIRST = 16, 12, 24


def record_a_day(host: LocalHost) -> None:
    survey, now = Survey(host.config(), host.store), time.time()
    survey.clones.sweep.read(survey.choose_clones())
    panels = [survey.judge(name) for name in ("profiles", "gateways", "cron")]
    survey.clones.sweep.wait()
    survey.clones.sweep.close()
    for panel in (*panels, survey.judge("clones")):
        beginnings = {BEGAN.get(row.cells[0], LATEST) for row in panel.rows if row.findings}
        scope = survey.history_scope(panel.name)
        for hours in sorted({FIRST, *beginnings}, reverse=True):
            then = now - hours * HOUR
            chronicle(_as_it_was(panel, hours, then), host.store, scope, 2 * FIRST * HOUR, then)
    save_preferences(host.store.folder, Preferences(looked_at=now - LOOKED * HOUR))


def _as_it_was(panel: Panel, hours: float, then: float) -> Panel:
    def earlier(row: Row) -> Row:
        if BEGAN.get(row.cells[0], LATEST) >= hours:
            return replace(row, seen_at=then)
        fields = row.fields | ({"remote_head": row.fields["head"]} if row.fields.get("behind") else {})
        fields |= {"model": "nous/hermes-4-70b"} if panel.name == "profiles" and row.id == "sentry" else {}
        return replace(row, findings=(), fields=fields, seen_at=then)

    return replace(panel, rows=tuple(map(earlier, panel.rows)), measured_at=then)
