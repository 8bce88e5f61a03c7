"""Changes, not samples: what differs between a panel and how its rows last stood."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from holdshort.model.events import Event
from holdshort.model.history import Known, Standing
from holdshort.model.panels import Row, worst
from holdshort.secrets import MASK, hidden_parts, redact
from holdshort.text import short
from holdshort_probes.urls import same_repository

# The fields that are remembered, and what the history calls a change of each. One without a name is not told.
TRACKED = {
    "clones": {
        "branch": "branch",
        "head": "HEAD",
        "remote_head": "remote tip",
        "upstream": "upstream",
        "address": "address",  # the last one that it followed, even while it follows none
    },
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
    *("file.", "panel.", "profile.unreadable"),
    *("clone.pending", "clone.fetch_failed", "clone.login_refused", "clone.unreadable"),
)
_FLEETING = ("clone.pending", "gateway.starting")

Values = Mapping[str, str | None]


class Measurement(NamedTuple):
    name: str  # a key of TRACKED
    rows: Sequence[Row]
    at: float | None  # None: it is not yet whole


class Difference(Struct):
    events: list[Event] = []
    standings: dict[str, Standing | None] = {}  # the changed ones; None if gone


def difference(
    measured: Measurement, before: Mapping[str, Standing], now: float, still_there: Callable[[str], bool]
) -> Difference:
    """`still_there` tells a row that is merely no longer watched from one that has vanished."""
    found, rows = Difference(), {row.id: row for row in measured.rows}
    for row_id, row in rows.items():
        old, seen_at = before.get(row_id), row.seen_at or measured.at or now
        if old and seen_at < old.seen_at:
            continue  # another process has already recorded a later measurement
        new = _standing(measured.name, row, old, seen_at, now)
        if old is None or (new.values, new.findings) != (old.values, old.findings):
            found.standings[row_id] = new
            subject = _Subject(measured.name, row_id, new.label, now)
            if old is None and before and new.is_thing:
                found.events.append(subject.event("added", "first seen"))
            found.events += _value_events(subject, old, new) if old else ()
            found.events += _finding_events(subject, old.findings if old else {}, new.findings)
    unread = tuple(_unread_prefixes(measured))
    for row_id, old in before.items():
        if row_id in rows or measured.at is None or measured.at < old.seen_at:
            continue
        subject = _Subject(measured.name, row_id, old.label, now)
        if not old.is_thing:
            found.standings[row_id] = None
            found.events += _finding_events(subject, old.findings, {})
        elif not (row_id.startswith(unread) or still_there(row_id)):
            found.standings[row_id] = None
            lasting = old.values.get("lasting") == "True"
            found.events.append(subject.event("vanished", "no longer there", lasting=lasting))
    return found


class _Subject(NamedTuple):
    panel: str
    id: str
    label: str
    now: float

    def event(self, kind: str, summary: str, **data: Any) -> Event:
        return Event(self.now, kind, self.id, summary, {"panel": self.panel, "label": self.label, **data})


def _unread_prefixes(measured: Measurement) -> Iterator[str]:
    """Of the ids whose absence says nothing: "writer/" without writer/jobs.json, and all without another source."""
    for row in measured.rows:
        if _is_source(row) and _is_blind(row):
            profile, slash, _ = row.id.partition("/")
            yield f"{profile}/" if measured.name == "cron" and profile and slash else ""


def _is_blind(row: Row) -> bool:
    return any(finding.code.startswith(_BLIND) for finding in row.findings)


def _is_source(row: Row) -> bool:
    """A row that stands for a file or a listing, or for a job that has gone, rather than for a thing."""
    return all(value is None for value in row.fields.values())


def _standing(name: str, row: Row, old: Standing | None, seen_at: float, now: float) -> Standing:
    values = _values(name, row, old.values if old else {})
    had = old.findings if old else {}
    findings = {
        each.code: had.get(each.code) or Known(now, each.verdict, each.summary)
        for each in reversed(row.findings)
        if each.verdict != "ok" and each.code not in _FLEETING
    }
    if not (old and _is_blind(row)):
        return Standing(row.cells[0], not _is_source(row), seen_at, values, findings)
    # What could not be seen stands as it did.
    last_seen = dict(old.values)
    if values.get("upstream") and not _same_upstream(row.id, old.values, values):
        # It is another branch's tip, and the first answer must not be held against it.
        last_seen["remote_head"] = None
    values = {key: last_seen.get(key) if value is None else value for key, value in values.items()}
    waiting = any(each.code in _FLEETING for each in row.findings)
    kept = {code: known for code, known in had.items() if waiting or not code.startswith(_BLIND)}
    return Standing(row.cells[0], old.is_thing, seen_at, values, kept | findings)


def _values(name: str, row: Row, before: Values) -> dict[str, str | None]:
    tracked = ((key, row.fields.get(key)) for key in TRACKED[name])
    values = {key: None if value is None else redact(str(value)) for key, value in tracked}
    if name == "clones":
        values |= {key: row.fields.get(key) for key in ("head", "remote_head")}  # commits are looked up
        values["address"] = _upstream(values)[0] or before.get("address")
    return values


def _upstream(values: Values) -> tuple[str, str]:
    address, _, ref = (values.get("upstream") or "").rpartition(" ")
    return address, ref


def _same_upstream(clone: str, before: Values, after: Values) -> bool:
    (old_address, old_ref), (address, ref) = _upstream(before), _upstream(after)
    return _alike(old_ref, ref) and same_address(clone, old_address, address)


def same_address(clone: str, one: str, other: str) -> bool:
    return _alike(one, other) or same_repository(one, other, clone)


def _alike(one: str | None, other: str | None) -> bool:
    """Secrets come and go, and a value that has only gained or lost a mask has not changed."""
    if one and other and (MASK in one) != (MASK in other):
        return bool(hidden_parts(one, other) or hidden_parts(other, one))
    return one == other


def _value_events(subject: _Subject, old: Standing, new: Standing) -> Iterator[Event]:
    for key, word in TRACKED[subject.panel].items():
        was, value = old.values.get(key), new.values[key]
        # The first answer of a remote is not a move, and neither is following another branch.
        if key == "remote_head" and not (was and _same_upstream(subject.id, old.values, new.values)):
            continue
        if key == "address" and (not was or same_address(subject.id, was, value or "")):
            continue
        if word and not _alike(was, value):
            said = (short(each) if key.endswith("head") else each or "none" for each in (was, value))
            yield subject.event("changed", f"{word} {' → '.join(said)}", field=key, old=was, new=value)


def _finding_events(subject: _Subject, had: Mapping[str, Known], has: Mapping[str, Known]) -> Iterator[Event]:
    was, verdict = (worst(known.verdict for known in findings.values()) for findings in (had, has))
    for kind, these, those in (("cleared", had, has), ("appeared", has, had)):
        for code, known in these.items():
            if code not in those:
                yield subject.event(kind, known.summary, code=code, was=was, verdict=verdict)
