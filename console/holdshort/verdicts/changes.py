"""Changes, not samples: what differs between a panel and how its rows last stood."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from holdshort.model.events import Event
from holdshort.model.history import Known, Standing
from holdshort.model.panels import VERDICTS, Panel, Row
from holdshort.secrets import redact
from holdshort.text import short

# The fields whose changes are recorded, and what the history calls them.
TRACKED = {
    "clones": {"branch": "branch", "head": "HEAD", "remote_head": "remote tip", "upstream": "upstream"},
    "profiles": {"model": "model", "provider": "provider"},
    "gateways": {"pid": "pid"},
    "cron": {
        "timing": "schedule",
        "prompt_digest": "prompt",
        "enabled": "enabled",
        "workdir": "workdir",
        "lasting": "",
    },
    "toolchain": {"path": "path", "version": "version"},
}
# With one of these, a row's other findings and values may be missing only because we could not look.
_BLIND = (
    "file.",
    "panel.",
    "clone.pending",
    "clone.fetch_failed",
    "clone.login_refused",
    "clone.unreadable",
    "profile.unreadable",
)
_PASSING = ("clone.pending", "gateway.starting")


@dataclass
class Difference:
    events: list[Event] = field(default_factory=list)
    standings: dict[str, Standing | None] = field(
        default_factory=dict
    )  # those that changed; None for one that has gone


def difference(
    name: str,
    panel: Panel,
    before: Mapping[str, Standing],
    now: float,
    still_there: Callable[[str], bool] = lambda _: False,
) -> Difference:
    """`still_there` tells a row that is merely no longer watched from one that has vanished."""
    found = Difference()
    rows = {redact(row.id): row for row in panel.rows}
    for row_id, row in rows.items():
        old = before.get(row_id)
        seen_at = row.seen_at or panel.measured_at or now
        if old and seen_at < old.seen_at:
            continue  # another process has already recorded a later measurement
        new = _standing(name, row, old, seen_at, now)
        if old is None or (new.values, new.findings) != (old.values, old.findings):
            found.standings[row_id] = new
            found.events += _events(
                name, row_id, old, new, now, announce=bool(before) and not _is_source(row)
            )
    # "writer/jobs.json" could not be read: that says nothing of "writer/...". Nor does any other source of the rest.
    unread = tuple(
        f"{row.id.partition('/')[0]}/" if name == "cron" and row.id[0] != "/" else ""
        for row in panel.rows
        if _is_source(row) and _is_blind(row)
    )
    for row_id, old in before.items():
        if row_id in rows or panel.measured_at is None or panel.measured_at < old.seen_at:
            continue
        if old.is_thing and (row_id.startswith(unread) or still_there(row_id)):
            continue
        found.standings[row_id] = None
        if old.is_thing:
            lasting = old.values.get("lasting") == "True"
            found.events.append(
                _event(now, "vanished", name, row_id, old, "no longer there", lasting=lasting)
            )
        else:
            found.events += _events(name, row_id, old, replace(old, findings={}), now, announce=False)
    return found


def _is_blind(row: Row) -> bool:
    return any(finding.code.startswith(_BLIND) for finding in row.findings)


def _is_source(row: Row) -> bool:
    """A row that stands for a file or a listing, or for a job that has gone, rather than for a thing."""
    return all(value is None for value in row.fields.values())


def _standing(name: str, row: Row, old: Standing | None, seen_at: float, now: float) -> Standing:
    values = {
        key: None if (value := row.fields.get(key)) is None else redact(str(value)) for key in TRACKED[name]
    }
    findings = {
        each.code: (old and old.findings.get(each.code)) or Known(now, each.verdict, each.summary)
        for each in reversed(row.findings)
        if each.verdict != "ok" and each.code not in _PASSING
    }
    is_thing = not _is_source(row)
    if old and _is_blind(row):
        is_thing = old.is_thing
        values = {key: old.values.get(key) if value is None else value for key, value in values.items()}
        pending = any(each.code in _PASSING for each in row.findings)
        findings = {
            code: known for code, known in old.findings.items() if pending or not code.startswith(_BLIND)
        } | findings
    return Standing(row.cells[0], is_thing, seen_at, values, findings)


def _events(
    name: str, row_id: str, old: Standing | None, new: Standing, now: float, *, announce: bool
) -> Iterator[Event]:
    if old is None and announce:
        yield _event(now, "added", name, row_id, new, "first seen")
    for key, word in TRACKED[name].items() if old else ():
        was, value = old.values.get(key) if old else None, new.values[key]
        # The first answer of a remote is not a move, and neither is following another branch.
        quiet = (
            key == "remote_head"
            and old
            and (was is None or old.values.get("upstream") != new.values["upstream"])
        )
        if was != value and word and not quiet:
            said = (short(each) if key.endswith("head") else each or "none" for each in (was, value))
            yield _event(
                now, "changed", name, row_id, new, f"{word} {' → '.join(said)}", field=key, old=was, new=value
            )
    had = old.findings if old else {}
    verdicts = {"was": _verdict(had), "verdict": _verdict(new.findings)}
    for kind, these, those in (("cleared", had, new.findings), ("appeared", new.findings, had)):
        for code, known in these.items():
            if code not in those:
                yield _event(now, kind, name, row_id, new, known.summary, code=code, **verdicts)


def _verdict(findings: Mapping[str, Known]) -> str:
    return next(
        (verdict for verdict in VERDICTS if any(known.verdict == verdict for known in findings.values())),
        "ok",
    )


def _event(
    at: float, kind: str, name: str, row_id: str, standing: Standing, summary: str, **data: Any
) -> Event:
    return Event(at, kind, row_id, summary, {"panel": name, "label": standing.label, **data})
