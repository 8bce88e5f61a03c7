"""This machine. Each method imports what only it needs, so that a pass never pays for a review."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from holdshort import secrets
from holdshort.config.load import Config, load_config
from holdshort.config.places import Places
from holdshort.model.panels import Panel, PanelName, Section, Snapshot
from holdshort.store.database import Store, StoreError
from holdshort.survey.hermes import Hermes
from holdshort_probes.runner import PROCESS, Scope

if TYPE_CHECKING:
    from holdshort.actions.executor import Executor
    from holdshort.host.watcher import Watcher
    from holdshort.model.events import Events, Query
    from holdshort.model.history import Snooze
    from holdshort.model.passes import Fact, PassReport, PassRequest
    from holdshort.model.requests import Approval, Fix, Request, Review
    from holdshort.model.traits import Traits

PROGRESS_EVERY = 0.5


class LocalHost:
    def __init__(self, places: Places, *, read_only: bool = False, operator: str | None = None) -> None:
        self.name = os.uname().nodename
        self.read_only = read_only
        self.store = Store(places.state)
        self._places = places
        self._operator = operator
        self._scope = Scope(PROCESS)
        self._watcher: Watcher | None = None
        secrets.learn_meanwhile(Hermes().learn_secrets)
        config = self.config()  # a broken config stops us here, before anything is drawn
        with suppress(OSError):  # using the store reports it
            if not self.store.exists:
                from holdshort.survey.guards import guards_on_disk

                if guards_on_disk(config, Hermes()):
                    self.store.note_guards(installed=True)

    def config(self) -> Config:
        """Read for each call, so that an edit needs no restart. Every call starts here, and so joins our scope."""
        self._scope.enter()
        return load_config(self._places)

    def executor(self) -> Executor:
        from holdshort.actions.executor import Executor

        return Executor(self.config(), self.store, read_only=self.read_only, operator=self._operator)

    def snapshot(self, panels: tuple[PanelName, ...], progress: Callable[[Snapshot], None]) -> Snapshot:
        from holdshort.survey.panels import Survey

        survey = Survey(self.config(), self.store)
        try:
            if "clones" in panels:
                survey.clones.sweep.read(survey.choose_clones())
            hermes: tuple[PanelName, ...] = ("gateways", "profiles", "cron")  # the slowest to answer first
            measured = {name: survey.panel(name) for name in hermes if name in panels}
            while not survey.clones.sweep.wait(PROGRESS_EVERY):
                progress(Snapshot(self.name, time.time(), (survey.panel("clones"),)))
            survey.clones.record_fetches()
            if "queue" in panels or survey.clones.any_guarded:  # after the sweep, which may show it more
                self._settle(survey.config)
            measured |= {name: survey.panel(name) for name in panels if name not in hermes}
        finally:
            survey.clones.sweep.close()
        return Snapshot(self.name, time.time(), tuple(measured[name] for name in panels))

    def watch(self, progress: Callable[[Snapshot], None]) -> None:
        from holdshort.host.watcher import Watcher

        self._watcher = Watcher(self.name, self.config, self.store, progress)
        self._watcher.run(self._scope)

    def refresh(self) -> None:
        if self._watcher:
            self._watcher.refresh()

    def detail(self, panel: PanelName, row_id: str) -> tuple[Section, ...]:
        from holdshort.survey.details import read_detail

        self._scope.enter()
        reading = self._watcher.survey.clones.sweep.readings.get(row_id) if self._watcher else None
        return read_detail(panel, row_id, Hermes(), reading)

    def toolchain(self) -> tuple[Section, ...]:
        from holdshort.survey.details import toolchain_sections

        return toolchain_sections(self.config())

    def run_pass(self, request: PassRequest, progress: Callable[[Fact], None]) -> PassReport:
        from holdshort.passes.run import run_pass

        config, may_pull = self.config(), not self.read_only
        if request.by_operator and request.name:
            from holdshort.passes.rehearsal import job_using, rehearse

            hermes = Hermes()
            if job := job_using(request, config, hermes):
                return rehearse(request, job, hermes, config, progress, may_pull=may_pull)
        return run_pass(request, config, self.store, progress, may_pull=may_pull)

    def queue(self, everything: bool) -> Panel:
        from holdshort.store import queue
        from holdshort.verdicts.queue import judge_queue

        self._settle(self.config())
        with self.store.reading() as db:
            return judge_queue(queue.everything(db) if everything else queue.open_requests(db), time.time())

    def review(self, request_id: str) -> Review:
        from holdshort.actions.review import review
        from holdshort.actions.upkeep import reconcile

        return review(reconcile(self.executor().find(request_id), self.store), self.config(), self.store)

    def may_decide(self) -> None:
        self.executor().require_operator()

    def approve(self, approval: Approval) -> Request:
        return self.executor().approve(approval)

    def reject(self, request_id: str, reason: str) -> Request:
        return self.executor().reject(request_id, reason)

    def acknowledge(self, request_id: str) -> Request:
        return self.executor().acknowledge(request_id)

    def merge(self, request_id: str) -> Request:
        return self.executor().merge(request_id)

    def wait(self, request_id: str, patience: float | None, progress: Callable[[Request], None]) -> Request:
        return self.executor().wait(request_id, patience, progress)

    def fix(self, fix: Fix) -> Request:
        return self.executor().fix(fix)

    def traits(self) -> Traits:
        from holdshort.survey.panels import Survey
        from holdshort.survey.traits import read_traits

        return read_traits(Survey(self.config(), self.store))

    def snooze(self, snooze: Snooze) -> Snooze:
        return self.executor().snooze(snooze)

    def log(self, query: Query) -> Events:
        from holdshort.store import log

        with self.store.reading() as db:
            return log.search(db, query)

    def close(self) -> None:
        self._scope.cancel()
        if self._watcher:
            self._watcher.stop()

    def _settle(self, config: Config) -> None:
        from holdshort.actions.upkeep import settle

        with suppress(StoreError):  # reading the queue reports it
            settle(config, self.store, set())
