"""Recording what a measurement changed, and bringing the history back to its panel."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from sqlite3 import Connection
from typing import TYPE_CHECKING

from holdshort.model.events import Event, Query
from holdshort.model.history import Standing
from holdshort.model.panels import Panel, Row
from holdshort.model.requests import Push
from holdshort.store import guards, log, queue, standing
from holdshort.store.database import Store, StoreError
from holdshort.text import short
from holdshort.verdicts.changes import Difference, difference
from holdshort.verdicts.history import LOOKS_BACK, annotated, with_history_findings
from holdshort_probes.git import git

if TYPE_CHECKING:
    from holdshort.survey.toolchain import Manifest


def chronicle(panel: Panel, store: Store, scope: str, keep: float, now: float) -> Panel:
    """`scope` keeps apart what cannot be compared, such as two Hermes roots. Without a store, the panel is as measured."""
    with suppress(StoreError):
        with store.reading() as db:
            full, before, found = _compare(db, panel, scope, now)
            snoozes = standing.snoozes(db, now)
        if found.standings:
            with store.writing(
                announce=False
            ) as db:  # again, in case another process has just recorded the same
                full, before, found = _compare(db, panel, scope, now)
                _save(db, panel.name, scope, found)
                log.prune(db, now - keep)
        changed = {row_id: each for row_id, each in found.standings.items() if each}
        return annotated(full, {**before, **changed}, snoozes)
    return panel


def chronicle_toolchain(manifest: "Manifest", store: Store, now: float) -> None:
    rows = tuple(
        Row(tool.name, (tool.name,), (), "", {"path": tool.path or "absent", "version": tool.version})
        for tool in manifest.tools
    )
    scope = os.getenv("PATH", "")  # a shell and a service see different tools
    with suppress(StoreError), store.writing(announce=False) as db:
        panel = Panel("profiles", "", (), rows, "", now)
        _save(
            db,
            "toolchain",
            scope,
            difference("toolchain", panel, standing.load(db, "toolchain", scope), now, lambda _: True),
        )


def _compare(
    db: Connection, panel: Panel, scope: str, now: float
) -> tuple[Panel, Mapping[str, Standing], Difference]:
    before = standing.load(db, panel.name, scope)

    def still_there(row_id: str) -> bool:
        return panel.name == "clones" and os.path.lexists(f"{row_id}/.git")

    found = difference(panel.name, panel, before, now, still_there)
    if panel.name not in LOOKS_BACK:
        return panel, before, found
    news = [
        each
        for event in found.events
        if event.kind in ("changed", "vanished")
        for each in _with_causes(db, event)
    ]
    kind, window = LOOKS_BACK[panel.name]
    recent = [
        each
        for each in log.search(db, Query(now - window, kinds=(kind,))).events
        if each.data.get("scope") == scope
    ]
    full = with_history_findings(panel, [*recent, *news], now)
    if full is not panel:
        found = difference(panel.name, full, before, now, still_there)
    found.events = [*news, *(event for event in found.events if event.kind not in ("changed", "vanished"))]
    return full, before, found


def _with_causes(db: Connection, event: Event) -> Iterator[Event]:
    """A remote's move is checked against the pushes that were approved here, and for lost commits."""
    if event.data.get("field") != "remote_head" or not event.data["new"]:
        yield event
        return
    old, new = event.data["old"], event.data["new"]
    approved = (
        request.action
        for request in queue.in_state(db, "running", "done", "unknown", "failed")
        if request.decided_by
    )
    ours = any(
        isinstance(push, Push) and any(update.new == new for update in push.updates) for push in approved
    )
    watched = event.subject in guards.installed(db, "clone")
    yield Event(
        event.at,
        event.kind,
        event.subject,
        event.summary + (", outside approval" if watched and not ours else ""),
        event.data,
    )
    # Exit 1 is a definite no. Where the commits were not fetched, or history is cut off, nothing is claimed.
    lost = (
        git(
            event.subject,
            "merge-base",
            "--is-ancestor",
            old,
            new,
            env=os.environ | {"GIT_NO_LAZY_FETCH": "1"},
        ).code
        == 1
    )
    if (
        lost
        and not ours
        and git(event.subject, "rev-parse", "--is-shallow-repository").out.strip() == "false"
    ):
        yield Event(
            event.at,
            "forced",
            event.subject,
            f"its remote was force-pushed, dropping {short(old)}",
            event.data,
        )


def _save(db: Connection, name: str, scope: str, found: Difference) -> None:
    standing.save(db, name, scope, found.standings)
    for event in found.events:
        log.note(db, Event(event.at, event.kind, event.subject, event.summary, event.data | {"scope": scope}))
