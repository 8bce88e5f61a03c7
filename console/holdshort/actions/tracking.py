"""A clone's tracking refs: what it last heard from a remote, and keeping that true once its push has landed."""

from collections.abc import Iterator

from holdshort.model.requests import Push
from holdshort_probes.git import git, repository_at
from holdshort_probes.urls import identity


def tell_clone_it_landed(push: Push) -> None:
    """Move the tracking refs as its own push would have, so that its agent does not think it is still ahead.

    Not for our merges: a tracking ref at commits that the agent has not seen would defeat its --force-with-lease.
    """
    if push.merged:
        return
    clone = repository_at(push.clone)
    for source, target in _refspecs(clone, push.remote, push.url):
        for update in push.updates:
            if ref := _mapped(update.ref, source, target):
                change = (ref, update.new) if update.new else ("-d", ref)
                git(clone, "update-ref", "-m", "holdshort: push", *change)


def last_heard(clone: str, url: str) -> dict[str, str]:
    """The tips of that remote, by its own names for them."""
    listing = git(clone, "for-each-ref", "--format=%(refname) %(objectname)", "refs/remotes/").out
    tracked = dict(line.split(" ") for line in listing.split("\n") if line and "/HEAD " not in line)
    return {
        ref: tip
        for remote in git(clone, "remote").out.split()
        for source, target in _refspecs(clone, remote, url)
        for name, tip in tracked.items()
        if (ref := _mapped(name, target, source))
    }


def _refspecs(clone: str, remote: str, url: str) -> Iterator[tuple[str, str]]:
    """The source and target of each that fills tracking refs from this address."""
    fetched_from = git(clone, "remote", "get-url", "--", remote).out.strip()
    if not fetched_from or identity(fetched_from, clone) != identity(url, clone):
        return
    for refspec in git(clone, "config", "--get-all", f"remote.{remote}.fetch").out.split():
        source, _, target = refspec.removeprefix("+").partition(":")
        if target.startswith("refs/remotes/"):
            yield source, target


def _mapped(ref: str, source: str, target: str) -> str | None:
    if source.endswith("*") and ref.startswith(source[:-1]):
        return target.replace("*", ref.removeprefix(source[:-1]))
    return target if source == ref else None
