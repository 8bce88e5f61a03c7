"""Telling someone. It is written down here and sent by a detached process, so it neither delays nor fails an agent."""

import os
import sys
import time

from holdshort.actions.notifying import send_unsent
from holdshort.actions.park import Parked
from holdshort.config.load import load_config
from holdshort.config.places import Places
from holdshort.errors import Refused
from holdshort.model.notifications import Notification
from holdshort.store import outbox
from holdshort.store.database import Store
from holdshort.text import shown, shown_lines

LONGEST = 4000


def notify(places: Places, title: str, body: str) -> None:
    if not _wanted(places):
        return
    notification = Notification(
        id=f"{time.time_ns()}-{os.getpid()}",
        at=time.time(),
        title=shown(f"holdshort on {os.uname().nodename}: {title}")[:200],
        body=shown_lines(body)[:LONGEST],
    )
    try:
        outbox.keep(Store(places.state), notification)
    except OSError as error:
        print(f"holdshort: the operator was not notified: {error.strerror}", file=sys.stderr)
    send_unsent(places)


def notify_of_parking(places: Places, parked: Parked) -> None:
    if parked.is_new:
        request = parked.request
        body = f"{request.summary}\nAsked by {request.asker}"
        notify(places, f"{request.kind} {request.id} is parked", body)


def _wanted(places: Places) -> bool:
    try:
        settings = load_config(places).file.notify
    except Refused:
        return True  # it is kept until the config can say
    return bool(settings.urls or settings.command)
