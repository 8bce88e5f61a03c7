"""Snapshots in Prometheus's text format, for node_exporter's textfile collector."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from holdshort.model.panels import VERDICTS, Snapshot
from holdshort.text import inert

_HELP = {
    "up": "Whether the host could be measured.",
    "measured_timestamp_seconds": "When it was measured.",
    "rows": "Rows by panel and verdict.",
    "finding": "One for each finding that stands.",
    "clone_behind_commits": "Commits on the remote that HEAD lacks. Absent when not measured.",
    "parked": "Requests that wait for an operator.",
}

Sample = tuple[str, dict[str, str], float]


def exposition(snapshots: Sequence[Snapshot]) -> str:
    series: dict[str, dict[str, float]] = defaultdict(dict)  # by labels: a repeated series is an error
    for snapshot in snapshots:
        for name, labels, value in _samples(snapshot):
            escaped = {
                key: inert(text).replace("\\", "\\\\").replace('"', '\\"')
                for key, text in {"host": snapshot.host, **labels}.items()
            }
            series[name][",".join(f'{key}="{text}"' for key, text in escaped.items())] = value
    lines = []
    for name, samples in series.items():
        lines += [f"# HELP holdshort_{name} {_HELP[name]}", f"# TYPE holdshort_{name} gauge"]
        lines += (f"holdshort_{name}{{{labels}}} {value:.0f}" for labels, value in samples.items())
    return "\n".join(lines) + "\n"


def _samples(snapshot: Snapshot) -> Iterator[Sample]:
    yield "up", {}, not snapshot.trouble
    if not snapshot.trouble:
        yield "measured_timestamp_seconds", {}, snapshot.measured_at
    for panel in snapshot.panels:
        verdicts = Counter(row.verdict for row in panel.rows)
        for verdict in VERDICTS:
            yield "rows", {"panel": panel.name, "verdict": verdict}, verdicts[verdict]
        if panel.name == "queue":
            yield "parked", {}, sum(row.status == "parked" for row in panel.rows)
        for row in panel.rows:
            if row.fields.get("behind") is not None:
                yield "clone_behind_commits", {"id": row.id}, row.fields["behind"]
            for each in row.findings:
                labels = {"panel": panel.name, "id": row.id, "code": each.code, "verdict": each.verdict}
                yield "finding", labels | {"snoozed": "true" if each.snoozed_until else "false"}, 1
