"""`log`."""

import time
from argparse import Namespace

from holdshort.cli.documents import event_document
from holdshort.cli.hosts import answers, is_fleet
from holdshort.cli.output import emit, say, write
from holdshort.cli.values import past_moment, row_id
from holdshort.errors import BadUsage
from holdshort.model.events import KINDS, Query
from holdshort.show.history import event_line
from holdshort.text import count


def log(args: Namespace) -> int:
    query = _query(args)
    by_host, failures = answers(args, lambda host: host.log(query))
    merged = ((name, event) for name, found in by_host.items() for event in found.events)
    events = sorted(merged, key=lambda pair: pair[1].at)[-(args.limit or 0) :]
    total = sum(found.total for found in by_host.values())
    if args.json:
        documents = [event_document(event) | {"host": name} for name, event in events]
        emit({"events": documents, "total": total, "errors": failures})
    elif not events:
        say("Nothing that matches is recorded.")
    else:
        if total > len(events):
            say(f"{count(total - len(events), 'earlier event is', 'earlier events are')} left out.")
        write(event_line(event, time.time(), name if is_fleet(args) else "") for name, event in events)
    return int(bool(failures))


def _query(args: Namespace) -> Query:
    kinds = tuple(kind for given in args.kind for kind in given.split(","))
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise BadUsage(f"no kind of event is called {unknown[0]}; they are {', '.join(KINDS)}")
    since = past_moment("--since", args.since) if args.since else 0
    until = past_moment("--until", args.until) if args.until else None
    row = args.row and row_id(args.row, here=not args.elsewhere)
    return Query(since, until, kinds, row, args.limit)
