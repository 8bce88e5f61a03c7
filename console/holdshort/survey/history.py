"""Recording what a measurement changed, and bringing the history back to its panel."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING

from msgspec.structs import replace

from holdshort.model.events import Event, Query
from holdshort.model.history import Standing
from holdshort.model.panels import Panel, Row
from holdshort.model.requests import Push
from holdshort.store import guards, log, queue, snoozes, standing
from holdshort.store.database import Store, StoreError
from holdshort.text import short, tilde
from holdshort.verdicts.changes import Difference, Measurement, difference, same_address
from holdshort.verdicts.history import LOOKS_BACK, annotated, with_history_findings
from holdshort_probes.clones import Clone, read_clone
from holdshort_probes.remotes import dropped_commits
from holdshort_probes.urls import without_login

if TYPE_CHECKING:
    from holdshort.survey.toolchain import Manifest


_CAUSES = ("changed", "vanished")  # the kinds of event from which the history can draw a finding


def chronicle(panel: Panel, store: Store, scope: str, keep: float, now: float) -> Panel:
    """`scope` keeps apart what cannot be compared, such as two Hermes roots. Without a store, the panel is as measured."""
    with suppress(StoreError):
        with store.reading() as db:
            full, before, found = _compare(db, panel, scope, now, store.folder)
            muted = snoozes.in_force(db, now)
        if found.standings:
            with store.writing(announce=False) as db:
                # Again, in case another process has just recorded the same.
                full, before, found = _compare(db, panel, scope, now, store.folder)
                _save(db, panel.name, scope, found)
                log.prune(db, now - keep)
        changed = {row_id: each for row_id, each in found.standings.items() if each}
        return annotated(full, {**before, **changed}, muted)
    return panel


def chronicle_toolchain(manifest: "Manifest", store: Store, now: float) -> None:
    rows = [
        Row(tool.name, (tool.name,), (), "", {"path": tool.path or "absent", "version": tool.version})
        for tool in manifest.tools
    ]
    scope = os.getenv("PATH", "")  # a shell and a service see different tools
    with suppress(StoreError), store.writing(announce=False) as db:
        before = standing.load(db, "toolchain", scope)
        found = difference(Measurement("toolchain", rows, now), before, now, still_there=lambda _: True)
        _save(db, "toolchain", scope, found)


def _compare(
    db: Connection, panel: Panel, scope: str, now: float, state: Path
) -> tuple[Panel, Mapping[str, Standing], Difference]:
    """The panel with the findings that its history adds, how its rows stood before, and what differs."""
    before = standing.load(db, panel.name, scope)

    def still_there(row_id: str) -> bool:
        return panel.name == "clones" and os.path.lexists(f"{row_id}/.git")

    def differences(panel: Panel) -> Difference:
        return difference(Measurement(panel.name, panel.rows, panel.measured_at), before, now, still_there)

    found = differences(panel)
    if panel.name not in LOOKS_BACK:
        return panel, before, found
    causes = (event for event in found.events if event.kind in _CAUSES)
    news = [each for event in causes for each in _explained(db, event, before[event.subject], state)]
    kinds, window = LOOKS_BACK[panel.name]
    stored = log.search(db, Query(now - window, kinds=kinds)).events
    recent = [each for each in stored if each.data.get("scope") == scope]
    full = with_history_findings(panel, [*recent, *news], now)
    if full is not panel:
        found = differences(full)
    found.events = [*news, *(event for event in found.events if event.kind not in _CAUSES)]
    return full, before, found


def _explained(db: Connection, event: Event, before: Standing, state: Path) -> Iterator[Event]:
    """A remote's move is checked against the pushes that were approved here, and for lost commits."""
    clone, old, new = event.subject, event.data.get("old"), event.data.get("new")
    if event.data.get("field") == "address":
        if _was_repointed(clone, old):  # or it only follows another of its remotes now
            summary = f"its remote's address changed from {tilde(str(old))} to {tilde(str(new))}"
            yield replace(event, kind="repointed", summary=summary)
        return
    if event.data.get("field") != "remote_head" or not (old and new) or _approved_here(db, new):
        yield event
        return
    if _was_repointed(clone, before.values.get("address")):
        return  # between our reading the clone and asking its remote, so the answer is another repository's
    guarded = clone in guards.installed(db, "clone")
    yield replace(event, summary=f"{event.summary}, outside approval") if guarded else event
    if dropped_commits(clone, old, new, state):
        yield replace(event, kind="forced", summary=f"its remote was force-pushed, dropping {short(old)}")


def _was_repointed(path: str, old_address: str | None) -> bool:
    """Whether none of the clone's remotes leads there any more."""
    clone = read_clone(path)
    if not (old_address and isinstance(clone, Clone)):
        return False
    addresses = [*clone.urls.values(), *([clone.upstream.url] if clone.upstream else [])]
    return not any(same_address(path, old_address, without_login(url)) for url in addresses)


def _approved_here(db: Connection, tip: str) -> bool:
    started = queue.in_state(db, "running", "done", "unknown", "failed")
    return any(
        each.decided_by and isinstance(each.action, Push) and tip in each.action.tips for each in started
    )


def _save(db: Connection, name: str, scope: str, found: Difference) -> None:
    standing.save(db, name, scope, found.standings)
    for event in found.events:
        log.note(db, replace(event, data=event.data | {"scope": scope}))
