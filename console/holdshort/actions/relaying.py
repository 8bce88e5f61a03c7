"""Reading through a `holdshort::` address, which is the one that git gives a pre-push hook."""

from collections.abc import Sequence

from holdshort.actions.objects import LIST_DEADLINE, TRANSFER_DEADLINE
from holdshort.model.requests import object_format_of
from holdshort_probes.git import GitDir, git_output

_OBJECTS_ONLY = ("--no-write-fetch-head", "--no-tags", "--no-recurse-submodules", "--no-auto-maintenance")


def relayed_listing(clone: str, url: str) -> list[str]:
    """As a remote helper words it."""
    listing = git_output(clone, "ls-remote", "--symref", "--", url, deadline=LIST_DEADLINE)
    values: dict[str, str] = {}
    for value, ref in (line.split("\t") for line in listing.split("\n") if line):
        values.setdefault(ref, value.replace("ref: ", "@"))  # a symbolic ref comes first, then its id
    object_format = object_format_of(value for value in values.values() if not value.startswith("@"))
    return [f":object-format {object_format}", *(f"{value} {ref}" for ref, value in values.items())]


def relay_fetch(git_dir: str, clone: str, url: str, wanted: Sequence[str]) -> None:
    """Each of `wanted` is an id and its name. The git that asked writes the refs."""
    ids = "".join(f"{each.split()[0]}\n" for each in wanted)
    arguments = ("fetch", "--quiet", *_OBJECTS_ONLY, "--stdin", "--", url)
    git_output(GitDir(git_dir), *arguments, stdin=ids, cwd=clone, deadline=TRANSFER_DEADLINE)
