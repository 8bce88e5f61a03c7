"""`watch`."""

import sys
import threading
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator

from holdshort.actions.notifying import notify, send_unsent
from holdshort.cli.documents import event_document
from holdshort.cli.hosts import local_host
from holdshort.cli.output import complain, emit, write
from holdshort.errors import Refused
from holdshort.host.local import LocalHost
from holdshort.model.events import Event
from holdshort.model.history import Snooze
from holdshort.model.panels import Snapshot
from holdshort.show.history import event_line
from holdshort.store import log, snoozes
from holdshort.store.database import StoreError

TOOLS_EVERY = 3600


def watch(args: Namespace) -> int:
    """Follows the store's history rather than its own measurements, so a change that a console saw first is not missed."""
    host = local_host(args)
    places = host.config().places
    with host.store.reading() as db:
        position, _ = log.noted_after(db, None)
    for _ in _measurements(host):
        try:
            with host.store.reading() as db:
                position, events = log.noted_after(db, position)
                muted = snoozes.in_force(db, time.time())
        except StoreError as error:
            complain(str(error))
            continue
        for event in events:
            if args.json:
                emit(event_document(event))
            else:
                write([event_line(event, time.time())])
        sys.stdout.flush()
        if turns := "\n".join(_turns(events, muted)):
            notify(places, "verdicts changed", turns)
        else:
            send_unsent(places)
    raise Refused("the watcher has stopped")


def _measurements(host: LocalHost) -> Iterator[None]:
    """Yields after each burst of them, for as long as the host is being watched."""
    measured, tools_due = threading.Event(), 0.0
    told: set[str] = set()

    def on_snapshot(snapshot: Snapshot) -> None:
        for notice in set(snapshot.notices) - told:
            complain(notice)
        told.clear()
        told.update(snapshot.notices)
        measured.set()

    watcher = threading.Thread(target=host.watch, args=(on_snapshot,), daemon=True)
    watcher.start()
    while watcher.is_alive():
        if not measured.wait(60):
            continue
        if time.monotonic() > tools_due:  # only here: starting every tool is too much for an idle console
            tools_due = time.monotonic() + TOOLS_EVERY
            threading.Thread(target=host.traits, daemon=True).start()
        time.sleep(1)  # gathers a burst into one message
        measured.clear()
        yield


def _turns(events: Iterable[Event], muted: Iterable[Snooze]) -> Iterator[str]:
    """Where a finding that is not snoozed changed its row's verdict."""
    quiet = {(each.row, each.code) for each in muted}
    for event in events:
        was, verdict = event.data.get("was"), event.data.get("verdict")
        if was != verdict and (event.subject, event.data["code"]) not in quiet:
            yield f"{event.data['label']}: {was} → {verdict} ({event.kind}: {event.summary})"
