"""Keeping the panels live: each source has its own thread, woken by file changes and by a slow poll."""

import os
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from holdshort.config.load import Config
from holdshort.errors import BadUsage
from holdshort.host.folders import FolderWatch
from holdshort.host.lane import Lane
from holdshort.model.panels import PANELS, Panel, PanelName, Row, Snapshot
from holdshort.model.passes import PassInfo
from holdshort.store.database import STAMP, Store, StoreError
from holdshort.survey.hermes import Hermes
from holdshort.survey.panels import Survey
from holdshort.text import clock, seconds
from holdshort.verdicts.findings import unmeasured_panel
from holdshort_probes.clones import Clone
from holdshort_probes.locks import run_state
from holdshort_probes.profiles import IDENTITY_FILES
from holdshort_probes.remotes import AFTER_REFUSAL
from holdshort_probes.runner import Scope

PULSE_EVERY = 3
HERMES_EVERY = 45  # for what changes no watched file: a socket that closes, a job that falls overdue
CLONES_EVERY = 30  # and an edit deep in a work tree
SECONDS_PER_CLONE = 0.5  # stretches that poll on a host with very many
HUNG_AFTER = 120

_HERMES_FILES = {
    *("", "profiles", "cron", "active_profile", "jobs.json", "executions.db-wal"),
    *("gateway.pid", "gateway.lock", "gateway_state.json", "gateway.parked", "ESTOP", *IDENTITY_FILES),
} - {"state.db"}


