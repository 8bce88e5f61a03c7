"""Sending a reviewed push from our store, and asking the remote whether it landed."""

import re
from typing import IO

from holdshort.actions.objects import Objects
from holdshort.actions.runs import Ending, saved_output
from holdshort.actions.transport import transport_of
from holdshort.errors import Refused
from holdshort.model.requests import Push
from holdshort.store.database import Store
from holdshort.text import short
from holdshort_probes.git import GitError, short_reason

_NOTHING_ELSE = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")


def rehearse(push: Push, store: Store) -> None:
    """Log in for a push and send nothing, so that a login that fails leaves the request parked."""
    transport = transport_of(push)
    result = Objects.of(store, push).attempt(*_arguments(push, "--dry-run"), env=transport.env, deadline=60)
    if not result.ok:
        reason = "; ".join(_refusals(result.out)) or short_reason(result.complaint)
        raise Refused(f"nothing was sent, and it stays parked: {reason}")


def send(push: Push, store: Store, output: IO[bytes], lock: int, deadline: float) -> None:
    transport = transport_of(push)
    options = {"stdout": output, "stderr": output, "keep_fds": [lock], "deadline": deadline}
    Objects.of(store, push).attempt(*_arguments(push), env=transport.env, **options)


def read_back(request_id: str, push: Push, store: Store) -> Ending:
    """Only the remote's refs can say "landed". Finding the old ones proves nothing: it may yet land."""
    objects = Objects.of(store, push)
    try:
        with objects.turn():
            remote = objects.sync(transport_of(push))
    except GitError as error:
        return Ending("unknown", f"{push.remote} could not be read back: {short_reason(str(error))}")
    now = {update: remote.refs.get(update.ref) for update in push.updates}
    tips = ", ".join(
        f"{each.name} at {short(tip)}" if tip else f"no {each.name}" for each, tip in now.items()
    )
    if all(objects.has_landed(update, remote) for update in push.updates):
        landed = "landed" if all(tip == each.new for each, tip in now.items()) else "landed, since advanced"
        return Ending("done", f"{landed}: {push.remote} has {tips}")
    if refusals := _refusals(saved_output(store, request_id)):
        return Ending("failed", f"refused: {'; '.join(refusals)}")
    return Ending("unknown", f"not confirmed: {push.remote} has {tips}")


def _arguments(push: Push, *extra: str) -> list[str]:
    """Exact ids under a lease. Never `+` or --force, which would defeat the lease."""
    flags = [*_NOTHING_ELSE, *extra, *(["--atomic"] if len(push.updates) > 1 else [])]
    flags += (f"--push-option={option}" for option in push.options)
    flags += (f"--force-with-lease={update.ref}:{update.old or ''}" for update in push.updates)
    refspecs = (f"{update.new or ''}:{update.ref}" for update in push.updates)
    return ["push", "--porcelain", *flags, "--", push.url, *refspecs]


def _refusals(porcelain: str) -> list[str]:
    """Not `[remote failure]`, which only means that the remote's report never came."""
    return [
        " ".join(found)
        for found in re.findall(r"^!\t.*:(\S+)\t(\[(?:remote )?rejected\].*)", porcelain, re.M)
    ]
