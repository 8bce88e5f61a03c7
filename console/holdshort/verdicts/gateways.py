"""Gateways: processes against the kernel's listeners."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from ipaddress import ip_address, ip_network

from msgspec.structs import asdict, replace

from holdshort.model.panels import Evidence, Finding, Link, Panel, Row
from holdshort.text import count, how_long, moment, quoted, tilde
from holdshort.verdicts.findings import evidence, file_finding, finding, in_order, worst_first
from holdshort.verdicts.liveness import hang_findings, pause_finding
from holdshort.verdicts.neighbours import Neighbours, shared_findings
from holdshort.verdicts.platforms import POLLING_PLATFORMS, platform_findings, platforms_of
from holdshort.verdicts.shapes import GATEWAYS, GatewayFields
from holdshort_probes.files import Problem
from holdshort_probes.gateways import Gateway, Gateways
from holdshort_probes.kernel import Listener, Process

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
    process, api, serving = gateway.process, gateway.api, neighbours.served_by(gateway)
    host, runner = neighbours.seen.host_of(gateway.profile), serving or gateway
    pid = runner.process.pid if runner.process else None
    wants_port = (api.enabled or api.port_is_set) and neighbours.has_its_own(gateway)
    holder = neighbours.port_holder(gateway) if wants_port else None
    if process:
        findings = [*_live_findings(gateway, process, neighbours, now)]
        calm = _binds(gateway) or "running with no API configured; a restart will not bind one"
    elif host:
        findings = [_of_host(each, host) for each in _host_findings(host, neighbours, waiting, now)]
        findings += _served_findings(gateway, serving) if serving else ()
        calm = f"served by {host.profile}, pid {pid}" if serving else _not_served(host)
    else:
        findings = [*_down_findings(gateway, neighbours, waiting)]
        calm = "stopped on purpose" if gateway.claims.state or gateway.claims.parked else "not started"
        calm += f"; {holder} holds its port {api.port}" if holder else ""
    findings += shared_findings(gateway, neighbours)
    if (pause := neighbours.seen.pause_of(gateway.profile)) and (pid or gateway.pause):
        findings.append(pause_finding(pause, now))
    cells = (
        gateway.profile,
        f"pid {pid}" if pid else "",
        how_long(now - process.started_at) if process else "",
    )
    served_by = serving.profile if serving else None
    fields = GatewayFields(pid, [str(each) for each in runner.listeners], served_by)
    seen = _evidence(gateway, runner, holder, neighbours.seen.read_at)
    links = [Link("profiles", gateway.profile), *([Link("gateways", host.profile)] if host else [])]
    links += () if isinstance(waiting, Problem) else (Link("cron", job) for job in waiting)
    return Row(gateway.profile, cells, worst_first(findings), calm, asdict(fields), seen, tuple(links))


def _not_served(host: Gateway) -> str:
    if host.process:
        return f"not yet served by {host.profile}"
    return f"its host {host.profile} was stopped on purpose"


def _host_findings(host: Gateway, neighbours: Neighbours, waiting: Waiting, now: float) -> Iterator[Finding]:
    """Those that take the profiles it serves down with it."""
    if host.process:
        return hang_findings(host, host.process, now)
    return _down_findings(host, neighbours, waiting)


def _of_host(found: Finding, host: Gateway) -> Finding:
    summary = f"its host {host.profile}: {found.summary}"
    return replace(found, summary=summary, remedy=f"For the gateway of {host.profile}: {found.remedy}")


def _served_findings(gateway: Gateway, host: Gateway) -> Iterator[Finding]:
    yield from platform_findings(gateway, host)
    if not host.claims.newer:
        if changed := gateway.saved_since(host.settings_read_at):
            yield _of_host(_old_config(changed, "it started", host.profile), host)
        return
    # Each run reads the settings afresh, and a new platform is started. One that is connected is left alone.
    for platform in platforms_of(gateway, host):
        if platform.state == "connected" and (changed := gateway.saved_since(platform.updated_at)):
            command = f"hermes -p {gateway.profile} gateway restart"
            remedy = f"If that was for {platform.name}, reload it: {command}"
            yield replace(_old_config(changed, f"{platform.name} connected", host.profile), remedy=remedy)
            return


def _old_config(files: Sequence[str], since: str, profile: str) -> Finding:
    return finding("gateway.old_config", f"{' and '.join(files)} changed since {since}", profile=profile)


def _binds(gateway: Gateway) -> str:
    return ", ".join(f"{listener} ({reach(listener)})" for listener in gateway.listeners)


def _evidence(gateway: Gateway, runner: Gateway, port_holder: str | None, read_at: float) -> Evidence:
    process, claims, api, health = gateway.process, runner.claims, runner.api, runner.health
    platforms, binds = platforms_of(gateway, runner), _binds(runner)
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
        "Serves": process and gateway.multiplexes and ", ".join(claims.served),
        "Service": ", ".join(unit.name for unit in runner.units),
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
        state = "parked" if claims.parked else "stopped"
        summary = f"{state}, with {count(len(waiting), 'job')} waiting on it"
        yield finding("gateway.jobs_waiting", summary, profile=profile)
    elif claims.problems:
        yield from map(file_finding, claims.problems)


def _live_findings(
    gateway: Gateway, process: Process, neighbours: Neighbours, now: float
) -> Iterator[Finding]:
    if len(gateway.processes) > 1:
        pids = " and ".join(str(each.pid) for each in gateway.processes)
        yield finding("gateway.duplicate", f"duplicate: pids {pids} both run it")
    yield from hang_findings(gateway, process, now)
    yield from _api_findings(gateway, neighbours)
    yield from platform_findings(gateway, gateway)
    if gateway.changed_code:
        yield finding("gateway.old_code", f"restart needed: {gateway.changed_code}")
    if gateway.changed_settings:
        yield _old_config(gateway.changed_settings, "it started", gateway.profile)


def _api_findings(gateway: Gateway, neighbours: Neighbours) -> Iterator[Finding]:
    api, profile, env = gateway.api, gateway.profile, quoted(gateway.home / ".env")
    if gateway.api_listener:
        return
    if unreadable := [problem for problem in gateway.settings_problems if not problem.malformed]:
        yield from map(file_finding, unreadable)  # so whether it should listen is not known
    elif api.enabled:
        errors = {each.name: each.error for each in platforms_of(gateway, gateway)}
        if api.key_fault:
            cause, cure = api.key_fault, f"Set API_SERVER_KEY (16 characters or more) in {env}"
        elif holder := neighbours.port_holder(gateway):
            cause, cure = f"port {api.port} is held by {holder}", f"Set a free API_SERVER_PORT in {env}"
        elif gateway.changed_settings:
            cause, cure = f"port {api.port} was set after it started", "Nothing to edit"
        elif gateway.starting:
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
