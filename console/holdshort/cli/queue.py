"""`queue`, and the commands that review, decide or await a request."""

import sys
import time
from argparse import Namespace

from holdshort.cli.documents import request_document, review_document, row_document
from holdshort.cli.hosts import answers, host_heading, host_of_request, is_fleet
from holdshort.cli.output import activity, emit, say, write
from holdshort.cli.values import duration
from holdshort.errors import BadUsage, Refused
from holdshort.host.interface import Host
from holdshort.model.requests import Approval, Request, Review
from holdshort.show.lines import BLANK, line
from holdshort.show.panels import panel_lines
from holdshort.show.review import review_lines, state_line, warning_lines
from holdshort.text import shown


def queue(args: Namespace) -> int:
    panels, failures = answers(args, lambda host: host.queue(args.all))
    if args.json:
        rows = [row_document(row) | {"host": name} for name, panel in panels.items() for row in panel.rows]
        emit({"queue": rows, **({"errors": failures} if is_fleet(args) else {})})
    else:
        for name, panel in panels.items():
            write([*host_heading(args, name), *panel_lines(panel, time.time())])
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


def acknowledge(args: Namespace) -> int:
    _report(host_of_request(args).acknowledge(args.id), args)
    return 0


def wait(args: Namespace) -> int:
    patience = duration("--timeout", args.timeout) if args.timeout else None
    return _outcome(host_of_request(args), args.id, patience, args)


def _show(review: Review, args: Namespace) -> int:
    if args.json:
        emit(review_document(review))
    else:
        write(review_lines(review, time.time()))
    return 0


def _ask(review: Review, confirmed: list[str]) -> Approval:
    request = review.request
    write(review_lines(review, time.time()))
    if review.obstacle:
        raise Refused(f"{request.id} cannot be approved: {review.obstacle}")
    write([BLANK, *warning_lines(review), line(request.summary)])  # the diff has pushed these off the screen
    if untyped := [name for name in request.names_to_type if name not in confirmed]:
        agreed = all(_answer(f"Type {shown(name)} to confirm: ") == name for name in untyped)
    else:
        agreed = _answer(f"Approve {request.id}? [y/N] ").lower() in ("y", "yes")
    if not agreed:
        raise Refused(f"not approved; {request.id} stays parked")
    return Approval(request.id, request.digest, (*confirmed, *untyped))


def _answer(prompt: str) -> str:
    try:
        return input(prompt).strip()
    except (EOFError, SystemExit):  # ctrl+d, or ctrl+c through our signal handler
        say("")
        return ""


def _outcome(host: Host, request_id: str, patience: float | None, args: Namespace) -> int:
    with activity() as update:
        request = host.wait(request_id, patience, lambda now: update(state_line(now).text[2:]))
    _report(request, args)
    return int(request.state != "done")


def _report(request: Request, args: Namespace) -> None:
    if args.json:
        emit(request_document(request))
    else:
        write([state_line(request)])
