"""The review of a push: its commits under their headings, its facts, and what deserves a second look."""

import shlex
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from sqlite3 import Connection
from typing import NamedTuple

from holdshort.actions.diffs import read_diff
from holdshort.actions.inspection import Inspection
from holdshort.actions.objects import Carried, Objects, Remote
from holdshort.actions.transport import transport_of
from holdshort.config.load import Config
from holdshort.model.panels import VERDICTS
from holdshort.model.passes import PassReport
from holdshort.model.requests import SINCE, Check, CommitLine, Push, RefUpdate, Request, Review
from holdshort.secrets import redact
from holdshort.store import measurements, queue
from holdshort.store.database import Store
from holdshort.text import clock, count, short, some, tilde
from holdshort.verdicts.findings import evidence
from holdshort_probes.commits import read_commits, read_tag
from holdshort_probes.git import GitError, author_if_any

NEW = "Commits new to the remote"

Groups = dict[str, list[str]]  # commits by heading


def review_push(
    inspection: Inspection, push: Push, who_and_when: Mapping[str, object], config: Config, store: Store
) -> Review:
    request, remote, objects = inspection.request, inspection.remote, Objects.of(store, push)
    with store.reading() as db:
        recorded = queue.commits_of(db, request.id)
        replaced = list(_replaced(db, push))
        rejected = queue.carrying(db, recorded, "rejected")
        last_pass = measurements.last_pass_of(db, push.clone)
    if remote and request.state not in ("done", "bypassed"):
        load = objects.carried_by(push, remote)
    else:  # as it was recorded
        load = Carried([commit for commit in objects.commits(*push.tips) if commit in recorded], [])
    groups = _since(replaced, push, load.commits, objects) if replaced else {}
    groups |= {NEW: load.unpublished, "On the remote already, new to this ref": load.republished}
    discarded = _discarded(push, remote, objects)
    groups |= {f"Discarded from {update.name}": commits for update, commits in discarded.items()}
    listed = {heading: _lines(objects, ids) for heading, ids in groups.items() if ids}
    diff = read_diff(objects, load.commits)

    checks = [*inspection.checks]
    for update, commits in discarded.items():
        checks.append(
            Check("warn", f"{update.kind} of {update.name} discards {count(len(commits), 'commit')}")
        )
    checks += [
        *diff.flags,
        *_commit_flags(listed.get(NEW, ()), push, config),
        *_rejected_before(rejected, request),
    ]
    checks.sort(key=lambda check: VERDICTS.index(check.verdict))
    facts = _destination(push, objects) | dict(who_and_when) | _circumstances(push, last_pass, config)
    return Review(request, tuple(checks), evidence(facts), listed, diff.files, diff.text)


class _Replaced(NamedTuple):
    id: str
    push: Push
    commits: set[str]


def _replaced(db: Connection, push: Push) -> Iterator[_Replaced]:
    """The request that this one superseded, the one that that superseded, and so on."""
    while (earlier := queue.get(db, push.follows or "")) and isinstance(earlier.action, Push):
        push = earlier.action
        yield _Replaced(earlier.id, push, queue.commits_of(db, earlier.id))


def _since(replaced: Sequence[_Replaced], push: Push, commits: Sequence[str], objects: Objects) -> Groups:
    last, groups = replaced[0], {}
    if bases := [f"^{update.old}" for update in last.push.updates if update.old]:
        gained = objects.commits(*(update.old for update in push.updates if update.old), *bases)
        groups[f"{SINCE} {last.id}: the remote gained"] = gained
    groups[f"{SINCE} {last.id}: added"] = [commit for commit in commits if commit not in last.commits]
    # From every one of them: nobody is asked to open a request that was superseded.
    held_by = {commit: each.id for each in reversed(replaced) for commit in each.commits}
    earlier_tips = (tip for each in replaced for tip in each.push.tips)
    for commit in objects.commits(*earlier_tips, *(f"^{tip}" for tip in push.tips)):
        if commit in held_by:
            groups.setdefault(f"{SINCE} {held_by[commit]}: dropped", []).append(commit)
    return groups


def _discarded(push: Push, remote: Remote | None, objects: Objects) -> dict[RefUpdate, list[str]]:
    def lost(update: RefUpdate, old: str) -> list[str]:
        others = (tip for ref, tip in (remote.published if remote else {}).items() if ref != update.ref)
        return objects.commits(old, *(f"^{tip}" for tip in ([update.new] if update.new else others)))

    return {each: lost(each, each.old) if each.old else [] for each in push.updates if each.destroys}


def _destination(push: Push, objects: Objects) -> dict[str, object]:
    moves, tags = defaultdict(list), {}
    for update in push.updates:
        moves[update.kind.capitalize()].append(f"{update.ref}  {short(update.old)} → {short(update.new)}")
        if update.new and update.is_tag:
            with suppress(GitError):  # its objects were reclaimed
                tags[f"Tag {update.name}"] = read_tag(objects.path, update.new)
    return {
        "To": f"{push.remote} ({push.url})",
        **{kind: "\n".join(lines) for kind, lines in moves.items()},
        **tags,
        "Opens": "a review on the forge" if any(each.is_proposal for each in push.updates) else None,
        "Push options": shlex.join(push.options),
        "From": tilde(push.clone),
    }


def _circumstances(push: Push, last_pass: PassReport | None, config: Config) -> dict[str, object]:
    rules = config.push_rules(push.clone)
    checked = (
        f"approval runs {shlex.join(rules.check)} on it first" if rules.check else "no check is configured"
    )
    passed = last_pass and f"{last_pass.title} at {clock(last_pass.at, time.time())}: {last_pass.outcome}"
    return {
        "Last pass": passed or "none",
        "Merge": push.merged and f"made here; {checked}",
        "Logs in with": "; ".join(transport_of(push).shown),
        "Then verifies": rules.verify and (rules.verify.url or shlex.join(rules.verify.command)),
    }


def _commit_flags(commits: Sequence[CommitLine], push: Push, config: Config) -> Iterator[Check]:
    declared = (
        spec.author for spec in config.file.passes.values() if config.expand(spec.clone) == push.clone
    )
    expected = set(filter(None, declared)) or set(filter(None, [author_if_any(push.clone)]))
    ours = push.tips if push.merged else ()
    strangers = sorted({commit.author for commit in commits if commit.id not in ours} - expected)
    if expected and strangers:
        yield Check("warn", f"unexpected author: {some(strangers)}, not {some(sorted(expected))}")
    if leaky := [short(commit.id) for commit in commits if redact(commit.message) != commit.message]:
        yield Check("warn", f"likely secrets in commit messages: {some(leaky)}")


def _rejected_before(rejected: Mapping[str, Request], request: Request) -> Iterator[Check]:
    for earlier in {each.id: each for each in rejected.values() if each.id != request.id}.values():
        again = [short(commit) for commit, each in rejected.items() if each.id == earlier.id]
        yield Check("warn", f"rejected before in {earlier.id} ({earlier.note}): {some(again)}")


def _lines(objects: Objects, ids: Sequence[str]) -> tuple[CommitLine, ...]:
    commits = read_commits(objects.path, ids)
    return tuple(CommitLine(each.id, each.author, each.at, each.message) for each in commits)
