"""Notifications that have not gone out, as one row of the queue."""

from collections.abc import Sequence

from holdshort.model.notifications import Notification
from holdshort.model.panels import Row
from holdshort.text import count, moment, some
from holdshort.verdicts.findings import evidence, finding
from holdshort.verdicts.shapes import QUEUE

SENDING_LIMIT = 120


def unsent_rows(kept: Sequence[Notification], now: float) -> list[Row]:
    stuck = [each for each in kept if each.failure or now - each.at > SENDING_LIMIT]
    if not stuck:
        return []
    cause = next((each.failure for each in stuck if each.failure), "the sender did not finish")
    summary = f"{count(len(stuck), 'notification')} not sent: {cause}"
    seen = {"Not sent": some([each.title for each in stuck]), "Since": moment(stuck[0].at)}
    return [QUEUE.bare_row("notify", "notify", [finding("notify.unsent", summary)], *evidence(seen))]
