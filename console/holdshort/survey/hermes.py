"""One look at Hermes. Each part is read when first needed and then shared, so that the panels agree."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from holdshort import secrets
from holdshort_probes.cron import Job, JobStore, read_jobs
from holdshort_probes.discovery import enclosing_clone
from holdshort_probes.files import Unreadable, read_bytes
from holdshort_probes.hermes import hermes_root
from holdshort_probes.profiles import Entry, Listing, read_listing

if TYPE_CHECKING:
    from holdshort.verdicts.schedulers import Scheduler
    from holdshort_probes.gateways import Gateways
    from holdshort_probes.settings import Settings


class Hermes:
    def __init__(self, gateways_before: Gateways | None = None) -> None:
        self._latest_gateways = gateways_before

    def again(self) -> Hermes:
        """A new look, in which a recent good answer from /health still stands."""
        return Hermes(self._latest_gateways)

    @cached_property
    def listing(self) -> Listing:
        return read_listing(hermes_root())

    @cached_property
    def homes(self) -> list[Entry]:
        """Folders whose jobs some release would run, or might. A backup such as `writer.bak` is not one."""
        return [
            entry
            for entry in self.listing.folders
            if entry.exclusion in (None, "ghost", "case", "unreadable")
        ]

    @cached_property
    def settings(self) -> dict[str, Settings]:
        from holdshort_probes.settings import read_settings

        entries = {entry.name: entry for entry in (*self.homes, *self.listing.entries) if entry.registered}
        settings = {name: read_settings(entry.path) for name, entry in entries.items()}
        for each in settings.values():
            secrets.learn(each.flat_config, public=entries)
            secrets.learn_env(each.env, public=entries)
        return settings

    @cached_property
    def gateways(self) -> Gateways:
        from holdshort_probes.gateways import read_gateways

        self._latest_gateways = read_gateways(self.listing, lambda: self.settings, self._latest_gateways)
        return self._latest_gateways

    @cached_property
    def job_stores(self) -> list[JobStore]:
        return [read_jobs(entry.name, entry.path) for entry in self.homes]

    @cached_property
    def jobs(self) -> list[Job]:
        return [job for store in self.job_stores for job in store.jobs]

    @cached_property
    def schedulers(self) -> list[Scheduler]:
        from holdshort.verdicts.schedulers import scheduler_of
        from holdshort_probes.ledger import Ledger, read_ledger

        def read(store: JobStore) -> Scheduler:
            ledger = read_ledger(store.home) if store.jobs else Ledger()
            return scheduler_of(store, ledger, self.settings.get(store.profile), self.gateways, time.time())

        return [read(store) for store in self.job_stores]

    @cached_property
    def workdir_clones(self) -> dict[str, str]:
        workdirs = {job.workdir for job in self.jobs if job.workdir and job.workdir_exists}
        return {workdir: clone for workdir in workdirs if (clone := enclosing_clone(workdir))}

    def job(self, key: str) -> Job | None:
        return next((job for job in self.jobs if job.key == key), None)

    def clone_of(self, job: Job) -> str | None:
        return self.workdir_clones.get(job.workdir or "")

    def home_of(self, profile: str) -> Entry | None:
        return next((entry for entry in self.listing.folders if entry.name == profile), None)

    def learn_secrets(self) -> None:
        """Quick enough for every command: no YAML is parsed. Reading `settings` adds what only parsing shows."""
        if not self.homes:
            return
        from holdshort_probes.envfile import read_env

        profiles = {entry.name for entry in self.homes}
        for entry in self.homes:
            with suppress(Unreadable):
                secrets.learn_env(read_env(entry.path / ".env"), public=profiles)
            for name in ("config.yaml", "auth.json"):
                with suppress(Unreadable):
                    secrets.learn_from_text(
                        os.fsdecode(read_bytes(entry.path / name) or b""), public=profiles
                    )

    def learn_every_secret(self) -> None:
        """For what shows or stores whole texts that an agent or a program wrote."""
        self.learn_secrets()
        self.settings  # noqa: B018
