"""Everything that an operator should see before deciding."""

import shlex
import time
from collections.abc import Iterator

from msgspec.structs import replace

from holdshort.actions.inspection import inspect
from holdshort.actions.review_push import review_push
from holdshort.actions.runs import saved_output
from holdshort.config.load import Config
from holdshort.model.requests import Check, Command, Push, Request, Review
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.text import clock, how_long, moment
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
        checks = (*_run_before(request, store), *inspection.checks)
        found = Review(request, checks, evidence(_command_facts(action, config) | who_and_when))
    else:
        found = Review(request, tuple(inspection.checks), evidence({"Does": action.effect} | who_and_when))
    return replace(found, output=saved_output(store, request.id))


def _command_facts(command: Command, config: Config) -> dict[str, object]:
    return {
        "Runs": command.target,
        "In": command.cwd,
        "With": f"your environment, for at most {config.file.queue.timeout}",
        "Read back by": shlex.join(command.verify) or "nothing: only its exit code will be known",
    }


def _run_before(request: Request, store: Store) -> Iterator[Check]:
    """An agent that never heard the outcome parks the same command again."""
    with store.reading() as db:
        same = queue.with_key(db, queue.digest_of(request.action))
    started = [each for each in same if each.state in ("done", "failed", "unknown")]
    if started and request.state == "parked":
        last, when = started[-1], clock(started[-1].changed_at, time.time())
        yield Check("warn", f"the same command has already run, as {last.id} ({last.state}, {when})")
