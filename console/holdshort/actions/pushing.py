"""Sending a reviewed push from our store, and asking the remote whether it landed."""

import re
import shlex
import time
from typing import IO

from holdshort.actions.objects import Objects
from holdshort.actions.runs import Ending, saved_output
from holdshort.actions.transport import transport_for
from holdshort.config.schema import Verify
from holdshort.errors import Refused
from holdshort.model.requests import Push
from holdshort.store.database import Store
from holdshort.text import seconds, short
from holdshort_probes.git import GitError, short_reason
from holdshort_probes.runner import run

VERIFY_EVERY = 5
VERIFY_DEADLINE = 60


def rehearse(push: Push, store: Store) -> None:
    """Log in for a push and send nothing, so that a login that fails leaves the request parked."""
    transport = transport_for(push.url, push.clone, push.remote)
    result = Objects(store, push.url).attempt(*_arguments(push, "--dry-run"), env=transport.env, deadline=60)
    if not result.ok:
        reason = "; ".join(_refusals(result.out)) or short_reason(result.complaint)
        raise Refused(f"nothing was sent, and it stays parked: {reason}")


def send(push: Push, store: Store, output: IO[bytes], lock: int, deadline: float) -> None:
    transport = transport_for(push.url, push.clone, push.remote)
    options = {"stdout": output, "stderr": output, "keep_fds": [lock], "deadline": deadline}
    Objects(store, push.url).attempt(*_arguments(push), env=transport.env, **options)


def read_back(request_id: str, push: Push, store: Store) -> Ending:
    """Only the remote's refs can say "landed". Finding the old ones proves nothing: it may yet land."""
    objects = Objects(store, push.url)
    try:
        with objects.turn():
            remote = objects.sync(transport_for(push.url, push.clone, push.remote))
    except GitError as error:
        return Ending("unknown", f"{push.remote} could not be read back: {short_reason(str(error))}")
    tips = ", ".join(
        f"{update.name} at {short(remote.refs[update.ref])}"
        if update.ref in remote.refs
        else f"no {update.name}"
        for update in push.updates
    )
    landed = [objects.has_landed(update, remote) for update in push.updates]
    if all(landed):
        advanced = any(remote.refs.get(update.ref) != update.new for update in push.updates)
        return Ending("done", f"landed{', since advanced' * advanced}: {push.remote} has {tips}")
    if refusals := _refusals(saved_output(store, request_id)):
        return Ending("failed", f"refused: {'; '.join(refusals)}")
    return Ending("unknown", f"not confirmed: {push.remote} has {tips}")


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


def _arguments(push: Push, *extra: str) -> list[str]:
    """Exact ids under a lease. Never `+` or --force, which would defeat the lease."""
    return [
        *(
            "push",
            "--porcelain",
            "--no-verify",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
            *extra,
        ),
        *(["--atomic"] if len(push.updates) > 1 else []),
        *(f"--push-option={option}" for option in push.options),
        *(f"--force-with-lease={update.ref}:{update.old or ''}" for update in push.updates),
        *("--", push.url),
        *(f"{update.new or ''}:{update.ref}" for update in push.updates),
    ]


def _refusals(porcelain: str) -> list[str]:
    """Not `[remote failure]`, which only means that the remote's report never came."""
    return [
        " ".join(found)
        for found in re.findall(r"^!\t.*:(\S+)\t(\[(?:remote )?rejected\].*)", porcelain, re.M)
    ]
