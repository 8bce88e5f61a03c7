"""The review of a command: what it runs, what it is bound to, and the text of its scripts."""

import os
import shlex
import time
from collections.abc import Iterator, Mapping

from holdshort.actions.bindings import files_of, read_with_fingerprint
from holdshort.actions.inspection import Inspection
from holdshort.actions.park import command_key
from holdshort.config.load import Config
from holdshort.model.requests import Binding, Check, Command, Request, Review
from holdshort.secrets import redact
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.text import clock, size, some, tilde
from holdshort.verdicts.findings import evidence

MOST_SHOWN = 500_000  # characters, of all its scripts together
MOST_LISTED = 20


def review_command(
    inspection: Inspection, command: Command, who_and_when: Mapping[str, object], config: Config, store: Store
) -> Review:
    request, binding = inspection.request, command.binding or Binding()
    facts = {
        "Runs": command.target,
        "In": command.cwd,
        "With": f"your environment, for at most {config.file.queue.timeout}",
        "Read back by": shlex.join(command.verify) or "nothing: only its exit code will be known",
        "Names": some([tilde(path) for path, _ in binding.files], MOST_LISTED),
        "Uncommitted": some([tilde(path) for path, _ in binding.uncommitted], MOST_LISTED),
    }
    scripts, omissions = _scripts(command, binding) if request.state == "parked" else ({}, [])
    checks = (*_run_before(request, command, store), *omissions, *inspection.checks)
    return Review(request, checks, evidence(facts | dict(who_and_when)), scripts=scripts)


def _scripts(command: Command, binding: Binding) -> tuple[dict[str, str], list[Check]]:
    """Other files are not shown: one may be a bare password, which nothing could mask."""
    is_script, room = files_of(command), MOST_SHOWN
    scripts, omissions = {}, []
    for path, bound in binding.files:
        if not is_script.get(path):
            continue
        content, found = read_with_fingerprint(path)
        name = tilde(path)
        if found != bound:
            omissions.append(Check("fail", f"{name} changed since it was parked"))
        elif (
            content is None
            or b"\0" in content.partition(b"\n")[0]
            or os.path.basename(path).startswith(".env")
        ):
            omissions.append(Check("warn", f"{name} is not shown: it is binary, too large or private"))
        else:
            text = redact(os.fsdecode(content)).removesuffix("\n")
            scripts[name] = text[:room]
            if len(text) > room:
                omissions.append(Check("warn", f"{name} is cut: {size(len(text) - room)} are not shown"))
            room -= len(scripts[name])
    return scripts, omissions


def _run_before(request: Request, command: Command, store: Store) -> Iterator[Check]:
    """An agent that never heard the outcome parks the same command again."""
    with store.reading() as db:
        same = queue.with_key(db, command_key(command))
    started = [each for each in same if each.state in ("done", "failed", "unknown")]
    if started and request.state == "parked":
        last, when = started[-1], clock(started[-1].changed_at, time.time())
        yield Check("warn", f"the same command has already run, as {last.id} ({last.state}, {when})")
