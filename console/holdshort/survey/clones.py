"""Which clones are watched, and their panel."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from holdshort.config.load import Config
from holdshort.model.panels import Panel
from holdshort.store import measurements, standing
from holdshort.store.database import Store, StoreError
from holdshort.survey.hermes import Hermes
from holdshort.survey.records import clone_records
from holdshort.survey.sweep import CloneSweep
from holdshort.text import seconds
from holdshort.verdicts.clones import judge_clones
from holdshort.verdicts.twins import by_remote
from holdshort_probes.clones import Clone, NoClone
from holdshort_probes.discovery import Discovery, discover
from holdshort_probes.hermes import Checkout, read_checkout
from holdshort_probes.remotes import Remotes


class WatchedClones:
    def __init__(self, config: Config, store: Store, changed: Callable[[], None] = lambda: None) -> None:
        self.sweep = CloneSweep(Remotes(store.folder, seconds(config.file.clones.timeout)), changed)
        with suppress(StoreError), store.reading():
            pass  # it makes the state folder, where the sweep keeps its cache
        self.paths: set[str] = set()
        self._store = store
        self._discovery = Discovery((), ())
        self._checkout: Checkout | None = None
        self._recorded: dict[str, float] = {}

    def choose(self, config: Config, hermes: Hermes) -> set[str]:
        """Search the disk, add the clones that are named, and return those that are new."""
        settings, expand = config.file.clones, config.expand
        remotes = self.sweep.remotes
        remotes.deadline, remotes.connections.share = seconds(settings.timeout), settings.share_ssh
        remotes.cache.trim()
        ignore = [expand(each) if each.startswith(("~", "/")) else f"*/{each}" for each in settings.ignore]
        self._discovery = discover(map(expand, settings.search), ignore)
        self._checkout = read_checkout(hermes.listing.root)
        self.sweep.checkout = self._checkout
        own = [self._checkout.path] if self._checkout else []
        named = (*config.named_clones, *hermes.workdir_clones.values(), *own)
        before, self.paths = self.paths, {*self._discovery.clones, *self._locked_away(), *named}
        self.sweep.watch_only(self.paths)
        return self.paths - before

    @property
    def any_guarded(self) -> bool:
        clones = (reading.clone for reading in self.sweep.readings.copy().values())
        return any(isinstance(clone, Clone) and clone.guarded for clone in clones)

    def record_fetches(self) -> None:
        answers = {path: reading.answer for path, reading in self.sweep.readings.copy().items()}
        good = {path: answer.at for path, answer in answers.items() if answer and not answer.error}
        if new := dict(good.items() - self._recorded.items()):
            with suppress(StoreError), self._store.writing(announce=False) as db:
                measurements.record_fetches(db, new)
                self._recorded = good

    def panel(self, config: Config, hermes: Hermes, now: float) -> Panel:
        named = frozenset(config.named_clones)
        latest = {path: reading for path, reading in self.sweep.readings.copy().items() if path in self.paths}
        gone = {
            path for path, each in latest.items() if isinstance(each.clone, NoClone) and each.clone.missing
        }
        readings = [reading for path, reading in latest.items() if path in named or path not in gone]
        jobs = defaultdict(list)
        for job in hermes.jobs:
            if clone := hermes.clone_of(job):
                jobs[clone].append(job.key)
        canonical = by_remote(latest[path].clone for path in config.canonical if path in latest)
        stored = clone_records(readings, self._store)
        records = replace(stored, canonical=canonical, named=named, jobs=jobs, hermes=self._checkout)
        unread = len(self.paths) - len(latest)
        return judge_clones(
            readings, unread, self._discovery.problems, config.file.clones.search, records, now
        )

    def _locked_away(self) -> list[str]:
        """Clones seen before, in folders that the search can no longer enter. They have not gone."""
        if closed := tuple(f"{folder}/" for folder in self._discovery.closed):
            with suppress(StoreError), self._store.reading() as db:
                return [path for path in standing.load(db, "clones", "") if f"{path}/".startswith(closed)]
        return []
