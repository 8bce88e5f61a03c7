"""Everything that an operator should see before deciding."""

import time

from msgspec.structs import replace

from holdshort.actions.inspection import inspect
from holdshort.actions.review_command import review_command
from holdshort.actions.review_push import review_push
from holdshort.actions.runs import saved_output
from holdshort.config.load import Config
from holdshort.model.requests import Command, Push, Request, Review
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.text import how_long, moment
from holdshort.verdicts.findings import evidence


def review(request: Request, config: Config, store: Store) -> Review:
    Hermes().learn_every_secret()
    inspection = inspect(request, config, store)
    request, action = inspection.request, inspection.request.action
    who_and_when = {
        "Asked by": request.asker,
        "Reason": request.asker.reason,
        "Parked": f"{moment(request.parked_at)}, {how_long(time.time() - request.parked_at)} ago",
        "Decided by": request.decided_by,
    }
    if isinstance(action, Push):
        found = review_push(inspection, action, who_and_when, config, store)
    elif isinstance(action, Command):
        found = review_command(inspection, action, who_and_when, config, store)
    else:
        found = Review(request, tuple(inspection.checks), evidence({"Does": action.effect} | who_and_when))
    return replace(found, output=saved_output(store, request.id))
