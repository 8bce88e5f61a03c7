"""From the latest observations to panels."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from holdshort.config.load import Config
from holdshort.config.schema import Pass
from holdshort.model.panels import Panel, PanelName
from holdshort.model.passes import PassInfo
from holdshort.store import measurements, queue
from holdshort.store.database import Store, StoreError
from holdshort.survey.clones import CloneSweep
from holdshort.survey.hermes import Hermes
from holdshort.survey.history import chronicle
from holdshort.survey.records import clone_records
from holdshort.text import seconds, tilde
from holdshort.verdicts.clones import judge_clones
from holdshort.verdicts.findings import unmeasured_panel
from holdshort.verdicts.queue import judge_queue, unreadable_queue
from holdshort_probes.clones import NoClone
from holdshort_probes.discovery import Discovery, discover
from holdshort_probes.files import Problem
from holdshort_probes.hermes import Checkout, read_checkout
from holdshort_probes.runner import current_scope

if TYPE_CHECKING:
    from holdshort.verdicts.cron import Scheduler


class Survey:
    def __init__(
        self,
        config: Config,
        store: Store,
        clone_changed: Callable[[], None] = lambda: None,
        *,
        remember: bool = True,
    ) -> None:
        self._remember = remember
        self.config = config
        self.store = store
        self.hermes = Hermes()
        self.sweep = CloneSweep(
            seconds(config.file.clones.timeout), clone_changed, share_ssh=config.file.clones.share_ssh
        )
        self.paths: set[str] = set()
        self._discovery = Discovery((), ())
        self._checkout: Checkout | None = None
        self._recorded: dict[str, float] = {}

    def discover(self) -> None:
        clones, expand = self.config.file.clones, self.config.expand
        ignore = [
            expand(pattern) if pattern.startswith(("~", "/")) else f"*/{pattern}" for pattern in clones.ignore
        ]
        self._discovery = discover(map(expand, clones.search), ignore)

    def choose_clones(self) -> set[str]:
        """Settle which clones are watched, and return those that are new."""
        self._checkout = read_checkout(self.hermes.listing.root)
        self.sweep.list_only = {self._checkout.path} if self._checkout else set()
        named = (*self.config.named_clones, *self.hermes.workdir_clones.values(), *self.sweep.list_only)
        before, self.paths = self.paths, {*self._discovery.clones, *named}
        self.sweep.watch_only(self.paths)
        return self.paths - before

    def look_at_hermes_again(self, *, afresh: bool) -> None:
        self.hermes = Hermes(None if afresh else vars(self.hermes).get("gateways"))
        vars(self).pop("_schedulers", None)

    def record_fetches(self) -> None:
        answers = {path: reading.answer for path, reading in self.sweep.readings.copy().items()}
        good = {path: answer.at for path, answer in answers.items() if answer and not answer.error}
        if new := dict(good.items() - self._recorded.items()):
            with suppress(StoreError), self.store.writing(announce=False) as db:
                measurements.record_fetches(db, new)
                self._recorded = good

    def panel(self, name: PanelName) -> Panel:
        judges: dict[PanelName, Callable[[float], Panel]] = {
            "clones": self._clones,
            "profiles": self._profiles,
            "gateways": self._gateways,
            "cron": self._cron,
            "queue": self._queue,
        }
        try:
            panel = judges[name](time.time())
            if (
                name == "queue" or not self._remember or current_scope().cancelled
            ):  # a cancelled probe saw nothing
                return panel
            return chronicle(
                panel, self.store, self.scope(name), seconds(self.config.file.history.keep), time.time()
            )
        except (
            Exception
        ) as error:  # one source that we did not foresee must not take the other panels with it
            return unmeasured_panel(
                name, f"could not be measured: {type(error).__name__}: {error}", time.time()
            )

    def scope(self, name: PanelName) -> str:
        return "" if name == "clones" else str(self.hermes.listing.root)

    def passes(self) -> tuple[PassInfo, ...]:
        def info(name: str, spec: Pass) -> PassInfo:
            with suppress(StoreError), self.store.reading() as db:
                return PassInfo(
                    name, self.config.expand(spec.clone), spec.params, measurements.last_pass_named(db, name)
                )
            return PassInfo(name, self.config.expand(spec.clone), spec.params, None)

        return tuple(info(name, spec) for name, spec in self.config.file.passes.items())

    def _clones(self, now: float) -> Panel:
        named = self.config.named_clones
        latest = {path: reading for path, reading in self.sweep.readings.copy().items() if path in self.paths}
        readings = [
            reading
            for path, reading in latest.items()
            if path in named or not (isinstance(reading.clone, NoClone) and reading.clone.missing)
        ]
        jobs = defaultdict(list)
        for job in self.hermes.jobs:
            if clone := self.hermes.workdir_clones.get(job.workdir or ""):
                jobs[clone].append(job.key)
        canonical = [latest[path].clone for path in self.config.canonical if path in latest]
        records = replace(
            clone_records(readings, canonical, self.config, self.store), jobs=jobs, hermes=self._checkout
        )
        unread = len(self.paths) - len(latest)
        return judge_clones(
            readings, unread, self._discovery.problems, self.config.file.clones.search, records, now
        )

    def _profiles(self, now: float) -> Panel:
        from holdshort.survey.guards import profile_guards
        from holdshort.verdicts.profiles import judge_profiles

        return judge_profiles(
            self.hermes.listing, self.hermes.settings, profile_guards(self.hermes, self.store), now
        )

    def _gateways(self, now: float) -> Panel:
        from holdshort.verdicts.gateways import judge_gateways
        from holdshort.verdicts.profiles import no_hermes

        waiting = {
            each.store.profile: each.store.problem or [job.key for job in each.store.jobs if job.enabled]
            for each in self._schedulers
            if each.idle_because
        }
        no_api = self.config.file.gateways.no_api
        return judge_gateways(self.hermes.gateways, waiting, no_api, no_hermes(self.hermes.listing), now)

    def _cron(self, now: float) -> Panel:
        from holdshort.verdicts.cron import judge_cron
        from holdshort_probes.crontab import read_crontab

        hermes, listing = self.hermes, self.hermes.listing
        crontab = read_crontab()
        return judge_cron(
            self._schedulers,
            hermes.gateways,
            crontab,
            hermes.workdir_clones,
            listing.problem,
            tilde(listing.root),
            now,
        )

    def _queue(self, now: float) -> Panel:
        try:
            with self.store.reading() as db:
                return judge_queue(queue.open_requests(db), now)
        except StoreError as error:
            return unreadable_queue(Problem(str(self.store.path), str(error).rpartition(": ")[2]), now)

    @cached_property
    def _schedulers(self) -> "list[Scheduler]":
        from holdshort.survey.guards import job_guards
        from holdshort.verdicts.cron import Scheduler, why_idle
        from holdshort_probes.ledger import Ledger, read_ledger

        schedulers, guards = [], job_guards(self.hermes, self.store)
        for entry, store in zip(self.hermes.homes, self.hermes.stores, strict=True):
            settings = self.hermes.settings.get(entry.name)
            ledger = read_ledger(entry.path) if store.jobs else Ledger()
            schedulers.append(
                Scheduler(
                    store,
                    ledger,
                    settings,
                    why_idle(store, self.hermes.gateways, settings, time.time()),
                    guards,
                )
            )
        return schedulers
