"""Clones: HEAD against what the remote has now, beside what git status claims."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import asdict, replace

from holdshort.model.panels import Evidence, Finding, Link, Panel, Row
from holdshort.model.requests import Request
from holdshort.text import clock, count, how_long, iso, moment, quoted, short, some, tilde
from holdshort.verdicts.findings import evidence, finding, in_order, worst_first
from holdshort.verdicts.guards import clone_guard_findings
from holdshort.verdicts.shapes import CLONES, CloneFields
from holdshort.verdicts.twins import ByRemote, twin_of
from holdshort_probes.clones import Clone, NoClone, Upstream
from holdshort_probes.complaints import short_reason
from holdshort_probes.files import Problem
from holdshort_probes.hermes import Checkout
from holdshort_probes.releases import RELEASES, Release
from holdshort_probes.remotes import Answer, Reading
from holdshort_probes.urls import without_login


class CloneRecords(Struct, frozen=True):
    """What the config, the jobs and our store know about clones."""

    last_fetches: Mapping[str, float] = {}
    carrying: Mapping[str, Request] = {}  # by commit
    canonical: ByRemote = {}
    named: frozenset[str] = frozenset()
    guarded: frozenset[str] = frozenset()  # as installed, whatever their config says now
    install_faults: Mapping[str, str | None] = {}  # of the Holdshort that each one's guard calls
    bypassed: Mapping[str, Request] = {}  # by clone
    jobs: Mapping[str, Sequence[str]] = {}
    hermes: Checkout | None = None


def judge_clones(
    readings: Sequence[Reading],
    unread: int,
    problems: Sequence[Problem],
    search: Sequence[str],
    records: CloneRecords,
    now: float,
) -> Panel:
    rows = [_row(reading, records, now) for reading in readings]
    rows += [CLONES.problem_row(problem) for problem in problems]
    answered = [reading.answer.at for reading in readings if reading.answer and not reading.answer.error]
    waiting = unread + sum(any(each.code == "clone.pending" for each in row.findings) for row in rows)
    note = f"fetched {clock(min(answered), now)}" if answered else ""
    return Panel(
        "clones",
        f"{len(readings) + unread:,}",
        CLONES.columns,
        in_order(rows),
        f"No clones in {', '.join(search) or 'any search folder'} (3 levels deep). "
        "Run holdshort init and set clones.search.",
        None if unread else min((reading.clone.read_at for reading in readings), default=now),
        f"asking {count(waiting, 'remote')}…" if waiting else note,
    )


def _row(reading: Reading, records: CloneRecords, now: float) -> Row:
    clone, answer, distance = reading.clone, reading.answer, reading.distance
    findings = worst_first(clone_findings(reading, records, now))
    links = tuple(_links(reading, records))
    named = clone.path in records.named or clone.path in records.jobs
    if isinstance(clone, NoClone):
        seen = ("Path", clone.path), ("Found", clone.cause), ("Read", moment(clone.read_at))
        row = CLONES.bare_row(clone.path, tilde(clone.path), findings, *seen)
        return replace(row, links=links, named=named)

    upstream = clone.upstream
    url = without_login(upstream.url) if upstream else ""
    fields = CloneFields(
        branch=clone.branch,
        head=clone.head,
        remote_head=answer.tip if answer else None,
        ahead=distance.ahead if distance else None,
        behind=distance.behind if distance else None,
        cached_behind=clone.cached_behind,
        dirty=bool(clone.changes),
        guarded=clone.guarded,
        fetched_at=iso(answer.at if answer and not answer.error else records.last_fetches.get(clone.path)),
        upstream=f"{url} {upstream.ref}" if upstream else None,
    )
    guard = "guarded" if clone.guarded else ""
    cells = (tilde(clone.path), clone.branch or "-", short(clone.head), guard, tilde(url))
    calm = f"in sync with {upstream.remote if upstream else 'nothing'}"
    if isinstance(answer, Release):
        calm = f"{'at' if clone.head == answer.tip else 'past'} the newest release, {answer.tag}"
    calm += f"; worktree of {tilde(clone.main_worktree)}" if clone.main_worktree else ""
    proof, seen_at = _evidence(clone, reading, records, now), answer.at if answer else clone.read_at
    return Row(clone.path, cells, findings, calm, asdict(fields), proof, links, named, seen_at)


def _evidence(clone: Clone, reading: Reading, records: CloneRecords, now: float) -> Evidence:
    upstream, answer, distance = clone.upstream, reading.answer, reading.distance
    branch = clone.branch or "detached"
    seen = {
        "Path": clone.path,
        "Worktree of": clone.main_worktree,
        "Branch": f"{branch} follows {_followed(upstream)}" if upstream else branch,
        "Remote": upstream and without_login(upstream.url),
        "HEAD": clone.head or "no commit yet",
        "Remote has": answer and answer.tip,
        "Measured": distance and f"{distance.ahead} ahead, {distance.behind} behind",
        "git status says": upstream and clone.branch and _status_claim(clone),
        "Hermes says": _hermes_claim(clone, records, now),
        "Asked": answer and f"git ls-remote, {moment(answer.at)}",
        "Git said": answer and answer.error,
        "Not counted": answer and answer.fetch_error and f"the fetch failed: {answer.fetch_error}",
        "Last good answer": answer and answer.error and moment(records.last_fetches.get(clone.path)),
        "Changes": some(clone.changes, 10),
        "History": clone.shallow and "shallow: listed, never fetched",
        "Pushes": "parked for approval" if clone.guarded else "not guarded",
        "Read": moment(clone.read_at),
    }
    return evidence(seen)


def _followed(upstream: Upstream) -> str:
    return f"{upstream.remote}'s releases" if upstream.ref == RELEASES else upstream.name


def _links(reading: Reading, records: CloneRecords) -> Iterator[Link]:
    clone = reading.clone
    yield from (Link("cron", job) for job in records.jobs.get(clone.path, ()))
    requests = {request.id for commit in reading.outgoing if (request := records.carrying.get(commit))}
    yield from (Link("queue", request_id) for request_id in sorted(requests))
    if isinstance(clone, Clone):
        relatives = (twin_of(clone, records.canonical), clone.main_worktree)
        yield from (Link("clones", path) for path in relatives if path)


def clone_findings(reading: Reading, records: CloneRecords, now: float) -> Iterator[Finding]:
    clone, path = reading.clone, quoted(reading.clone.path)
    if isinstance(clone, NoClone):
        if clone.missing:
            yield finding("clone.missing", f"expected clone is missing: {clone.cause}", path=path)
        else:
            yield finding("clone.unreadable", f"git cannot read it: {short_reason(clone.cause)}", path=path)
        return
    if clone.operation:
        yield finding("clone.operation", f"{clone.operation} in progress", path=path)
    if clone.head is None:
        yield finding("clone.unborn", "no commits yet")
    elif clone.branch is None and clone.upstream is None:
        yield finding("clone.detached", f"detached at {short(clone.head)}", path=path)
    elif clone.upstream is None:
        yield finding("clone.no_upstream", "no upstream: nothing to compare with", path=path)
    else:
        yield from _remote_findings(clone, clone.upstream, reading, records, now)
    if clone.locked_since is not None:
        lock = quoted(f"{clone.git_dir}/index.lock")
        yield finding("clone.locked", f"index.lock for {how_long(now - clone.locked_since)}", lock=lock)
    if clone.unseen:
        yield finding("clone.unseen", f"git could not look at {some(clone.unseen)}", path=path)
    if clone.changes:
        yield finding("clone.dirty", count(len(clone.changes), "uncommitted change"), path=path)
    if canonical := twin_of(clone, records.canonical):
        yield finding("clone.twin", f"twin of {tilde(canonical)}", canonical=quoted(canonical))
    if request := records.bypassed.get(clone.path):
        yield finding("clone.bypassed", f"a push got round approval: {request.id}", id=request.id)
    yield from clone_guard_findings(
        clone, records.install_faults.get(clone.path), expected=clone.path in records.guarded
    )


def _remote_findings(
    clone: Clone, upstream: Upstream, reading: Reading, records: CloneRecords, now: float
) -> Iterator[Finding]:
    answer, path = reading.answer, quoted(clone.path)
    if answer is None:
        yield finding("clone.pending", f"asking {upstream.remote}… (git status says {_status_claim(clone)})")
    elif answer.error:
        code = "clone.login_refused" if answer.login_refused else "clone.fetch_failed"
        last = records.last_fetches.get(clone.path)
        last_good = f"last good {clock(last, now)}" if last else "no good fetch on record"
        yield finding(code, f"fetch failed: {short_reason(answer.error)}; {last_good}", path=path)
    elif upstream.ref == RELEASES:
        yield from _release_findings(clone, reading, records, now)
    elif answer.tip is None:
        yield finding("clone.upstream_gone", f"upstream {upstream.name} is gone from the remote", path=path)
    else:
        if upstream.tracking_tip is None and not reading.distance:
            remote, branch = quoted(upstream.remote), quoted(upstream.ref.removeprefix("refs/heads/"))
            summary = f"no tracking ref for {upstream.name}"
            yield finding("clone.untracked_branch", summary, path=path, remote=remote, branch=branch)
        if clone.head != answer.tip:
            yield _difference(clone, upstream, reading, answer, records, now)


def _release_findings(clone: Clone, reading: Reading, records: CloneRecords, now: float) -> Iterator[Finding]:
    release, distance = reading.answer, reading.distance
    if not isinstance(release, Release):
        summary = f"at {short(clone.head)}, and its remote has no release to compare with"
        yield finding("clone.detached", summary, path=quoted(clone.path))
        return
    # A shallow clone cannot show that it is past a release, but what Hermes found about these two stays true.
    found_past = records.hermes and records.hermes.past_release == (clone.head, release.tag)
    if not (found_past or (distance and not distance.behind)):
        says = _hermes_claim(clone, records, now)
        yield finding(
            "clone.hermes_outdated", f"not at the newest release, {release.tag} (Hermes says {says})"
        )


def _difference(
    clone: Clone, upstream: Upstream, reading: Reading, answer: Answer, records: CloneRecords, now: float
) -> Finding:
    distance, path, remote = reading.distance, quoted(clone.path), upstream.remote
    claim = f"(git status says {_status_claim(clone)})"
    if (says := _hermes_claim(clone, records, now)) and not (distance and distance.ahead):
        measured = f"{distance.behind} behind" if distance else "differs from"
        return finding("clone.hermes_outdated", f"{measured} {remote} (Hermes says {says})")
    if distance is None:
        cause = f": {short_reason(answer.fetch_error)}" if answer.fetch_error else ""
        return finding("clone.differs", f"differs from {remote}, distance unknown{cause} {claim}", path=path)
    if not distance.related:
        return finding("clone.unrelated", f"shares no history with {upstream.name}", path=path)
    if not distance.ahead:
        if clone.cached_behind and not clone.cached_ahead:
            claim = f"{remote} (git status says {clone.cached_behind})"
        return finding("clone.behind", f"{distance.behind} behind {claim}", path=path)

    requests = [records.carrying.get(commit) for commit in reading.outgoing]
    if rejected := next((each for each in requests if each and each.state == "rejected"), None):
        summary = f"{distance.ahead} ahead with commits rejected in {rejected.id}: {rejected.note}"
        return finding("clone.rejected", summary, path=path, head=short(clone.head), tip=answer.tip)
    if distance.behind:
        summary = f"diverged: {distance.ahead} ahead, {distance.behind} behind {remote} {claim}"
        return finding("clone.diverged", summary, path=path)
    if all(requests) and (newest := requests[0]):
        carried = "" if clone.guarded else "; a push of your own would carry it"
        summary = f"{distance.ahead} ahead, parked as {newest.id}{carried}"
        return finding("clone.awaiting", summary, id=newest.id)
    return finding("clone.ahead", f"{distance.ahead} ahead of {remote}, not pushed", path=path)


def _status_claim(clone: Clone) -> str:
    if clone.cached_behind is None:
        return "nothing"
    counts = ((clone.cached_ahead, "ahead"), (clone.cached_behind, "behind"))
    return ", ".join(f"{number} {word}" for number, word in counts if number) or "in sync"


def _hermes_claim(clone: Clone, records: CloneRecords, now: float) -> str | None:
    if records.hermes is None or records.hermes.path != clone.path:
        return None
    behind = records.hermes.cached_behind
    if behind is None:
        return "nothing yet"
    claim = {0: '"Up to date"', -1: "behind"}.get(behind, f"{behind} behind")
    return f"{claim}, cached {clock(records.hermes.cached_at, now)}"
