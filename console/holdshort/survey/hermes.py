"""One look at Hermes. Each part is read when first needed and then shared, so that the panels agree."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from holdshort import secrets
from holdshort_probes.cron import Job, JobStore, read_jobs
from holdshort_probes.discovery import enclosing_clone
from holdshort_probes.files import Unreadable
from holdshort_probes.hermes import hermes_root
from holdshort_probes.profiles import Entry, Listing, read_listing

if TYPE_CHECKING:
    from holdshort_probes.gateways import Gateways
    from holdshort_probes.settings import Settings


class Hermes:
    def __init__(self, gateways_before: Gateways | None = None) -> None:
        self._gateways_before = gateways_before

    @cached_property
    def listing(self) -> Listing:
        return read_listing(hermes_root())

    @cached_property
    def homes(self) -> list[Entry]:
        """Folders whose jobs some release would run. A backup such as `writer.bak` is not one."""
        return [entry for entry in self.listing.folders if entry.exclusion in (None, "ghost", "case")]

    @cached_property
    def settings(self) -> dict[str, Settings]:
        from holdshort_probes.settings import read_settings

        entries = {entry.name: entry for entry in (*self.homes, *self.listing.entries) if entry.registered}
        settings = {name: read_settings(entry.path) for name, entry in entries.items()}
        for each in settings.values():
            secrets.learn({**each.flat_config, **each.env})
        return settings

    @cached_property
    def gateways(self) -> Gateways:
        from holdshort_probes.gateways import read_gateways

        return read_gateways(self.listing, lambda: self.settings, self._gateways_before)

    @cached_property
    def stores(self) -> list[JobStore]:
        return [read_jobs(entry.name, entry.path) for entry in self.homes]

    @cached_property
    def jobs(self) -> list[Job]:
        return [job for store in self.stores for job in store.jobs]

    @cached_property
    def workdir_clones(self) -> dict[str, str]:
        workdirs = {job.workdir for job in self.jobs if job.workdir and job.workdir_exists}
        return {workdir: clone for workdir in workdirs if (clone := enclosing_clone(workdir))}

    def home_of(self, profile: str) -> Entry | None:
        return next((entry for entry in self.listing.folders if entry.name == profile), None)

    def learn_secrets(self) -> None:
        """Those of `.env` files only, which is quick enough for every command. Reading `settings` adds the YAML's."""
        for entry in self.homes:
            from holdshort_probes.envfile import read_env

            with suppress(Unreadable):
                secrets.learn(read_env(entry.path / ".env"))
