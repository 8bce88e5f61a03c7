"""What is worth interrupting the operator for."""

from holdshort.model.panels import Snapshot

MOST_LINES = 3


def alarms(snapshot: Snapshot) -> dict[str, str] | None:
    """What is parked or was blocked, each under a key that stays the same. None until the queue has been read."""
    if (queue := snapshot.panel("queue")) is None:
        return None
    parked = (row for row in queue.rows if row.status == "parked" and row.fields["kind"] != "fix")
    reports = (info.last for info in snapshot.passes if info.last)
    blocked = (each for each in reports if not (each.ok or each.nothing_to_do or each.request.by_operator))
    bypassed = (row for row in queue.rows if row.fields.get("state") == "bypassed")
    return {
        **{row.id: f"Parked: {row.fields['summary']}" for row in parked},
        **{f"{row.id} bypassed": f"Got round approval: {row.fields['summary']}" for row in bypassed},
    } | {f"{report.title} {report.at}": f"Pass {report.title} {report.outcome}" for report in blocked}
