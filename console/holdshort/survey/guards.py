"""What is guarded: what our store says was installed, beside what is on disk."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from holdshort.config.load import Config
from holdshort.store import guards
from holdshort.store.database import Store, StoreError
from holdshort.survey.hermes import Hermes
from holdshort.survey.installs import install_fault, store_fault
from holdshort.text import some, tilde
from holdshort.variables import STATED_PROFILE
from holdshort.verdicts.guards import JobGuard, ProfileGuard
from holdshort_probes.complaints import short_reason
from holdshort_probes.cron import Job
from holdshort_probes.discovery import discover
from holdshort_probes.files import Unreadable, modified, read_bytes, read_text
from holdshort_probes.git import GitError, config_in_effect
from holdshort_probes.guards import (
    FORMAT,
    monitor_name,
    parks_pushes,
    passes_rule_through,
    plugin_enabled,
    plugin_folder,
    read_plugin,
    read_wrapper,
    wrapper_name,
)
from holdshort_probes.profiles import Entry
from holdshort_probes.push_rule import escaping_remotes, open_prefixes, outdated_fault, whole_addresses
from holdshort_probes.toolchain import version_number

SERVES_OWN_ENV_SINCE = (0, 21, 5)  # before it, a gateway keeps a profile's `.env` from the profiles it serves

_OUTDATED = "an older release wrote it, and it lacks today's protections"


def job_guards(hermes: Hermes, store: Store, config: Config | None = None) -> dict[str, JobGuard]:
    """With `config`, also whether each gate's pass still fits its job."""
    expected, gates, installs = {}, {}, {}
    with suppress(StoreError), store.reading() as db:
        expected, installs = guards.installed(db, "job"), guards.installed(db, "install")
        gates = guards.gates(db)
    found = {}
    for home, jobs in zip(hermes.homes, hermes.job_stores, strict=True):
        for job in jobs.jobs:
            if job.script == wrapper_name(job.id) or job.key in expected:
                wrapper, gate = read_wrapper(home.path, job.id), gates.get(job.key)
                name = wrapper.pass_name if wrapper else gate.name if gate else None
                fault = _gate_fault(job, home, installs) or _plugin_fault(home, hermes, installs)
                if (
                    config
                    and wrapper
                    and (misfit := pass_misfit(job, wrapper.pass_name, wrapper.clone, config))
                ):
                    name, fault = None, fault or f"every run is skipped: {misfit}"
                found[job.key] = JobGuard(
                    pass_name=name,
                    fault=fault or store_fault(store),
                    caveat=_awaits_restart(home, hermes, store),
                    installed_at=expected.get(job.key),
                    gate=gate,
                )
    return found


def profile_guards(hermes: Hermes, store: Store) -> dict[str, ProfileGuard]:
    expected, installs = {}, {}
    with suppress(StoreError), store.reading() as db:
        expected, installs = guards.installed(db, "profile"), guards.installed(db, "install")
    found = {}
    for home in hermes.homes:
        if (settings := hermes.settings.get(home.name)) is None:
            continue
        has_plugin = plugin_folder(home.path).is_dir() and not read_plugin(home.path).gates_only
        if home.name in expected or has_plugin or parks_pushes(settings.env):
            seen_at = modified(store.folder / "seen" / home.name) or 0
            found[home.name] = ProfileGuard(
                fault=next(filter(None, _profile_faults(home, hermes, installs)), store_fault(store)),
                caveat=_out_of_reach(home, hermes) or _awaits_restart(home, hermes, store),
                seen_at=seen_at if seen_at >= _installed_at(home) else None,
            )
    return found


def guards_on_disk(config: Config, hermes: Hermes) -> bool:
    """Whether any that can be found without the store leads to it."""
    state = str(config.places.state)
    if any(state in read_plugin(home.path).command for home in hermes.homes):
        return True
    found = discover(map(config.expand, config.file.clones.search), ()).clones
    for clone in {*found, *config.named_clones, *hermes.workdir_clones.values()}:
        with suppress(Unreadable):
            own = os.fsdecode(read_bytes(Path(clone, ".git/config")) or b"")
            if re.search(rf"remote-holdshort = .*[ ']{re.escape(state)}[ ']", own):
                return True
    return False


