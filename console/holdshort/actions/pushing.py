"""Sending a reviewed push from our store, and asking the remote whether it landed."""

import re
from typing import IO, Any

from holdshort.actions.objects import PUBLISHED, Objects, Remote
from holdshort.actions.profile_logins import login_remedy
from holdshort.actions.runs import Ending, saved_output
from holdshort.actions.transport import transport_of
from holdshort.errors import Refused
from holdshort.model.requests import Push, RefUpdate
from holdshort.store.database import Store
from holdshort.text import short
from holdshort_probes.complaints import full_reason, http_status
from holdshort_probes.git import GitError
from holdshort_probes.runner import Result

ASKING_DEADLINE = 60

_NOTHING_ELSE = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
# Not `[remote failure]`, which only means that the remote's report never came.
_REJECTED = re.compile(r"^!\t.*:(\S+)\t(\[(?:remote )?rejected\].*)", re.MULTILINE)


def rehearse(push: Push, store: Store) -> None:
    """Log in for a push and send nothing, so that a login that fails leaves the request parked."""
    try:
        Objects.of(store, push).check(push.tips)
    except GitError as error:
        raise Refused(f"nothing was sent, and it stays parked: {error}") from None
    result = _push(push, store, "--dry-run", deadline=ASKING_DEADLINE)
    if not result.ok:
        said = result.out + result.complaint
        raise Refused(f"nothing was sent, and it stays parked: {_reason(said)}{login_remedy(push, said)}")


def lacks_atomic(push: Push, store: Store) -> bool:
    """A server says so only to someone who logs in to push."""
    return "does not support --atomic" in _push(push, store, "--dry-run", deadline=ASKING_DEADLINE).err


def send(push: Push, store: Store, output: IO[bytes], lock: int, deadline: float) -> None:
    result = _push(push, store, stdout=output, stderr=output, keep_fds=[lock], deadline=deadline)
    if result.code is None:  # git had no chance to say why
        output.write(f"error: {result.err}\n".encode())


def read_back(request_id: str, push: Push, store: Store) -> Ending:
    """Only the remote can say "landed". Finding the old refs proves nothing: it may yet land."""
    objects, said = Objects.of(store, push), saved_output(store, request_id)
    reason = _reason(said) if re.search(r"^(!\t|error:|fatal:)", said, re.MULTILINE) else ""
    cause = reason and f"; the push ended with: {reason}"
    try:
        with objects.turn():
            remote = objects.sync(transport_of(push))
    except GitError as error:
        return Ending("unknown", f"{push.remote} could not be read back: {full_reason(str(error))}{cause}")
    landed = [
        update
        for update in push.updates
        if objects.has_landed(update, remote) or _took_proposal(update, push, remote, objects, said)
    ]
    tips = ", ".join(_standing(update, remote, landed=update in landed) for update in push.updates)
    if len(landed) == len(push.updates):
        advanced = any(remote.refs.get(each.ref) != each.new for each in landed if not each.is_proposal)
        return Ending("done", f"landed{', since advanced' if advanced else ''}: {push.remote} has {tips}")
    names = ", ".join(update.name for update in landed)
    part = names and f"landed in part ({names}); the rest was "
    if _was_refused(said):
        return Ending("failed", f"{part}refused: {reason}")
    return Ending("unknown", f"{part}not confirmed: {push.remote} has {tips}{cause}")


def _push(push: Push, store: Store, *extra: str, **options: Any) -> Result:
    """Exact ids under a lease. Never `+` or --force, which would defeat the lease."""
    flags = [*_NOTHING_ELSE, *extra, *(["--atomic"] if push.lands_as_one else [])]
    flags += (f"--push-option={option}" for option in push.options)
    flags += (f"--force-with-lease={update.ref}:{update.old or ''}" for update in push.updates)
    refspecs = (f"{update.new or ''}:{update.ref}" for update in push.updates)
    arguments = ("push", "--porcelain", *flags, "--", push.url, *refspecs)
    return Objects.of(store, push).attempt(*arguments, **transport_of(push).options, **options)


def _took_proposal(update: RefUpdate, push: Push, remote: Remote, objects: Objects, said: str) -> bool:
    """A forge files `refs/for/*` under a name of its own, or under none. It must accept it, and then have it."""
    if not (update.is_proposal and update.new):
        return False
    accepted = re.search(rf"^[ *+=]\t{update.new}:", said, re.MULTILINE)
    if not accepted or f"!\t{update.new}:{update.ref}\t" in said:
        return False
    if _filed_as(update, remote):
        return True
    asking = ("fetch", "--negotiate-only", f"--negotiation-tip={update.new}", "--", push.url)
    in_common = objects.attempt(*asking, **transport_of(push).options, deadline=ASKING_DEADLINE)
    return update.new in in_common.out.split()


def _filed_as(update: RefUpdate, remote: Remote) -> list[str]:
    return [ref for ref, tip in remote.refs.items() if tip == update.new and not ref.startswith(PUBLISHED)]


def _standing(update: RefUpdate, remote: Remote, *, landed: bool) -> str:
    if tip := remote.refs.get(update.ref):
        return f"{update.name} at {short(tip)}"
    if update.is_proposal and landed:
        names = ", ".join(_filed_as(update, remote)) or "a ref that it does not list"
        return f"{short(update.new)} {update.name} as {names}"
    return f"no {update.name}"


def _was_refused(said: str) -> bool:
    """After a timeout or a 5xx, the server may have gone on with it."""
    status = http_status(said) or ""
    return bool(_REJECTED.search(said)) or (status.startswith("4") and status not in ("408", "499"))


def _reason(said: str) -> str:
    rejections = (" ".join(found) for found in _REJECTED.findall(said))
    return "; ".join(filter(None, (full_reason(said), *rejections)))
