"""An event."""

from holdshort.model.events import Event
from holdshort.show.lines import Line, line, span
from holdshort.text import clock, tilde

_STYLES = {
    "cleared": "ok",
    "done": "ok",
    "parked": "parked",
    "failed": "fail",
    "bypassed": "fail",
    "forced": "warn",
    "repointed": "warn",
    "vanished": "warn",
    "stale": "warn",
    "unknown": "unknown",
}


_NOUNS = {"gateways": "gateway ", "profiles": "profile ", "toolchain": "tool "}


def event_line(event: Event, now: float, host: str = "") -> Line:
    style = event.data.get("verdict", "") if event.kind == "appeared" else _STYLES.get(event.kind, "")
    if event.data.get("ok") is False or event.data.get("outcome") == "blocked":
        style = "fail"
    subject = event.data.get("label") or tilde(event.subject)
    noun = _NOUNS.get(event.data.get("panel", ""), "")
    by = f"  by {event.data['by']}" if event.data.get("by") else ""
    return line(
        span(f"{clock(event.at, now):>12}  ", "muted"),
        span(f"{event.kind:<10} ", style),
        span(f"{host and host + ': '}{noun}{subject}  ", "strong"),
        event.summary,
        span(by, "muted"),
        hang=25,
    )
