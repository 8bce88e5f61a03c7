"""Gateways: processes against the kernel's listeners."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from ipaddress import ip_address, ip_network

from msgspec.structs import asdict

from holdshort.model.panels import Evidence, Finding, Link, Panel, Row
from holdshort.text import clock, count, how_long, moment, quoted, tilde
from holdshort.verdicts.findings import evidence, file_finding, finding, in_order, worst_first
from holdshort.verdicts.neighbours import Neighbours, shared_findings
from holdshort.verdicts.shapes import GATEWAYS, GatewayFields
from holdshort_probes.files import Problem
from holdshort_probes.gateway_files import HEARTBEAT, STATE, Platform
from holdshort_probes.gateways import Gateway, Gateways
from holdshort_probes.kernel import Listener, Process

HEARTBEAT_LIMIT = 120  # four missed beats
START_LIMIT = 30
POLLING_PLATFORMS = ("telegram", "discord", "slack")

Waiting = Sequence[str] | Problem  # the enabled jobs that nothing ticks, or why that is not known

_TAILNET = (ip_network("100.64.0.0/10"), ip_network("fd7a:115c:a1e0::/48"))


def judge_gateways(
    seen: Gateways, waiting_jobs: Mapping[str, Waiting], no_api: Collection[str], empty: str, now: float
) -> Panel:
    neighbours = Neighbours(seen, no_api)
    rows = [_row(each, neighbours, waiting_jobs.get(each.profile, ()), now) for each in seen.gateways]
    processes = sum(len(gateway.processes) for gateway in seen.gateways)
    listening = len({listener.pid for gateway in seen.gateways for listener in gateway.listeners})
    headline = f"{count(processes, 'process', 'processes')}, {listening} listening"
    if seen.problem:
        rows.append(GATEWAYS.problem_row(seen.problem))
        headline = "unknown"
    return Panel("gateways", headline, GATEWAYS.columns, in_order(rows), empty, seen.read_at)


def reach(listener: Listener) -> str:
    address = ip_address(listener.host)
    address = getattr(address, "ipv4_mapped", None) or address
    kinds = {
        "all interfaces": address.is_unspecified,
        "loopback": address.is_loopback,
        "tailnet": any(address in network for network in _TAILNET),
        "private": address.is_private,
    }
    return next((label for label, applies in kinds.items() if applies), "public")


def _row(gateway: Gateway, neighbours: Neighbours, waiting: Waiting, now: float) -> Row:
    process, api, host = gateway.process, gateway.api, neighbours.served_by(gateway)
    runner = host or gateway
    pid = runner.process.pid if runner.process else None
    holder = neighbours.port_holder(gateway) if (api.enabled or api.port_is_set) and not host else None
    if process:
        findings = [*_live_findings(gateway, process, neighbours, now)]
        calm = _binds(gateway) or "running with no API configured; a restart will not bind one"
    elif host:
        findings, calm = [], f"served by {host.profile}, pid {pid}"
    else:
        findings = [*_down_findings(gateway, neighbours, waiting)]
        calm = "stopped on purpose" if gateway.claims.state or gateway.claims.parked else "not started"
        calm += f"; {holder} holds its port {api.port}" if holder else ""
    findings += shared_findings(gateway, neighbours)
    cells = (
        gateway.profile,
        f"pid {pid}" if pid else "",
        how_long(now - process.started_at) if process else "",
    )
    fields = GatewayFields(pid, [str(each) for each in runner.listeners], host.profile if host else None)
    seen = _evidence(gateway, _binds(runner), holder, neighbours.seen.read_at)
    jobs = () if isinstance(waiting, Problem) else waiting
    links = (Link("profiles", gateway.profile), *(Link("cron", job) for job in jobs))
    return Row(gateway.profile, cells, worst_first(findings), calm, asdict(fields), seen, links)


def _binds(gateway: Gateway) -> str:
    return ", ".join(f"{listener} ({reach(listener)})" for listener in gateway.listeners)


def _evidence(gateway: Gateway, binds: str, port_holder: str | None, read_at: float) -> Evidence:
    process, claims, api, health = gateway.process, gateway.claims, gateway.api, gateway.health
    platforms = _own_platforms(gateway, process) if process else []
    polling = any(each.name in POLLING_PLATFORMS for each in platforms)
    seen = {
        "Home": gateway.home,
        "Process": f"pid {process.pid}, started {moment(process.started_at)}"
        if process
        else "none of its own",
        "Its files say": claims.state and f"{claims.state}, pid {claims.state_pid}",
        "API settings": f"enabled on {api.host}:{api.port}" if api.enabled else "off",
        "Kernel says": f"listening on {binds}" if binds else "no listener",
        "Port held by": port_holder,
        "/health": health and f"{health.fault or 'answered 200'}, {moment(health.at)}",
        "Heartbeat": claims.heartbeat_at and f"pid {claims.heartbeat_pid}, {moment(claims.heartbeat_at)}",
        "Platforms": ", ".join(f"{each.name} reports {each.state}" for each in platforms),
        "Intake": polling and "unproven: only a message shows it",
        "Serves": gateway.multiplexes and ", ".join(claims.served),
        "Service": ", ".join(unit.name for unit in gateway.units),
        "Read": moment(read_at),
    }
    return evidence(seen)


def _down_findings(gateway: Gateway, neighbours: Neighbours, waiting: Waiting) -> Iterator[Finding]:
    claims, profile = gateway.claims, gateway.profile
    unreadable = [problem for problem in claims.problems if not problem.malformed]
    has_pid_file = any(record.file == "gateway.pid" for record in claims.records)
    if unreadable:
        yield file_finding(unreadable[0])
    elif claims.state == "startup_failed":
        holder = neighbours.port_holder(gateway)
        cause = f"port {gateway.api.port} is held by {holder}" if holder else claims.exit_reason
        summary = f"down: failed to start: {cause or 'no reason given'}"
        yield finding("gateway.startup_failed", summary, profile=profile)
    elif claims.records and not claims.parked and (claims.state not in (None, "stopped") or has_pid_file):
        record, impostor = claims.records[0], gateway.impostor
        fate = "is gone" if not impostor else "is a zombie" if impostor.zombie else f"is now {impostor.name}"
        source = "pid file" if has_pid_file else "state file"
        yield finding("gateway.crashed", f"down: {source} names {record.pid}, which {fate}", profile=profile)
    elif claims.restart_requested and not claims.parked:
        summary = "down: it stopped to restart, and nothing brought it back"
        yield finding("gateway.crashed", summary, profile=profile)
    elif isinstance(waiting, Problem):
        yield finding("file.unreadable", "stopped, and its jobs could not be read", file=tilde(waiting.path))
    elif waiting:
        summary = f"stopped, with {count(len(waiting), 'job')} waiting on it"
        yield finding("gateway.jobs_waiting", summary, profile=profile)
    elif claims.problems:
        yield from map(file_finding, claims.problems)


def _live_findings(
    gateway: Gateway, process: Process, neighbours: Neighbours, now: float
) -> Iterator[Finding]:
    profile = gateway.profile
    if len(gateway.processes) > 1:
        pids = " and ".join(str(each.pid) for each in gateway.processes)
        yield finding("gateway.duplicate", f"duplicate: pids {pids} both run it")
    if process.frozen:
        yield finding("gateway.unresponsive", "the process is suspended")
    elif gateway.health and gateway.health.fault:
        yield finding("gateway.unresponsive", f"listens, but /health fails: {gateway.health.fault}")
    yield from _api_findings(gateway, process, neighbours, now)
    yield from _heartbeat_findings(gateway, process, now)
    yield from _platform_findings(gateway, process)
    if gateway.changed_code:
        yield finding("gateway.old_code", f"restart needed: {gateway.changed_code}")
    if gateway.changed_settings:
        summary = f"{' and '.join(gateway.changed_settings)} changed since it started"
        yield finding("gateway.old_config", summary, profile=profile)


def _platform_findings(gateway: Gateway, process: Process) -> Iterator[Finding]:
    profile = gateway.profile
    for problem in gateway.claims.problems:
        if problem.path.endswith(STATE):
            summary = f"its platforms are unknown: {STATE}: {problem.cause}"
            yield finding("file.unreadable", summary, file=tilde(problem.path))
    for platform in _own_platforms(gateway, process):
        if platform.name == "api_server":
            continue
        cause = f": {platform.error}" if platform.error else ""
        if platform.state == "fatal":
            yield finding("gateway.platform_down", f"{platform.name} gave up{cause}", profile=profile)
        elif platform.state == "retrying":
            yield finding("gateway.platform_retrying", f"{platform.name} is retrying{cause}")
        elif platform.state == "connected" and _polls(platform, gateway) and not gateway.calling_out:
            yield finding("gateway.deaf", f"{platform.name} claims to be connected, but it has no connection")


def _api_findings(
    gateway: Gateway, process: Process, neighbours: Neighbours, now: float
) -> Iterator[Finding]:
    api, profile, env = gateway.api, gateway.profile, quoted(gateway.home / ".env")
    if gateway.api_listener:
        return
    if unreadable := [problem for problem in gateway.settings_problems if not problem.malformed]:
        yield from map(file_finding, unreadable)  # so whether it should listen is not known
    elif api.enabled:
        errors = {each.name: each.error for each in _own_platforms(gateway, process)}
        if api.key_fault:
            cause, cure = api.key_fault, f"Set API_SERVER_KEY (16 characters or more) in {env}"
        elif holder := neighbours.port_holder(gateway):
            cause, cure = f"port {api.port} is held by {holder}", f"Set a free API_SERVER_PORT in {env}"
        elif gateway.changed_settings:
            cause, cure = f"port {api.port} was set after it started", "Nothing to edit"
        elif now - process.started_at < START_LIMIT and gateway.claims.state in (None, "starting"):
            yield finding("gateway.starting", "starting: its API is not bound yet")
            return
        else:
            cause = errors.get("api_server") or f"port {api.port} is not bound (is aiohttp installed?)"
            cure = "Find the cause in its log"
        lead = "API not bound: enabled" if gateway.listeners else "no listener: API enabled"
        yield finding("gateway.not_bound", f"{lead}, but {cause}", cure=cure, profile=profile)
    elif api.port_is_set:
        holder = neighbours.port_holder(gateway)
        summary = f"port {api.port} is set, but the API is off" + (f"; {holder} holds it" if holder else "")
        yield finding("gateway.api_off", summary, env=env)
    elif not gateway.listeners and neighbours.most_listen and profile not in neighbours.no_api:
        yield finding("gateway.no_api", "no API configured: a restart will not bind one", env=env)


def _heartbeat_findings(gateway: Gateway, process: Process, now: float) -> Iterator[Finding]:
    beat = gateway.claims.heartbeat_at
    if beat and any(each.pid == gateway.claims.heartbeat_pid for each in gateway.processes):
        if now - beat > HEARTBEAT_LIMIT:
            yield finding("gateway.stalled", f"stalled: no heartbeat since {clock(beat, now)}")
    elif now - process.started_at > HEARTBEAT_LIMIT:
        if beat:
            yield finding("gateway.stalled", "stalled: its heartbeat dates from an earlier process")
        else:
            file = tilde(gateway.home / HEARTBEAT)
            yield finding("gateway.no_heartbeat", "alive, but no heartbeat", file=file)


def _own_platforms(gateway: Gateway, process: Process) -> list[Platform]:
    """Entries outlive their process: an old one can still say "connected"."""

    def is_own(platform: Platform) -> bool:
        if platform.writer_pid:
            return platform.writer_pid == process.pid
        return (platform.updated_at or 0) >= process.started_at - 1

    return list(filter(is_own, gateway.claims.platforms))


def _polls(platform: Platform, gateway: Gateway) -> bool:
    """In webhook mode a platform listens instead of calling out."""
    by_webhook = any(listener != gateway.api_listener for listener in gateway.listeners)
    return platform.name in POLLING_PLATFORMS and not by_webhook
