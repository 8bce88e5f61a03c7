"""Keeping a clone's `git status` true once its parked push has landed."""

from holdshort.model.requests import Push
from holdshort_probes.git import git
from holdshort_probes.urls import identity


def tell_clone_it_landed(push: Push) -> None:
    """Move the tracking refs as its own push would have, so that its agent does not think it is still ahead.

    Not for our merges: a tracking ref at commits that the agent has not seen would defeat its --force-with-lease.
    """
    if push.merged:
        return
    fetched_from = git(push.clone, "remote", "get-url", "--", push.remote).out.strip()
    if not fetched_from or identity(fetched_from, push.clone) != identity(push.url, push.clone):
        return
    refspecs = git(push.clone, "config", "--get-all", f"remote.{push.remote}.fetch").out.split()
    for update in push.updates:
        for ref in filter(None, (_tracking_ref(refspec, update.ref) for refspec in refspecs)):
            change = (ref, update.new) if update.new else ("-d", ref)
            git(push.clone, "update-ref", "-m", "holdshort: push", *change)


def _tracking_ref(refspec: str, ref: str) -> str | None:
    source, _, target = refspec.removeprefix("+").partition(":")
    if not target.startswith("refs/remotes/"):
        return None
    if source.endswith("*") and ref.startswith(source[:-1]):
        return target.replace("*", ref.removeprefix(source[:-1]))
    return target if source == ref else None
