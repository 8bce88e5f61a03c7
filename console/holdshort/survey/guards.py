"""What is guarded: what our store says was installed, beside what is on disk."""

import os
from collections.abc import Mapping
from contextlib import suppress

from holdshort.store import guards
from holdshort.store.database import Store, StoreError
from holdshort.survey.hermes import Hermes
from holdshort.text import some
from holdshort.variables import STATED_PROFILE
from holdshort.verdicts.guards import JobGuard, ProfileGuard
from holdshort_probes.files import modified
from holdshort_probes.git import GitError, config_in_effect, short_reason
from holdshort_probes.guards import plugin_folder, read_plugin, read_wrapper, wrapper_name
from holdshort_probes.profiles import Entry
from holdshort_probes.push_rule import interpreter_fault, open_prefixes, outdated_fault, whole_addresses


def job_guards(hermes: Hermes, store: Store) -> dict[str, JobGuard]:
    expected, gates = {}, {}
    with suppress(StoreError), store.reading() as db:
        expected, gates = guards.installed(db, "job"), guards.gates(db)
    found = {}
    for jobs in hermes.job_stores:
        for job in jobs.jobs:
            is_set = job.script == wrapper_name(job.id)
            if not (is_set or job.key in expected):
                continue
            wrapper = read_wrapper(jobs.home, job.id)
            if wrapper and is_set:
                fault = interpreter_fault(wrapper.command[0])
            else:
                fault = "its gate script has gone" if is_set else "its script is no longer our gate"
            gate = gates.get(job.key)
            name = wrapper.pass_name if wrapper else gate.name if gate else None
            found[job.key] = JobGuard(name, fault, expected.get(job.key), gate)
    return found


def profile_guards(hermes: Hermes, store: Store) -> dict[str, ProfileGuard]:
    expected = {}
    with suppress(StoreError), store.reading() as db:
        expected = guards.installed(db, "profile")
    guarded = (
        home for home in hermes.homes if home.name in expected or os.path.isdir(plugin_folder(home.path))
    )
    return {
        home.name: _profile_guard(home, hermes, store) for home in guarded if home.name in hermes.settings
    }


def _profile_guard(home: Entry, hermes: Hermes, store: Store) -> ProfileGuard:
    settings = hermes.settings[home.name]
    plugin = read_plugin(home.path, settings.config, settings.env)
    faults = [
        interpreter_fault(plugin.command[0]) if plugin.command else "its plugin has gone",
        None if plugin.enabled else "its plugin is disabled",
        _rule_fault(settings.env) if plugin.parks_pushes else "its .env no longer parks pushes",
        None
        if settings.env.get(STATED_PROFILE) in (None, home.name)
        else "it was copied from another profile",
    ]
    installed_at = modified(plugin_folder(home.path) / "guard.json") or 0
    gateway, caveat = hermes.gateways.of(home.name), None
    if (backend := settings.terminal_backend) != "local":
        caveat = f"its {backend} backend parks no push; use holdshort guard clone where its commands run"
    elif host := hermes.gateways.multiplexer_of(home.name):
        caveat = (
            f"{host.profile}'s gateway serves it without this guard; use holdshort guard clone on its clones"
        )
    elif gateway and gateway.process and gateway.process.started_at < installed_at:
        caveat = f"not in effect until its gateway (pid {gateway.process.pid}) is restarted"
    seen_at = modified(store.folder / "seen" / home.name) or 0
    return ProfileGuard(
        next(filter(None, faults), None), caveat, seen_at if seen_at >= installed_at else None
    )


def _rule_fault(env: Mapping[str, str]) -> str | None:
    """The user's own git settings can beat the rule in a profile's `.env`."""
    try:
        config = config_in_effect("/", {**os.environ, **env})
    except GitError as error:
        return f"git cannot read its settings: {short_reason(str(error))}"
    if fault := outdated_fault(config, config):
        return fault
    if prefixes := open_prefixes(config):
        return f"pushes to {some(prefixes)} get round it"
    if addresses := whole_addresses(config):
        cure = "end that pushInsteadOf rule with /, or move it into a guarded clone"
        return f"a push to exactly {some(addresses)} gets round it; {cure}"
    return None
