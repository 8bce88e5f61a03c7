"""Twins: other clones of the remote that a canonical clone has."""

from collections.abc import Iterable, Mapping, Sequence

from holdshort_probes.clones import Clone, NoClone
from holdshort_probes.urls import identity

ByRemote = Mapping[str, Sequence[Clone]]


def remote_identity(clone: Clone) -> str | None:
    urls = (clone.upstream and clone.upstream.url, clone.urls.get("origin"), *clone.urls.values())
    return next((identity(url, clone.path) for url in urls if url), None)


def by_remote(clones: Iterable[Clone | NoClone]) -> dict[str, list[Clone]]:
    groups: dict[str, list[Clone]] = {}
    for clone in clones:
        if isinstance(clone, Clone) and (remote := remote_identity(clone)):
            groups.setdefault(remote, []).append(clone)
    return groups


def twin_of(clone: Clone, canonical: ByRemote) -> str | None:
    """The canonical clone that this is a twin of. A worktree of it is not one."""
    same_remote = canonical.get(remote_identity(clone) or "") if canonical else None
    if not same_remote or any(each.common_dir == clone.common_dir for each in same_remote):
        return None
    return same_remote[0].path
