"""The queue: requests as rows."""

from collections.abc import Sequence

from msgspec.structs import asdict

from holdshort.model.panels import Link, Panel, Row
from holdshort.model.requests import Push, Request
from holdshort.text import how_long, iso, moment
from holdshort.verdicts.findings import catalogue, evidence, finding
from holdshort.verdicts.shapes import QUEUE, RequestFields
from holdshort_probes.files import Problem

EMPTY = "Nothing is parked. To hold a clone's pushes: holdshort guard clone PATH"


def judge_queue(requests: Sequence[Request], now: float) -> Panel:
    """Oldest first among equals: that is the order to work in."""
    order = ("bypassed", "failed", "unknown", "parked", "stale", "running")
    ranked = sorted(requests, key=lambda each: order.index(each.state) if each.state in order else len(order))
    states = [request.state for request in ranked]
    others = (f"{states.count(state)} {state}" for state in dict.fromkeys(states) if state != "parked")
    headline = ", ".join([f"{states.count('parked'):,}", *others])
    rows = tuple(request_row(each, now) for each in ranked)
    return Panel("queue", headline, QUEUE.columns, rows, EMPTY, now)


def unreadable_queue(problem: Problem, now: float) -> Panel:
    return Panel("queue", "unknown", QUEUE.columns, (QUEUE.problem_row(problem, "store"),), EMPTY, now)


def request_row(request: Request, now: float) -> Row:
    action, asker, code = request.action, request.asker, f"queue.{request.state}"
    if request.state == "parked":
        age = now - request.parked_at
        summary = (
            f"{action.target}  {action.effect}  {f'waiting {how_long(age)}' if age >= 60 else 'just now'}"
        )
    else:
        summary = f"{action.target}  {request.state}" + (f": {request.note}" if request.note else "")
    fields = RequestFields(
        kind=request.kind,
        state=request.state,
        digest=request.digest,
        summary=request.summary,
        note=request.note or None,
        parked_at=iso(request.parked_at),
        profile=asker.profile,
        job=asker.job,
        reason=asker.reason,
        decided_by=request.decided_by,
    )
    seen = {
        "Would do": request.summary,
        "Asked by": asker,
        "Reason": asker.reason,
        "Parked": moment(request.parked_at),
        "Decided by": request.decided_by,
        "Digest": request.digest,
    }
    cells = (request.id, request.kind, asker.profile or asker.user)
    findings = (finding(code, summary, id=request.id),) if code in catalogue() else ()
    links = (Link("clones", action.clone),) if isinstance(action, Push) else ()
    return Row(request.id, cells, findings, summary, asdict(fields), evidence(seen), links)