class Watcher:
    def __init__(
        self, name: str, load: Callable[[], Config], store: Store, emit: Callable[[Snapshot], None]
    ) -> None:
        self._name, self._load, self._emit = name, load, emit
        self._judging = Lane(self._judge_clones, lambda: CLONES_EVERY)
        self.survey = Survey(load(), store, self._judging.poke)
        self._hermes = Lane(self._look_at_hermes, lambda: HERMES_EVERY)
        self._clones = Lane(self._look_at_clones, self._clone_period)
        self._queue = Lane(self._look_at_queue, lambda: CLONES_EVERY)
        self._upkeep = Lane(self._settle_queue, lambda: seconds(self.survey.config.file.clones.fetch_every))
        self._pulse = Lane(self._check_pulse, lambda: PULSE_EVERY)
        self._pulses: dict[int, str] = {}
        self._folders = FolderWatch()
        self._panels: dict[PanelName, Panel] = {}
        self._passes: tuple[PassInfo, ...] = ()
        self._config_trouble: str | None = None
        self._refused_logins: set[str] = set()
        self._last_refusal = 0.0
        self._tips_under_requests: dict[str, str] = {}
        self._afresh = False
        self._polled_at = 0.0
        self._discovered = threading.Event()
        self._publishing = threading.Lock()

    @property
    def _lanes(self) -> tuple[Lane, ...]:
        return (self._hermes, self._clones, self._judging, self._queue, self._upkeep, self._pulse)

    def run(self, scope: Scope) -> None:
        for lane in self._lanes:
            threading.Thread(target=lane.run, args=(scope, self._publish), daemon=True).start()
        if not scope.cancelled:
            self._folders.run()
        self.survey.clones.sweep.close()

    def refresh(self) -> None:
        self._afresh, self._polled_at = True, 0
        self._refused_logins.clear()
        self.survey.clones.sweep.ask_again()
        for lane in self._lanes:
            lane.poke()

    def stop(self) -> None:
        self._folders.stop()
        self.survey.clones.sweep.remotes.connections.close()
        self._discovered.set()
        for lane in self._lanes:
            lane.poke()

    def _clone_period(self) -> float:
        every = seconds(self.survey.config.file.clones.fetch_every)
        return max(min(CLONES_EVERY, every), SECONDS_PER_CLONE * len(self.survey.clones.paths), 1)

    def _look_at_hermes(self) -> None:
        survey, before = self.survey, (self.survey.config, self.survey.hermes.workdir_clones)
        try:
            survey.config, self._config_trouble = self._load(), None
        except BadUsage as error:
            config = survey.config.places.config  # by name only, so that the cause fits on the line
            cause = str(error).removeprefix(f"{config}: ")
            self._config_trouble = f"{config.name}: {cause}; the last good config is in use"
        afresh, self._afresh = self._afresh, False
        survey.hermes = Hermes() if afresh else survey.hermes.again()
        if "profiles" not in self._panels:  # the others wait on /health
            self._publish(survey.panel("profiles"))
        self._publish(*(survey.panel(name) for name in ("profiles", "gateways", "cron")))
        if before != (survey.config, survey.hermes.workdir_clones):
            self._clones.poke()
            self._queue.poke()
        self._follow_folders()

    def _look_at_clones(self) -> None:
        survey = self.survey
        new = survey.choose_clones()
        self._discovered.set()
        due = time.time() - self._polled_at >= self._clone_period()
        survey.clones.sweep.read(survey.clones.paths if due else new)
        if due:
            self._polled_at = time.time()
            survey.clones.sweep.ask_when_due(seconds(survey.config.file.clones.fetch_every))
        self._judging.poke()

    def _judge_clones(self) -> None:
        self._discovered.wait()
        settled = self.survey.clones.sweep.idle
        panel = self.survey.panel("clones")
        self._publish(panel)
        self.survey.clones.record_fetches()
        if settled or panel.measured_at:
            self._follow_folders()
        waiting = {link.id for row in self._rows_of("queue") for link in row.links}
        waiting |= {row.id for row in panel.rows if row.fields.get("guarded")}
        tips = {
            row.id: tip for row in panel.rows if row.id in waiting and (tip := row.fields.get("remote_head"))
        }
        if any(self._tips_under_requests.get(path, tip) != tip for path, tip in tips.items()):
            self._upkeep.poke()  # a remote has moved under a parked push or a guard
        self._tips_under_requests |= tips

    def _look_at_queue(self) -> None:
        before = {row.id: row for row in self._rows_of("queue")}
        self._passes = self.survey.passes()
        panel = self.survey.panel("queue")
        self._publish(panel)
        self._judging.poke()
        # A push that has left the queue or gone stale tells of a remote that has moved.
        states = {row.id: row.fields.get("state") for row in panel.rows}
        moved = (
            row for row in before.values() if states.get(row.id) not in (row.fields.get("state"), "running")
        )
        if clones := {link.id for row in moved for link in row.links}:
            self.survey.clones.sweep.ask_about(clones)

    def _settle_queue(self) -> None:
        from holdshort.actions.upkeep import settle

        if time.time() - self._last_refusal >= AFTER_REFUSAL:
            self._refused_logins.clear()
        before = len(self._refused_logins)
        with suppress(StoreError, OSError):  # the queue's panel reports the store
            settle(self.survey.config, self.survey.store, self._refused_logins)
        if len(self._refused_logins) > before:
            self._last_refusal = time.time()

    def _check_pulse(self) -> None:
        """A gateway that is killed changes no file, and this costs far less than a whole look."""
        pids = (row.fields.get("pid") for row in self._rows_of("gateways"))
        states = {pid: run_state(pid) for pid in pids if pid}
        if any(self._pulses.get(pid, "running") != state for pid, state in states.items()):
            self._hermes.poke()
        self._pulses = states

    def _rows_of(self, name: PanelName) -> tuple[Row, ...]:
        return self._panels[name].rows if name in self._panels else ()

    def _publish(self, *panels: Panel) -> None:
        with self._publishing:
            now = time.time()
            self._panels |= {panel.name: panel for panel in panels}
            current = (self._unless_hung(self._panels[name], now) for name in PANELS if name in self._panels)
            troubles = (*(lane.trouble for lane in self._lanes), self._config_trouble, self._folders.trouble)
            self._emit(Snapshot(self._name, now, tuple(current), self._passes, tuple(filter(None, troubles))))

    def _unless_hung(self, panel: Panel, now: float) -> Panel:
        if panel.measured_at and now - panel.measured_at > HUNG_AFTER + self._clone_period():
            return unmeasured_panel(panel.name, f"not measured since {clock(panel.measured_at, now)}", now)
        return panel

    def _follow_folders(self) -> None:
        survey, listing = self.survey, self.survey.hermes.listing
        handlers: dict[str, list[Callable[[str], None]]] = {}

        def on(folder: object, handler: Callable[[str], None], names: Collection[str] | None = None) -> None:
            handlers.setdefault(str(folder), []).append(
                lambda name: handler(name) if names is None or name in names else None
            )

        on(survey.store.folder, self._queue.poke, ("", STAMP))
        on(survey.store.folder, self._hermes.poke, (STAMP,))
        on(survey.store.folder, self._judging.poke, ("heard",))  # which then follows that folder
        on(survey.clones.sweep.remotes.heard.folder, survey.clones.sweep.ask_where_others_heard_otherwise)
        config = survey.config.places.config
        for step in (config, *config.parents[:2]):  # its folder may be made while we run
            on(step.parent, self._hermes.poke, ("", step.name))
        on(listing.root.parent, self._hermes.poke, (listing.root.name,))
        on(listing.root / "profiles", self._hermes.poke)
        for entry in listing.folders:
            on(entry.real_path, self._hermes.poke, _HERMES_FILES)
            on(entry.real_path / "cron", self._hermes.poke, _HERMES_FILES)
        for root in survey.config.file.clones.search:
            on(survey.config.expand(root), self._new_folder)
        for path, reading in survey.clones.sweep.readings.copy().items():
            for folder in (path, *(_git_folders(reading.clone) if isinstance(reading.clone, Clone) else ())):
                on(folder, partial(self._clone_changed, path))
        self._folders.follow(handlers)

    def _new_folder(self, name: str) -> None:
        if not name.startswith("."):
            self._clones.poke()

    def _clone_changed(self, path: str, _: str) -> None:
        self.survey.clones.sweep.read([path])


def _git_folders(clone: Clone) -> list[str]:
    refs = [f"heads/{clone.branch}", *([f"remotes/{clone.upstream.name}"] if clone.upstream else [])]
    loose = (os.path.dirname(f"{clone.common_dir}/refs/{ref}") for ref in refs)
    return [clone.git_dir, *loose, *{f"{folder}/reftable" for folder in (clone.git_dir, clone.common_dir)}]
