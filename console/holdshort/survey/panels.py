"""From the latest observations to panels. Each panel imports only what it needs."""

import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from holdshort.config.load import Config
from holdshort.model.panels import Panel, PanelName
from holdshort.model.passes import PassInfo
from holdshort.store import measurements, outbox, queue
from holdshort.store.database import Store, StoreError
from holdshort.survey.clones import WatchedClones
from holdshort.survey.hermes import Hermes
from holdshort.survey.history import chronicle
from holdshort.text import seconds
from holdshort.verdicts.findings import unmeasured_panel
from holdshort.verdicts.notifications import unsent_rows
from holdshort.verdicts.queue import judge_queue, unreadable_queue
from holdshort_probes.runner import current_scope


class Survey:
    def __init__(
        self, config: Config, store: Store, clone_changed: Callable[[], None] = lambda: None
    ) -> None:
        self.config = config
        self.store = store
        self.hermes = Hermes()
        self.clones = WatchedClones(config, store, clone_changed)

    def choose_clones(self) -> set[str]:
        """Returns those that are new."""
        return self.clones.choose(self.config, self.hermes)

    def panel(self, name: PanelName) -> Panel:
        """Judged, recorded, and with what the history adds."""
        panel = _or_unmeasured(name, lambda: self.judge(name))
        if name == "queue" or current_scope().cancelled:  # a cancelled probe saw nothing
            return panel
        scope, keep = self.history_scope(name), seconds(self.config.file.history.keep)
        return _or_unmeasured(name, lambda: chronicle(panel, self.store, scope, keep, time.time()))

    def judge(self, name: PanelName) -> Panel:
        judges: dict[PanelName, Callable[[float], Panel]] = {
            "clones": lambda now: self.clones.panel(self.config, self.hermes, now),
            "profiles": self._profiles,
            "gateways": self._gateways,
            "cron": self._cron,
            "queue": self._queue,
        }
        return judges[name](time.time())

    def history_scope(self, name: PanelName) -> str:
        return "" if name == "clones" else str(self.hermes.listing.root)

    def passes(self) -> tuple[PassInfo, ...]:
        specs, last = self.config.file.passes, {}
        with suppress(StoreError), self.store.reading() as db:
            last = {name: measurements.last_pass_named(db, name) for name in specs}
        return tuple(
            PassInfo(name, self.config.expand(spec.clone), spec.params, last.get(name))
            for name, spec in specs.items()
        )

    def _profiles(self, now: float) -> Panel:
        from holdshort.survey.guards import profile_guards
        from holdshort.verdicts.profiles import judge_profiles

        hermes = self.hermes
        return judge_profiles(hermes.listing, hermes.settings, profile_guards(hermes, self.store), now)

    def _gateways(self, now: float) -> Panel:
        from holdshort.verdicts.gateways import judge_gateways
        from holdshort.verdicts.profiles import no_hermes

        hermes, no_api = self.hermes, self.config.file.gateways.no_api
        idle = (each.store for each in hermes.schedulers if each.idle_because)
        waiting = {
            each.profile: each.problem or [job.key for job in each.jobs if job.enabled] for each in idle
        }
        return judge_gateways(hermes.gateways, waiting, no_api, no_hermes(hermes.listing), now)

    def _cron(self, now: float) -> Panel:
        from holdshort.survey.guards import job_guards
        from holdshort.verdicts.cron import judge_cron
        from holdshort.verdicts.jobs import JobRecords
        from holdshort_probes.crontab import read_crontab

        hermes = self.hermes
        records = JobRecords(job_guards(hermes, self.store, self.config), hermes.workdir_clones)
        return judge_cron(hermes.listing, hermes.schedulers, read_crontab(), records, now)

    def _queue(self, now: float) -> Panel:
        try:
            with self.store.reading() as db:
                panel = judge_queue(queue.open_requests(db), now)
        except StoreError as error:
            return unreadable_queue(error.problem, now)
        return replace(panel, rows=(*unsent_rows(outbox.unsent(self.store), now), *panel.rows))


def _or_unmeasured(name: PanelName, make: Callable[[], Panel]) -> Panel:
    """A source that we did not foresee must not take the other panels with it."""
    try:
        return make()
    except Exception as error:
        return unmeasured_panel(name, f"could not be measured: {type(error).__name__}: {error}", time.time())
