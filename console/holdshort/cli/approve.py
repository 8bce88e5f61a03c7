"""The queue's commands."""

import sys
import time
from argparse import Namespace

from holdshort.cli.documents import JsonObject, row_document
from holdshort.cli.hosts import answers, host_of_request, is_fleet, local_host
from holdshort.cli.output import activity, complain, emit, say, write
from holdshort.cli.values import duration
from holdshort.errors import BadUsage, Refused
from holdshort.host.interface import Host
from holdshort.model.requests import Approval, Request, Review
from holdshort.show.lines import BLANK, line, mark, span
from holdshort.show.panels import panel_lines
from holdshort.show.review import review_lines, state_line
from holdshort.text import iso, shown
from holdshort.verdicts.queue import request_row


def queue(args: Namespace) -> int:
    panels, failures = answers(args, lambda host: host.queue(args.all))
    if args.json:
        rows = [row_document(row) | {"host": name} for name, panel in panels.items() for row in panel.rows]
        emit({"queue": rows, **({"errors": failures} if is_fleet(args) else {})})
    else:
        for name, panel in panels.items():
            write([*[line(span(f"== {name}", "strong"))] * is_fleet(args), *panel_lines(panel, time.time())])
    return int(bool(failures))


def show(args: Namespace) -> int:
    return _show(host_of_request(args).review(args.id), args)


def merge(args: Namespace) -> int:
    host = host_of_request(args)
    with activity() as update:
        update("merging")
        review = host.review(host.merge(args.id).id)
    return _show(review, args)


def approve(args: Namespace) -> int:
    host = host_of_request(args)
    host.may_decide()
    if args.digest is not None:
        approval = Approval(args.id, args.digest, tuple(args.confirm))
    elif sys.stdin.isatty() and sys.stdout.isatty() and not args.json:
        approval = _ask(host.review(args.id), args.confirm)
    else:
        raise BadUsage(f"without a terminal, approve needs --digest, from holdshort show {args.id}")
    return _outcome(host, host.approve(approval).id, None, args)


def reject(args: Namespace) -> int:
    _report(host_of_request(args).reject(args.id, args.reason), args)
    return 0


def wait(args: Namespace) -> int:
    patience = duration("--timeout", args.timeout) if args.timeout else None
    return _outcome(host_of_request(args), args.id, patience, args)


def park(args: Namespace) -> int:
    from holdshort.actions.askers import current_asker
    from holdshort.actions.park import park_command, word_to_agent
    from holdshort.guards.notify import notify_of_parking

    if not args.command:
        raise BadUsage("park needs a command: holdshort park -- CMD")
    host = local_host(args)
    parked = park_command(host.config(), host.store, args.command, args.verify, current_asker(args.reason))
    complain(word_to_agent(parked, "NOT RUN"))
    notify_of_parking(host.config().places, parked)
    if args.json:
        emit(_document(parked.request))
    return 1


def _document(request: Request) -> JsonObject:
    return row_document(request_row(request, time.time())) | {"action": request.action}


def _show(review: Review, args: Namespace) -> int:
    if not args.json:
        write(review_lines(review, time.time()))
        return 0
    commits = {
        title: [
            {"id": each.id, "author": each.author, "at": iso(each.at), "message": each.message}
            for each in listed
        ]
        for title, listed in review.commits.items()
    }
    parts = {"checks": review.checks, "facts": dict(review.facts), "commits": commits, "files": review.files}
    emit(_document(review.request) | {"review": parts | {"diff": review.diff, "output": review.output}})
    return 0


def _ask(review: Review, confirmed: list[str]) -> Approval:
    request = review.request
    write(review_lines(review, time.time()))
    if review.obstacle:
        raise Refused(f"{request.id} cannot be approved: {review.obstacle}")
    # The diff has pushed these off the screen.
    write(
        [
            BLANK,
            *(line(mark("warn"), check.text, hang=2) for check in review.checks if check.verdict == "warn"),
        ]
    )
    say(request.summary)
    try:
        untyped = [name for name in request.names_to_type if name not in confirmed]
        typed = [input(f"Type {shown(name)} to confirm: ").strip() for name in untyped]
        agreed = (
            typed == untyped
            if untyped
            else input(f"Approve {request.id}? [y/N] ").strip().lower() in ("y", "yes")
        )
    except EOFError:
        agreed = False
    if not agreed:
        raise Refused(f"not approved; {request.id} stays parked")
    return Approval(request.id, request.digest, (*confirmed, *typed))


def _outcome(host: Host, request_id: str, patience: float | None, args: Namespace) -> int:
    with activity() as update:
        request = host.wait(request_id, patience, lambda now: update(state_line(now).text[2:]))
    _report(request, args)
    return int(request.state != "done")


def _report(request: Request, args: Namespace) -> None:
    if args.json:
        emit(_document(request))
    else:
        write([state_line(request)])
