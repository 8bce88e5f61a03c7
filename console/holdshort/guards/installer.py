"""Each guard with what it needs: a gate needs the plugin, and a profile the clones that its rule misses."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from holdshort.actions.askers import operator_name
from holdshort.config.load import Config
from holdshort.guards import clone, job, profile
from holdshort.guards.steps import Step
from holdshort.store import guards
from holdshort.store.database import Store
from holdshort.survey.guards import clones_of_jobs, job_guards, profile_guards
from holdshort.survey.hermes import Hermes
from holdshort_probes.cron import Job
from holdshort_probes.push_rule import escaping_remotes

_NEEDED = "needed clone"  # guarded for a profile's sake, and so released with it


class Installer:
    """Plans changes; nothing happens until their steps are applied."""

    def __init__(self, config: Config, store: Store, hermes: Hermes) -> None:
        self._config, self._store, self._hermes = config, store, hermes

    def guard_clone(self, path: str) -> Iterator[Step]:
        yield from self._recorded("clone", path, clone.plan_install(path, self._config.places))
        yield from self._bookkeeping(_NEEDED, path, present=False)

    def release_clone(self, path: str) -> Iterator[Step]:
        yield from self._recorded("clone", path, clone.plan_removal(path), removed=True)
        yield from self._bookkeeping(_NEEDED, path, present=False)

    def guard_profile(self, name: str, *more_clones: str) -> Iterator[Step]:
        home, places = self._home(name), self._config.places
        yield from self._recorded("profile", name, profile.plan_install(name, home, places))
        env = os.environ | self._hermes.settings[name].env | profile.variables_for(name, home, places)
        for path in sorted({*clones_of_jobs(name, self._hermes), *more_clones}):
            if escaping_remotes(path, env):
                if path not in self._installed("clone"):
                    yield from self._bookkeeping(_NEEDED, path, present=True)
                yield from self._recorded("clone", path, clone.plan_install(path, self._config.places))

    def release_profile(self, name: str) -> Iterator[Step]:
        yield from self._recorded("profile", name, self._plugin_for_gates(name), removed=True)
        yield from self._release_clones(name)

    def guard_job(self, target: Job, pass_name: str) -> Iterator[Step]:
        name, home = target.profile, self._home(target.profile)
        gate = list(job.plan_install(target, home, pass_name, self._hermes, self._config, self._store))
        if name in profile_guards(self._hermes, self._store):
            yield from self.guard_profile(name, self._config.expand(self._config.pass_named(pass_name).clone))
        else:
            yield from profile.plan_install(name, home, self._config.places, gates_only=True)
        yield from self._recorded("job", target.key, gate)

    def release_job(self, target: Job) -> Iterator[Step]:
        steps = job.plan_removal(target, self._home(target.profile), self._store)
        yield from self._recorded("job", target.key, steps, removed=True)
        if target.profile not in profile_guards(self._hermes, self._store):
            yield from self._plugin_for_gates(target.profile, but=target.key)

    def has_gone(self, kind: str, subject: str) -> bool:
        """A guarded profile or job that Hermes no longer has."""
        there = self._hermes.job(subject) if kind == "job" else self._hermes.home_of(subject)
        return not there and subject in self._installed(kind)

    def forget(self, kind: str, subject: str) -> Iterator[Step]:
        name, _, job_id = subject.partition("/")
        home = self._hermes.home_of(name)
        yield from self._recorded(
            kind, subject, job.plan_deletion(home.path, job_id) if home else (), removed=True
        )
        if home and name not in profile_guards(self._hermes, self._store):
            yield from self._plugin_for_gates(name)
        if kind == "profile":
            yield from self._release_clones(name)

    def _release_clones(self, name: str) -> Iterator[Step]:
        others = profile_guards(self._hermes, self._store).keys() - {name}
        still_needed = {path for other in others for path in clones_of_jobs(other, self._hermes)}
        for path in sorted(self._installed(_NEEDED).keys() - still_needed):
            yield from self.release_clone(path)

    def _plugin_for_gates(self, name: str, *, but: str = "") -> Iterator[Step]:
        """In a profile with no guard of its own, the plugin stays for as long as a gate does."""
        gated = job_guards(self._hermes, self._store).keys() - {but}
        if any(key.startswith(f"{name}/") for key in gated):
            return profile.plan_install(name, self._home(name), self._config.places, gates_only=True)
        return profile.plan_removal(self._home(name))

    def _recorded(
        self, kind: str, subject: str, plan: Iterable[Step], *, removed: bool = False
    ) -> Iterator[Step]:
        def record() -> None:
            with self._store.writing() as db:
                guards.record_guard(db, kind, subject, operator_name(), removed=removed)
                remaining = any(guards.installed(db, each) for each in ("clone", "profile", "job"))
            self._store.note_guards(installed=remaining)

        yield from (steps := list(plan))
        if not removed:
            yield from self._bookkeeping("install", sys.executable, present=True)
        if steps:
            yield Step(subject, "", record)
        elif (subject in self._installed(kind)) == removed:
            yield Step(subject, "forget its guard" if removed else "record its guard", record)

    def _bookkeeping(self, kind: str, subject: str, *, present: bool) -> Iterator[Step]:
        def record() -> None:
            with self._store.writing(announce=False) as db:
                guards.set_installed(db, kind, subject, present=present)

        if (subject in self._installed(kind)) != present:
            yield Step(subject, "", record)

    def _installed(self, kind: str) -> dict[str, float]:
        with self._store.reading() as db:  # a guard needs a store that works
            return guards.installed(db, kind)

    def _home(self, name: str) -> Path:
        return next(entry.path for entry in self._hermes.listing.entries if entry.name == name)
