"""The JSON that commands print. docs/json.md is its contract."""

import time
from typing import Any

from msgspec.structs import asdict

from holdshort.model.events import Event
from holdshort.model.history import Snooze
from holdshort.model.panels import Finding, PanelName, Row, Snapshot
from holdshort.model.passes import PassReport
from holdshort.model.requests import Request, Review
from holdshort.text import iso
from holdshort.verdicts.hosts import unreachable

JsonObject = dict[str, Any]


def _finding(finding: Finding) -> JsonObject:
    return asdict(finding) | {"since": iso(finding.since), "snoozed_until": iso(finding.snoozed_until)}


def row_document(row: Row) -> JsonObject:
    return {
        "id": row.id,
        "verdict": row.verdict,
        "findings": [*map(_finding, row.findings)],
        "summary": row.summary,
        **row.fields,
    }


def status_document(snapshot: Snapshot, asked: tuple[PanelName, ...]) -> JsonObject:
    if snapshot.trouble:
        findings = [_finding(unreachable(snapshot, 0))]
        return {
            "host": snapshot.host,
            "measured_at": None,
            "verdict": "unknown",
            "findings": findings,
            **dict.fromkeys(asked),
        }
    return {
        "host": snapshot.host,
        "measured_at": iso(snapshot.measured_at),
        "verdict": snapshot.verdict,
        **{panel.name: [row_document(row) for row in panel.rows] for panel in snapshot.panels},
        "headlines": {panel.name: panel.headline if panel.rows else panel.empty for panel in snapshot.panels},
    }


def pass_document(report: PassReport) -> JsonObject:
    return {
        "ok": report.ok,
        "blocked": [fact.name for fact in report.blocked],
        "facts": report.facts,
        "pass": report.request.name,
        "clone": report.clone,
        "measured_at": iso(report.at),
        "unmeasured": report.unmeasured,
        "nothing_to_do": report.nothing_to_do,
        "notes": report.notes,
    }


def request_document(request: Request) -> JsonObject:
    from holdshort.verdicts.queue import request_row

    return row_document(request_row(request, time.time())) | {"action": request.action}


def review_document(review: Review) -> JsonObject:
    commits = {
        heading: [asdict(commit) | {"at": iso(commit.at)} for commit in listed]
        for heading, listed in review.commits.items()
    }
    parts = {"checks": review.checks, "facts": dict(review.facts), "commits": commits, "files": review.files}
    return request_document(review.request) | {
        "review": parts | {"diff": review.diff, "scripts": review.scripts, "output": review.output}
    }


def event_document(event: Event) -> JsonObject:
    return event.data | {
        "at": iso(event.at),
        "kind": event.kind,
        "subject": event.subject,
        "summary": event.summary,
    }


def snooze_document(snooze: Snooze) -> JsonObject:
    until = iso(snooze.until)
    return {
        "panel": snooze.panel,
        "id": snooze.row,
        "code": snooze.code,
        "until": until,
        "reason": snooze.reason,
    }
