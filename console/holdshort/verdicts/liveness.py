"""Whether a gateway that has a process still works, and whether it has been told not to."""

from collections.abc import Iterator

from holdshort.model.panels import Finding
from holdshort.text import clock, tilde
from holdshort.verdicts.findings import finding
from holdshort_probes.gateway_files import HEARTBEAT, Pause
from holdshort_probes.gateways import Gateway
from holdshort_probes.kernel import Process

HEARTBEAT_LIMIT = 120  # four missed beats


def hang_findings(gateway: Gateway, process: Process, now: float) -> Iterator[Finding]:
    if process.frozen:
        yield finding("gateway.unresponsive", "the process is suspended")
    elif gateway.health and gateway.health.fault:
        yield finding("gateway.unresponsive", f"listens, but /health fails: {gateway.health.fault}")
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


def pause_finding(pause: Pause, now: float) -> Finding:
    scope = " for every profile" if pause.profile == "default" else ""
    reason = f": {pause.reason}" if pause.reason else ""
    summary = f"hermes pause{scope}, set {clock(pause.at, now)}{reason}"
    return finding("gateway.paused", summary, profile=pause.profile)
