"""A profile's chat platforms, as the gateway that runs it reports them."""

from collections.abc import Iterator

from holdshort.model.panels import Finding
from holdshort.text import tilde
from holdshort.verdicts.findings import finding
from holdshort_probes.gateway_files import STATE, Platform
from holdshort_probes.gateways import Gateway

POLLING_PLATFORMS = ("telegram", "discord", "slack")


def platforms_of(gateway: Gateway, runner: Gateway) -> list[Platform]:
    """Entries outlive their process: an old one can still say "connected"."""
    if (process := runner.process) is None:
        return []

    def is_current(platform: Platform) -> bool:
        if platform.writer_pid:
            return platform.writer_pid == process.pid
        return (platform.updated_at or 0) >= process.started_at - 1

    current = filter(is_current, runner.claims.platforms)
    return [each for each in current if (each.profile or runner.profile) == gateway.profile]


def platform_findings(gateway: Gateway, runner: Gateway) -> Iterator[Finding]:
    for problem in runner.claims.problems:
        if problem.path.endswith(STATE):
            summary = f"its platforms are unknown: {STATE}: {problem.cause}"
            yield finding("file.unreadable", summary, file=tilde(problem.path))
    for platform in platforms_of(gateway, runner):
        name, cause = platform.name, f": {platform.error}" if platform.error else ""
        if name == "api_server":
            continue
        if platform.state in ("fatal", "paused"):  # Hermes pauses one that has failed too often
            yield finding("gateway.platform_down", f"{name} gave up{cause}", profile=gateway.profile)
        elif platform.state == "disabled" and not _runs_for_all(runner, name):
            yield finding("gateway.platform_down", f"{name} did not start{cause}", profile=gateway.profile)
        elif platform.state == "retrying":
            yield finding("gateway.platform_retrying", f"{name} is retrying{cause}")
        elif platform.state == "connected" and _polls(platform, runner) and not runner.calling_out:
            yield finding("gateway.deaf", f"{name} claims to be connected, but it has no connection")


def _runs_for_all(host: Gateway, name: str) -> bool:
    """A host's relay serves every profile, so it marks their own as disabled."""
    return name == "relay" and any(each.name == name for each in platforms_of(host, host))


def _polls(platform: Platform, runner: Gateway) -> bool:
    """In webhook mode a platform listens instead of calling out."""
    by_webhook = any(listener != runner.api_listener for listener in runner.listeners)
    return platform.name in POLLING_PLATFORMS and not by_webhook
