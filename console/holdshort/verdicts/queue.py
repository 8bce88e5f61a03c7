"""The queue: requests as rows."""

from collections.abc import Sequence

from holdshort.model.panels import Link, Panel, Row
from holdshort.model.requests import Push, Request
from holdshort.text import iso, moment, span
from holdshort.verdicts.findings import catalogue, evidence, finding, problem_row
from holdshort_probes.files import Problem

COLUMNS = ("Id", "Kind", "Asked by")
FIELDS = ("kind", "state", "digest", "summary", "note", "parked_at", "profile", "job", "reason", "decided_by")
EMPTY = "Nothing is parked. To hold a clone's pushes: holdshort guard clone PATH"


def judge_queue(requests: Sequence[Request], now: float) -> Panel:
    """Oldest first among equals: that is the order to work in."""
    order = ("failed", "unknown", "parked", "stale", "running")
    ranked = sorted(requests, key=lambda each: order.index(each.state) if each.state in order else len(order))
    states = [request.state for request in ranked]
    others = (f"{states.count(state)} {state}" for state in dict.fromkeys(states) if state != "parked")
    headline = ", ".join([f"{states.count('parked'):,}", *others])
    return Panel("queue", headline, COLUMNS, tuple(request_row(each, now) for each in ranked), EMPTY, now)


def unreadable_queue(problem: Problem, now: float) -> Panel:
    return Panel("queue", "unknown", COLUMNS, (problem_row("store", problem, COLUMNS, FIELDS),), EMPTY, now)


def request_row(request: Request, now: float) -> Row:
    action, asker, code = request.action, request.asker, f"queue.{request.state}"
    if request.state == "parked":
        age = now - request.parked_at
        summary = f"{action.target}  {action.effect}  {f'waiting {span(age)}' if age >= 60 else 'just now'}"
    else:
        summary = f"{action.target}  {request.state}" + (f": {request.note}" if request.note else "")
    values = (
        request.kind,
        request.state,
        request.digest,
        f"{action.target} ({action.effect})",
        request.note or None,
    )
    values_of_asker = (iso(request.parked_at), asker.profile, asker.job, asker.reason, request.decided_by)
    return Row(
        request.id,
        (request.id, request.kind, asker.profile or asker.user),
        (finding(code, summary, id=request.id),) if code in catalogue() else (),
        summary,
        dict(zip(FIELDS, (*values, *values_of_asker), strict=True)),
        evidence(
            ("Would do", f"{action.target} ({action.effect})"),
            ("Asked by", asker),
            ("Reason", asker.reason),
            ("Parked", moment(request.parked_at)),
            ("Decided by", request.decided_by),
            ("Digest", request.digest),
        ),
        (Link("clones", action.clone),) if isinstance(action, Push) else (),
    )
