"""Each profile's gateway: the process that holds its lock, joined by pid to the kernel's listeners."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import psutil
from msgspec import Struct
from msgspec.structs import replace

from holdshort_probes.api import Api, Health, api_settings, read_health
from holdshort_probes.confidential import Confidential
from holdshort_probes.cron import read_tick
from holdshort_probes.files import Problem, dig, modified
from holdshort_probes.gateway_files import Claims, Pause, Record, read_claims, read_pause
from holdshort_probes.hermes import checkout_above
from holdshort_probes.hermes_code import head_then_and_now
from holdshort_probes.kernel import Listener, Process, Sockets, describe, read_process, read_sockets
from holdshort_probes.locks import lock_holders
from holdshort_probes.profiles import Entry, Listing
from holdshort_probes.runner import pool
from holdshort_probes.settings import Settings, read_settings, truthy
from holdshort_probes.units import Unit, read_units

HEALTH_EVERY = 60
START_LIMIT = 90
BOT_TOKENS = ("TELEGRAM_BOT_TOKEN", "DISCORD_BOT_TOKEN", "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN")


class Gateway(Confidential, frozen=True):
    profile: str
    home: Path
    claims: Claims
    processes: tuple[Process, ...]  # oldest first; more than one is a duplicate
    impostor: Process | None  # what lives under the recorded pid, when it is not the gateway
    api: Api
    listeners: tuple[Listener, ...]
    port_holder: Listener | None  # someone else's socket on the address that the settings name
    port_holder_name: str | None
    calling_out: bool
    starting: bool
    multiplexes: bool  # or did, when it last ran
    standalone: bool  # no other gateway may serve it
    pause: Pause | None
    ticked_at: float | None
    settings_saved_at: Mapping[str, float]  # by file name
    settings_read_at: float | None  # by its process
    changed_code: str | None
    units: tuple[Unit, ...]
    settings_problems: tuple[Problem, ...]
    token_digests: Mapping[str, bytes]
    health: Health | None = None

    @property
    def process(self) -> Process | None:
        return self.processes[0] if self.processes else None

    @property
    def api_listener(self) -> Listener | None:
        return _on_port(self.listeners, self.api) if self.api.enabled else None

    @property
    def changed_settings(self) -> tuple[str, ...]:
        return self.saved_since(self.settings_read_at)

    @property
    def needs_a_host(self) -> bool:
        return not (self.process or self.standalone or self.claims.parked)

    def saved_since(self, at: float | None) -> tuple[str, ...]:
        return tuple(name for name, saved in self.settings_saved_at.items() if at and saved > at)

    def would_serve(self, profile: str) -> bool:
        """Releases after 0.19 take up every profile that needs a host, also one made while they run."""
        if self.claims.newer:
            return self.multiplexes or (self.starting and not self.standalone)
        return self.multiplexes and profile in self.claims.served


class Gateways(Struct, frozen=True):
    read_at: float
    gateways: tuple[Gateway, ...]
    problem: Problem | None = None

    def of(self, profile: str) -> Gateway | None:
        return next((gateway for gateway in self.gateways if gateway.profile == profile), None)

    def multiplexer_of(self, profile: str) -> Gateway | None:
        """The running gateway that serves it."""
        hosts = (each for each in self._running if each.multiplexes and each.profile != profile)
        return next((host for host in hosts if profile in host.claims.served), None)

    def host_of(self, profile: str) -> Gateway | None:
        """For a profile without a process: the gateway that serves it, is about to, or did until it ended."""
        if (own := self.of(profile)) is None or own.process:
            return None
        if serving := self.multiplexer_of(profile):
            return serving
        if not own.needs_a_host:
            return None
        hosts = [each for each in self.gateways if each.would_serve(profile)]
        # Whichever ran last has the say, and that may be the profile's own gateway.
        latest = max((own, *hosts), key=lambda each: (bool(each.process), each.claims.last_trace_at or 0))
        return None if latest is own else latest

    def tickers_of(self, profile: str) -> list[Gateway]:
        """The running gateways that should tick its jobs. After 0.19 even one that serves no other does."""
        if (own := self.of(profile)) is None:
            return []
        if own.process:
            return [own]
        return [each for each in self._running if each.claims.newer and own.needs_a_host]

    def pause_of(self, profile: str) -> Pause | None:
        """Its own first, since resuming a profile ends both. 0.19 knows of no pause."""
        own = self.of(profile)
        runner = self.host_of(profile) or own
        if runner and runner.process and runner.claims.older:
            return None
        return next((each.pause for each in (own, self.of("default")) if each and each.pause), None)

    @property
    def _running(self) -> list[Gateway]:
        return [each for each in self.gateways if each.process]


class _Host(NamedTuple):
    """Read once for all gateways, so that they agree with each other."""

    root: Path
    lock_holders: Mapping[str, list[int]]
    sockets: Sockets
    units: list[Unit]


def read_gateways(
    listing: Listing, all_settings: Callable[[], Mapping[str, Settings]], before: Gateways | None = None
) -> Gateways:
    """With `before`, a recent good answer from /health stands, with its time: each costs the gateway a log line."""
    if not listing.entries:
        return Gateways(time.time(), (), listing.problem)
    try:
        with pool(2) as threads:  # the kernel is slow to list both, and meanwhile the YAML can be parsed
            locks, table = threads.submit(lock_holders), threads.submit(read_sockets)
            settings = all_settings()
        holders, sockets = locks.result(), table.result()
    except (OSError, psutil.Error) as error:
        return Gateways(time.time(), (), Problem("the kernel's lock and socket tables", str(error)))
    host = _Host(listing.root, holders, sockets, read_units(listing.root))

    def read(entry: Entry) -> Gateway:
        gateway = _gateway(entry, settings.get(entry.name) or read_settings(entry.path), host)
        return replace(gateway, health=_health(gateway, before.of(entry.name) if before else None))

    # A folder that Hermes does not list can still be run by HERMES_HOME.
    homes = [
        each for each in listing.folders if each.exclusion in (None, "unreadable") or _lock(each) in holders
    ]
    with pool(16) as threads:  # a frozen gateway costs its health deadline
        gateways = tuple(threads.map(read, homes))
    return Gateways(time.time(), gateways, listing.problem)


def _health(gateway: Gateway, before: Gateway | None) -> Health | None:
    if (listener := gateway.api_listener) is None:
        return None
    last = before.health if before and before.api_listener == listener else None
    if last and not last.fault and time.time() - last.at < HEALTH_EVERY:
        return last
    return read_health(listener.host, listener.port)


def _lock(entry: Entry) -> str:
    return str(entry.real_path / "gateway.lock")


def _gateway(entry: Entry, settings: Settings, host: _Host) -> Gateway:
    claims = read_claims(entry.path)
    processes = _processes(host.lock_holders.get(_lock(entry), []), claims)
    process = processes[0] if processes else None
    api = api_settings(settings, process.env if process else {}, newer=claims.newer)
    listeners, holder = _listeners_and_holder(processes, api, host.sockets)
    tokens = {name: settings.env.get(name, "").strip() for name in BOT_TOKENS}
    return Gateway(
        profile=entry.name,
        home=entry.path,
        claims=claims,
        processes=processes,
        impostor=read_process(claims.records[0].pid) if claims.records and not process else None,
        api=api,
        listeners=listeners,
        port_holder=holder,
        port_holder_name=describe(holder.pid) if holder else None,
        calling_out=any(each.pid in host.sockets.calling_out for each in processes),
        starting=_starting(claims, process) if process else False,
        multiplexes=_multiplexes(claims, settings, process),
        standalone=entry.name != "default" and truthy(dig(settings.config, "gateway", "standalone")),
        pause=read_pause(entry.name, entry.path),
        ticked_at=read_tick(entry.path)[0],
        settings_saved_at={name: at for name, at in settings.changed_at.items() if at <= time.time()},
        settings_read_at=_settings_read_at(claims, process) if process else None,
        changed_code=_changed_code(claims, process, host.root) if process else None,
        units=tuple(unit for unit in host.units if unit.home == entry.real_path),
        settings_problems=settings.problems,
        token_digests={name: sha256(token.encode()).digest() for name, token in tokens.items() if token},
    )


def _listeners_and_holder(
    processes: tuple[Process, ...], api: Api, sockets: Sockets
) -> tuple[tuple[Listener, ...], Listener | None]:
    pids = {each.pid for each in processes}
    listeners = tuple(listener for listener in sockets.listeners if listener.pid in pids)
    holder = next((each for each in sockets.listeners if each.blocks(api.host, api.port)), None)
    if holder and processes and api.enabled and not _on_port(listeners, api):
        with suppress(psutil.Error):  # the "holder" may be its own forked child
            listeners = read_sockets(processes[0].pid).listeners
    return listeners, None if _on_port(listeners, api) else holder


def _on_port(listeners: tuple[Listener, ...], api: Api) -> Listener | None:
    return next((listener for listener in listeners if listener.port == api.port), None)


def _processes(holders: list[int], claims: Claims) -> tuple[Process, ...]:
    """Never by command line, which often names no profile or the wrong one."""
    found = {pid: process for pid in holders if (process := read_process(pid))}
    for record in claims.records:  # the lock of another account's process cannot be traced to its path
        if record.pid not in found and (process := read_process(record.pid)) and _names(record, process):
            found[record.pid] = process
    return tuple(sorted(found.values(), key=lambda process: process.start_ticks))


def _names(record: Record, process: Process) -> bool:
    if process.zombie:
        return False
    if record.start_ticks is None:
        return process.name == "hermes"
    return record.start_ticks == process.start_ticks


def _multiplexes(claims: Claims, settings: Settings, process: Process | None) -> bool:
    """On 0.19 `served_profiles` survives a restart with multiplexing off, so the flag must agree."""
    if not claims.served or (process and claims.state_pid != process.pid):
        return False
    flags = (
        {**(process.env if process else {}), **settings.env}.get("GATEWAY_MULTIPLEX_PROFILES"),
        settings.config.get("multiplex_profiles"),
        dig(settings.config, "gateway", "multiplex_profiles"),
    )
    return claims.newer or truthy(next((flag for flag in flags if flag is not None), False))


def _starting(claims: Claims, process: Process) -> bool:
    """Until it has its lock, it writes its pid into the state that the last process left."""
    locked_at = claims.locked_at or 0
    state_is_its_own = claims.state_pid == process.pid and (claims.state_at or 0) >= locked_at
    has_started = _has_locked(claims, process) and state_is_its_own and claims.state not in (None, "starting")
    return _is_young(process) and not has_started


def _settings_read_at(claims: Claims, process: Process) -> float | None:
    """None before it takes its lock: until then Hermes itself may write to config.yaml."""
    if _is_young(process) and not _has_locked(claims, process):
        return None
    return max(process.started_at + 1, claims.locked_at or 0)


def _has_locked(claims: Claims, process: Process) -> bool:
    return any(record.file == "gateway.lock" and record.pid == process.pid for record in claims.records)


def _is_young(process: Process) -> bool:
    return time.time() - process.started_at < START_LIMIT


def _changed_code(claims: Claims, process: Process, root: Path) -> str | None:
    programs = (each.program for each in claims.records if each.pid == process.pid)
    program = next(filter(None, programs), None)
    code_sha = claims.code_sha if claims.state_pid == process.pid else None
    checkout = checkout_above(program or "") or (code_sha and checkout_above(f"{root}/hermes-agent/hermes"))
    then, on_disk = head_then_and_now(checkout, process.started_at + 1) if checkout else (None, None)
    if on_disk and (running := code_sha or then):
        moved = not on_disk.startswith(running)
        return f"runs {running[:9]}, the checkout is at {on_disk[:9]}" if moved else None
    installed_at = modified(Path(program)) if program and program.startswith("/") else None
    return "Hermes was reinstalled since it started" if (installed_at or 0) > process.started_at + 1 else None
