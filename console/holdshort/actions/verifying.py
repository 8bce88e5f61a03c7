"""The read-back beyond the ref: a page that must show a push, or a command that must pass."""

import shlex
import time
from typing import IO

from holdshort.config.schema import Verify
from holdshort.model.requests import Push
from holdshort.text import seconds
from holdshort_probes.runner import run

VERIFY_EVERY = 5
VERIFY_DEADLINE = 60


def verify(rule: Verify, push: Push, output: IO[bytes]) -> tuple[bool, str]:
    """Ask until it passes or its lag window closes."""
    give_up = time.monotonic() + seconds(rule.within)
    while True:
        ok, said = _verify_once(rule, push, output)
        remaining = give_up - time.monotonic()
        if ok or remaining <= 0:
            return ok, said
        time.sleep(min(VERIFY_EVERY, seconds(rule.within) / 10, remaining))


def _verify_once(rule: Verify, push: Push, output: IO[bytes]) -> tuple[bool, str]:
    def fill(text: str) -> str:
        return text.replace("{commit}", push.updates[0].new or "")

    if rule.url:
        from holdshort_probes.web import get

        reply = get(fill(rule.url), VERIFY_DEADLINE)
        if reply.body is not None and rule.contains and fill(rule.contains) not in reply.body:
            return False, f'{rule.url} {reply.outcome} without "{fill(rule.contains)}"'
        return reply.body is not None, f"{rule.url} {reply.outcome}"
    argv = [fill(word) for word in rule.command]
    result = run(argv, cwd=push.clone, stdout=output, stderr=output, deadline=VERIFY_DEADLINE)
    return result.ok, f"{shlex.join(argv)} {result.complaint}"
