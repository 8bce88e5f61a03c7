"""`log`, `compare`, `snooze` and `watch`."""

import os
import shutil
import sys
import time
from argparse import Namespace

from holdshort.cli.hosts import answers, is_fleet, local_host
from holdshort.cli.output import activity, complain, emit, say, write
from holdshort.cli.values import duration, past_moment
from holdshort.errors import BadUsage
from holdshort.model.events import Event, Query
from holdshort.model.history import Snooze
from holdshort.show.history import comparison_lines, event_line
from holdshort.store import snoozes
from holdshort.text import iso, moment, tilde
from holdshort.verdicts.compare import compare_hosts, compare_profiles

TOOLS_EVERY = 3600


def log(args: Namespace) -> int:
    since, until = (
        past_moment(f"--{name}", text) if (text := getattr(args, name)) else None
        for name in ("since", "until")
    )
    query = Query(since or 0, until, tuple(args.kind), args.row and os.path.expanduser(args.row), args.limit)
    by_host, failures = answers(args, lambda host: host.log(query))
    events = sorted(
        ((name, event) for name, found in by_host.items() for event in found.events),
        key=lambda pair: pair[1].at,
    )
    events = events[-args.limit :] if args.limit else events
    total = sum(found.total for found in by_host.values())
    if args.json:
        emit(
            {
                "events": [_document(event) | {"host": name} for name, event in events],
                "total": total,
                "errors": failures,
            }
        )
    else:
        say(*[f"{total - len(events):,} earlier events are left out."] * (total > len(events)))
        write(event_line(event, time.time(), name * is_fleet(args)) for name, event in events)
        say(*["Nothing that matches is recorded."] * (not events))
    return int(bool(failures))


def compare(args: Namespace) -> int:
    with activity() as update:
        update("measuring")
        by_host, failures = answers(args, lambda host: host.traits())
    if is_fleet(args):
        noun, comparison = "host", compare_hosts(by_host, args.profiles)
    else:
        noun, comparison = "profile", compare_profiles(next(iter(by_host.values())), args.profiles)
    if args.json:
        emit(
            {
                "columns": comparison.columns,
                "rows": comparison.rows,
                "same": comparison.same,
                "errors": failures,
            }
        )
    else:
        write(comparison_lines(comparison, noun, shutil.get_terminal_size((200, 0)).columns))
    return int(bool(failures))


def snooze(args: Namespace) -> int:

    host = local_host(args)
    if args.row is not None:
        if not (args.code and (args.remove or (args.duration and args.reason))):
            raise BadUsage(
                "the form is: holdshort snooze ROW CODE --for T --reason TEXT, or ROW CODE --remove"
            )
        until = 0 if args.remove else time.time() + duration("--for", args.duration)
        host.snooze(Snooze(os.path.expanduser(args.row), args.code, until, args.reason or "", args.panel))
    with host.store.reading() as db:
        muted = snoozes.in_force(db, time.time())
    if args.json:
        emit(
            {
                "snoozes": [
                    {"panel": s.panel, "id": s.row, "code": s.code, "until": iso(s.until), "reason": s.reason}
                    for s in muted
                ]
            }
        )
    else:
        say(
            *[f"{tilde(s.row)}  {s.code}  until {moment(s.until)}: {s.reason}" for s in muted]
            or ["Nothing is snoozed."]
        )
    return 0


def watch(args: Namespace) -> int:
    """Follows the store's history rather than its own measurements, so a change that a console saw first is not missed."""
    import threading

    from holdshort.guards.notify import notify
    from holdshort.store import log as history
    from holdshort.store.database import StoreError

    host, measured = local_host(args), threading.Event()
    places = host.config().places
    with host.store.reading() as db:
        position, _ = history.noted_after(db, None)
    threading.Thread(target=host.watch, args=(lambda _: measured.set(),), daemon=True).start()
    tools_due = 0.0
    while measured.wait():
        if time.monotonic() > tools_due:  # only here: starting every tool is too much for an idle console
            tools_due = time.monotonic() + TOOLS_EVERY
            threading.Thread(target=host.traits, daemon=True).start()
        time.sleep(1)  # gathers a burst into one message
        measured.clear()
        try:
            with host.store.reading() as db:
                position, events = history.noted_after(db, position)
                muted = {(each.row, each.code) for each in snoozes.in_force(db, time.time())}
        except StoreError as error:
            complain(str(error))
            continue
        for event in events:
            emit(_document(event)) if args.json else write([event_line(event, time.time())])
        sys.stdout.flush()
        turns = [
            e
            for e in events
            if "was" in e.data
            and e.data["was"] != e.data["verdict"]
            and (e.subject, e.data["code"]) not in muted
        ]
        if turns:
            said = (
                f"{e.data['label']}: {e.data['was']} → {e.data['verdict']} ({e.kind}: {e.summary})"
                for e in turns
            )
            notify(places, "verdicts changed", "\n".join(said))
    return 0


def serve(args: Namespace) -> int:
    from holdshort.config.places import find_places
    from holdshort.host.server import Server

    Server(find_places(args.config), read_only=args.read_only, operator=args.operator).serve()
    return 0


def _document(event: Event) -> dict[str, object]:
    return {
        **event.data,
        "at": iso(event.at),
        "kind": event.kind,
        "subject": event.subject,
        "summary": event.summary,
    }
