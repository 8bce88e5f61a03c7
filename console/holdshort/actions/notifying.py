"""Telling someone. It is written down, then sent by a detached process; if that dies, whoever comes next sends it."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256

from msgspec.structs import replace

from holdshort.actions.park import Parked
from holdshort.config.load import load_config
from holdshort.config.places import Places, places_from
from holdshort.config.schema import Notify
from holdshort.errors import Refused
from holdshort.model.notifications import Notification
from holdshort.store import outbox
from holdshort.store.database import Store
from holdshort.text import moment, shown, shown_lines
from holdshort_probes.files import modified
from holdshort_probes.locks import flocked
from holdshort_probes.runner import detach, run

LONGEST = 4000
FIRST_PAUSE = 30
LONGEST_PAUSE = 3600
LATE_AFTER = 120
LONGEST_FAILURE = 500

Channel = Callable[[str, str], str | None]  # sends a title and a body, and says why it could not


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


def send_unsent(places: Places) -> None:
    with suppress(OSError):  # they stay in the outbox, where the queue's panel finds them
        if _due(places):
            argv = [sys.executable, "-EP", "-m", "holdshort.actions.notifying", *places.paths]
            with Store(places.state).file("notify.log").open("wb") as log:
                detach(argv, log=log, env=os.environ)


def _due(places: Places) -> list[Notification]:
    """One that failed waits longer each time, unless the config has been edited since."""

    def is_due(notification: Notification) -> bool:
        pause = min(LONGEST_PAUSE, FIRST_PAUSE * notification.tries**2)
        edited = notification.tried_at < (modified(places.config) or 0) <= time.time()
        return edited or abs(time.time() - notification.tried_at) >= pause

    return list(filter(is_due, outbox.unsent(Store(places.state))))


def _send_all(places: Places) -> None:
    """One sender at a time. It looks again after letting go, for what came from those that it turned away."""
    store = Store(places.state)
    (lock_file := store.file("notify.lock")).touch(0o600)
    while _due(places):
        with flocked(lock_file) as lock:
            if lock is None:
                return
            for notification in _due(places):
                _send(notification, load_config(places).file.notify, store)


def _send(notification: Notification, settings: Notify, store: Store) -> None:
    body, failures = notification.body, []
    if time.time() - notification.at > LATE_AFTER:
        body += f"\nDelayed since {moment(notification.at)}"
    for digest, channel in _channels(settings).items():
        if digest in notification.reached:
            continue
        if failure := channel(notification.title, body):
            failures.append(failure)
        else:
            notification = replace(notification, reached=(*notification.reached, digest))
            outbox.keep(store, notification)
    if not failures:
        outbox.drop(store, notification)
        return
    from holdshort.survey.hermes import Hermes

    Hermes().learn_secrets()  # a command can print one
    failure = shown("; ".join(failures))[:LONGEST_FAILURE]
    outbox.keep(
        store, replace(notification, tries=notification.tries + 1, tried_at=time.time(), failure=failure)
    )


def _channels(settings: Notify) -> dict[str, Channel]:
    channels: dict[str, Channel] = {"command": partial(_by_command, settings)} if settings.command else {}
    for position, url in enumerate(settings.urls, 1):
        channels[sha256(url.encode()).hexdigest()] = partial(_by_apprise, url, position)
    return channels


def _by_command(settings: Notify, title: str, body: str) -> str | None:
    env = os.environ | {"HOLDSHORT_TITLE": title, "HOLDSHORT_BODY": body}
    result = run(settings.command, stdin=f"{title}\n{body}\n", env=env, deadline=60)
    return None if result.ok else f"notify.command: {result.complaint}"


def _by_apprise(url: str, position: int, title: str, body: str) -> str | None:
    try:
        from apprise import Apprise, NotifyFormat
    except ImportError:
        return "notify.urls needs Apprise: install holdshort[notify]"
    # As text, so that no service takes it for markup. Named by position, since such a URL is itself the secret.
    sent = Apprise(url).notify(body, title, body_format=NotifyFormat.TEXT)
    return None if sent else f"notify.urls: number {position} failed"


if __name__ == "__main__":
    _send_all(places_from(sys.argv[1:]))
