"""Occupancy: is the place that this job wants to fill still free?"""

import os
from collections.abc import Iterator
from functools import partial

from holdshort.model.requests import UNSETTLED
from holdshort.passes.context import Context, Outcome, Planned
from holdshort.store import queue
from holdshort.text import count, some, tilde
from holdshort_probes.census import list_files
from holdshort_probes.git import git, git_output

_STOP = "Stop and report the occupant; do not work round it."


def plan(run: Context) -> Iterator[Planned]:
    spec = run.spec
    for template in spec.absent:
        yield Planned(f"absent:{template}", "occupancy", partial(_absent, run, template))
    if spec.no_post:
        yield Planned("no_post", "occupancy", partial(_no_post, run))
    for port in spec.ports_free:
        yield Planned(f"port:{port}", "occupancy", partial(_port, port))
    for kind, prefix, names in (("branch", "heads", spec.branches_free), ("tag", "tags", spec.tags_free)):
        for name in names:
            yield Planned(
                f"{kind}_free:{name}", "occupancy", partial(_ref_free, run, f"refs/{prefix}/{name}")
            )


def _absent(run: Context, template: str) -> Outcome:
    path, clone = run.locate(template), run.clone()
    found = run.occupants(template)
    if not found and clone.sparse and path.startswith(f"{run.path}/"):  # it can be in HEAD and not on disk
        magic = ":(glob)" if "*" in template else ":(literal)"
        tracked = git_output(run.path, "ls-files", "-z", "--", magic + os.path.relpath(path, run.path))
        found = [f"{run.path}/{name}" for name in tracked.split("\0") if name]
    if not found:
        return Outcome(True, f"{run.fill(template)} is free", f"lstat {path}")
    names = some([tilde(each.removeprefix(f"{run.path}/")) for each in found])
    return Outcome(False, f"{names} exists{_own_parked_work(run, found[0])}", f"lstat {path}", _STOP)


def _no_post(run: Context) -> Outcome:
    from holdshort.survey.census import wider_words
    from holdshort.survey.posts import Search
    from holdshort_probes.front_matter import as_written

    glob = run.fill(run.spec.posts or run.spec.census or "")
    wanted = {key: run.fill(as_written(value)) for key, value in run.spec.no_post.items()}
    names = list_files(run.path, glob)
    evidence = f"front matter of {count(len(names), 'file')}, {glob}"
    if not names and (wider := wider_words(run.path, glob)):
        raise ValueError(f"no file matches {glob}{wider}")
    described = ", ".join(f"{key}: {value}" for key, value in wanted.items())
    search = Search(wanted)
    if occupants := [post.name for post in search.matches(run.path, names)]:
        own = _own_parked_work(run, os.path.join(run.path, occupants[0]))
        return Outcome(False, f"{some(occupants)} has {described}{own}", evidence, _STOP)
    # Raised, so that a doubt is never taken for "nothing to do".
    if search.doubts:
        raise ValueError(some([f"{name} may be such a post ({why})" for name, why in search.doubts.items()]))
    if search.unknown_keys:
        raise ValueError(f"no file matching {glob} has the key {' or '.join(search.unknown_keys)}")
    return Outcome(True, f"no post with {described}", evidence)


def _port(port: int) -> Outcome:
    from holdshort_probes.kernel import describe, read_sockets

    holder = next((listener for listener in read_sockets().listeners if listener.port == port), None)
    if holder is None:
        return Outcome(True, f"{port} is free", "the kernel's TCP listeners")
    return Outcome(False, f"{holder} is held by {describe(holder.pid)}", "the kernel's TCP listeners", _STOP)


def _ref_free(run: Context, template: str) -> Outcome:
    ref, upstream = run.fill(template), run.clone().upstream
    if not git(run.path, "check-ref-format", ref).ok:
        raise ValueError(f"{ref} is not a valid ref name")
    places = {"the clone": git_output(run.path, "for-each-ref", "--format=%(objectname)\t%(refname)", ref)}
    if upstream:
        remote = upstream.remote
        places[remote] = git_output(run.path, "ls-remote", "--", remote, ref, deadline=run.deadline)
    for place, listing in places.items():
        if taken := next((line for line in listing.splitlines() if line.endswith(f"\t{ref}")), None):
            return Outcome(False, f"{ref} exists in {place}, at {taken[:9]}", taken, _STOP)
    return Outcome(True, f"{ref} is free", f"looked in {' and '.join(places)}")


def _own_parked_work(run: Context, path: str) -> str:
    commit = git(run.path, "--literal-pathspecs", "log", "-1", "--format=%H", "--", path).out.strip()
    with run.store.reading() as db:
        request = queue.carrying(db, [commit], *UNSETTLED).get(commit)
    if request is None:
        return ""
    theirs, ours = request.asker.job, run.caller and run.caller.job
    whose = f"job {theirs}'s" if theirs and ours and theirs != ours else "this job's own"
    return f": it is {whose} parked work, waiting as {request.id}"
