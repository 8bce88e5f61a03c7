"""Telling someone. The sending is done by a detached process, so that it can neither delay nor fail an agent."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from holdshort.actions.park import Parked
from holdshort.config.load import load_config
from holdshort.config.places import Places, places_from
from holdshort.errors import Refused
from holdshort.guards.push_rule import entry_command
from holdshort.store.database import Store
from holdshort.text import shown, shown_lines
from holdshort_probes.runner import detach, run

MESSAGE_VARIABLE = "HOLDSHORT_NOTIFICATION"
LONGEST = 4000


def notify(places: Places, title: str, body: str) -> None:
    with suppress(Refused, OSError):
        settings = load_config(places).file.notify
        if settings.urls or settings.command:
            message = [
                shown(f"holdshort on {os.uname().nodename}: {title}")[:200],
                shown_lines(body)[:LONGEST],
            ]
            with Store(places.state).file("notify.log").open("ab") as log:
                detach(
                    entry_command(places, "notify"),
                    log=log,
                    env=os.environ | {MESSAGE_VARIABLE: json.dumps(message)},
                )


def notify_of_parking(places: Places, parked: Parked) -> None:
    if parked.is_new:
        request = parked.request
        body = f"{request.summary}\nAsked by {request.asker}"
        notify(places, f"{request.kind} {request.id} is parked", body)


def main(paths: Sequence[str], _: Sequence[str]) -> int:
    title, body = json.loads(os.environ.pop(MESSAGE_VARIABLE))
    settings = load_config(places_from(paths)).file.notify
    failures = []
    if settings.command:
        env = os.environ | {"HOLDSHORT_TITLE": title, "HOLDSHORT_BODY": body}
        if not (result := run(settings.command, stdin=f"{title}\n{body}\n", env=env, deadline=60)).ok:
            failures.append(f"notify.command: {result.complaint}")
    if settings.urls:
        failures += _send_by_apprise(settings.urls, title, body)
    for failure in failures:
        print(shown(f'"{title}" was not sent: {failure}'), file=sys.stderr)
    return int(bool(failures))


def _send_by_apprise(urls: Sequence[str], title: str, body: str) -> list[str]:
    try:
        from apprise import Apprise, NotifyFormat
    except ImportError:
        return ["notify.urls needs Apprise: install holdshort[notify]"]
    # By position, since such a URL is itself the secret. As text, so that no service takes it for markup.
    sent = (Apprise(url).notify(body, title, body_format=NotifyFormat.TEXT) for url in urls)
    return [f"notify.urls: number {position} failed" for position, ok in enumerate(sent, 1) if not ok]