def pass_misfit(job: Job, name: str, clone: str, config: Config) -> str | None:
    spec = config.file.passes.get(name)
    if spec is None or config.expand(spec.clone) != clone:
        return f"the config no longer has a pass {name} on {tilde(clone)}"
    return (
        None
        if works_in(job, clone)
        else f"its workdir is {tilde(job.workdir or 'unset')}, not in {tilde(clone)}"
    )


def works_in(job: Job, clone: str) -> bool:
    return bool(job.workdir and Path(os.path.realpath(job.workdir)).is_relative_to(clone))


def clones_of_jobs(profile: str, hermes: Hermes) -> list[str]:
    return sorted(
        {clone for job in hermes.jobs if job.profile == profile and (clone := hermes.clone_of(job))}
    )


def _gate_fault(job: Job, home: Entry, installs: Mapping[str, float]) -> str | None:
    if job.script != wrapper_name(job.id):
        return "its script is no longer our gate"
    if (wrapper := read_wrapper(home.path, job.id)) is None:
        return "its gate script has gone"
    if wrapper.profile != job.profile:
        return f"its gate was copied from {wrapper.profile}"
    if wrapper.format < FORMAT:
        return _OUTDATED
    if (job.monitor_script or job.monitor_url) and job.monitor_script != monitor_name(job.id):
        return "its monitor runs ahead of the gate, and would lose a change while the pass blocks"
    return install_fault(wrapper.command[0], installs)


def _plugin_fault(home: Entry, hermes: Hermes, installs: Mapping[str, float]) -> str | None:
    plugin, settings = read_plugin(home.path), hermes.settings.get(home.name)
    if not plugin.command:
        return "its plugin has gone"
    if plugin.profile != home.name:
        return f"its plugin was copied from {plugin.profile}"
    if not (settings and plugin_enabled(settings.config)):
        return "its plugin is disabled"
    return _OUTDATED if plugin.format < FORMAT else install_fault(plugin.command[0], installs)


def _profile_faults(home: Entry, hermes: Hermes, installs: Mapping[str, float]) -> Iterator[str | None]:
    settings = hermes.settings[home.name]
    if (stated := settings.env.get(STATED_PROFILE, home.name)) != home.name:
        yield f"its guard was copied from {stated}"
    yield _plugin_fault(home, hermes, installs)
    if not parks_pushes(settings.env):
        yield "its .env no longer parks pushes"
    if settings.terminal_backend == "local" and not passes_rule_through(settings.config, settings.env):
        yield "terminal.env_passthrough no longer lists the push rule"
    env = {**os.environ, **settings.env}
    yield _rule_fault(env)
    for clone in clones_of_jobs(home.name, hermes):
        if escapes := list(escaping_remotes(clone, env)):
            yield f"pushes from {tilde(clone)} to {some(escapes)} get round it"


def _rule_fault(env: Mapping[str, str]) -> str | None:
    """The user's own git settings can beat the rule in a profile's `.env`."""
    try:
        config = config_in_effect("/", env)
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


def _out_of_reach(home: Entry, hermes: Hermes) -> str | None:
    if (backend := hermes.settings[home.name].terminal_backend) != "local":
        return f"its {backend} backend parks no push; use holdshort guard clone where its commands run"
    if host := hermes.gateways.multiplexer_of(home.name):
        version = version_number(host.claims.code_version)
        if not host.claims.newer or (0,) * 3 < version < SERVES_OWN_ENV_SINCE:
            cure = "update Hermes, or use holdshort guard clone on its clones"
            return f"{host.profile}'s gateway serves it without this guard; {cure}"
    return None


def _awaits_restart(home: Entry, hermes: Hermes, store: Store) -> str | None:
    gateway = hermes.gateways.multiplexer_of(home.name) or hermes.gateways.of(home.name)
    if not (gateway and gateway.process and gateway.process.started_at < _installed_at(home)):
        return None
    with suppress(Unreadable):  # it loads the plugins of a profile that is new to it
        if str(gateway.process.pid) in (read_text(store.folder / "seen" / home.name) or "").split():
            return None
    return (
        f"its plugin is not called until {gateway.profile}'s gateway (pid {gateway.process.pid}) is restarted"
    )


def _installed_at(home: Entry) -> float:
    return modified(plugin_folder(home.path) / "guard.json") or 0
