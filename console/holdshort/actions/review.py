"""Everything that an operator should see before deciding."""

import shlex
import time
from collections.abc import Iterator, Sequence

from holdshort.actions.diffs import read_diff
from holdshort.actions.inspection import Inspection, inspect
from holdshort.actions.objects import Objects, carried
from holdshort.actions.runs import saved_output
from holdshort.actions.transport import transport_for
from holdshort.config.load import Config
from holdshort.model.requests import Check, Command, CommitLine, Push, Request, Review
from holdshort.secrets import redact
from holdshort.store import measurements, queue
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.text import clock, count, how_long, moment, short, some, tilde
from holdshort.verdicts.findings import evidence
from holdshort_probes.commits import read_commits, read_tag
from holdshort_probes.git import GitError, author_if_any

Facts = list[tuple[str, object]]


def review(request: Request, config: Config, store: Store) -> Review:
    Hermes().learn_secrets()
    inspection = inspect(request, config, store)
    request, action = inspection.request, inspection.request.action
    common: Facts = [
        ("Asked by", request.asker),
        ("Reason", request.asker.reason),
        ("Parked", f"{moment(request.parked_at)}, {how_long(time.time() - request.parked_at)} ago"),
        ("Decided by", request.decided_by),
    ]
    if isinstance(action, Push):
        return _review_push(inspection, action, common, config, store)
    facts: Facts = [("Does", action.effect)]
    if isinstance(action, Command):
        facts = [
            ("Runs", action.target),
            ("In", action.cwd),
            ("With", f"your environment, for at most {config.file.queue.timeout}"),
            ("Read back by", shlex.join(action.verify) or "nothing: only its exit code will be known"),
        ]
    return Review(
        request,
        tuple(inspection.checks),
        evidence(dict([*facts, *common])),
        output=saved_output(store, request.id),
    )


def _review_push(inspection: Inspection, push: Push, common: Facts, config: Config, store: Store) -> Review:
    request, objects = inspection.request, Objects(store, push.url)
    with store.reading() as db:
        recorded = queue.commits_of(db, request.id)
        earlier = queue.get(db, push.follows or "")
        earlier_commits = queue.commits_of(db, earlier.id) if earlier else set()
        rejected = queue.carrying(db, recorded, "rejected")
        last_pass = measurements.last_pass_of(db, push.clone)
    if inspection.remote and request.state != "done":
        unpublished, republished = carried(objects.path, push.updates, inspection.remote, env=objects.env)
    else:  # as it was recorded
        reachable = objects.commits(*(update.new for update in push.updates if update.new))
        unpublished, republished = [commit for commit in reachable if commit in recorded], []

    groups = (
        dict(_since(earlier, earlier_commits, push, [*unpublished, *republished], objects)) if earlier else {}
    )
    groups |= {
        "Commits new to the remote": unpublished,
        "On the remote already, new to this ref": republished,
    }
    for update in push.updates:
        if update.destroys and update.old:
            others = [
                tip
                for ref, tip in (inspection.remote.published if inspection.remote else {}).items()
                if ref != update.ref
            ]
            kept = [update.new] if update.new else others
            groups[f"Discarded from {update.name}"] = objects.commits(
                update.old, *(f"^{tip}" for tip in kept)
            )
    listed = {heading: _lines(objects, ids) for heading, ids in groups.items() if ids}
    changes = read_diff(objects, [*unpublished, *republished])

    rules = config.push_rules(push.clone)
    facts: Facts = [
        ("To", f"{push.remote} ({push.url})"),
        *(
            (update.kind.capitalize(), f"{update.ref}  {short(update.old)} → {short(update.new)}")
            for update in push.updates
        ),
        *(
            (f"Tag {update.name}", _tag_text(objects, update.new))
            for update in push.updates
            if update.ref.startswith("refs/tags/")
        ),
        ("Push options", shlex.join(push.options)),
        ("From", tilde(push.clone)),
        *common,
        (
            "Last pass",
            f"{last_pass.title} at {clock(last_pass.at, time.time())}: {last_pass.outcome}"
            if last_pass
            else "none",
        ),
        (
            "Merge",
            push.merged
            and (
                f"made here; {shlex.join(rules.check)} passed on it"
                if rules.check
                else "made here; no check is configured"
            ),
        ),
        ("Logs in with", "; ".join(transport_for(push.url, push.clone, push.remote).shown)),
        ("Then verifies", rules.verify and (rules.verify.url or shlex.join(rules.verify.command))),
    ]
    new = listed.get("Commits new to the remote", ())
    flags = [
        *_destructive(push, groups),
        *changes.flags,
        *_commit_flags(new, push, rejected, request, config),
    ]
    checks = sorted(
        [*inspection.checks, *flags], key=lambda check: ("fail", "warn", "ok").index(check.verdict)
    )
    return Review(
        request,
        tuple(checks),
        evidence(dict(facts)),
        listed,
        changes.files,
        changes.diff,
        saved_output(store, request.id),
    )


def _since(
    earlier: Request, had: set[str], push: Push, commits: Sequence[str], objects: Objects
) -> Iterator[tuple[str, list[str]]]:
    before = earlier.action.updates if isinstance(earlier.action, Push) else ()
    olds = [f"^{update.old}" for update in before if update.old]
    tips = [update.new for update in push.updates if update.new]
    if olds:
        yield (
            f"Since {earlier.id}: the remote gained",
            objects.commits(*(each.old for each in push.updates if each.old), *olds),
        )
    yield f"Since {earlier.id}: added", [commit for commit in commits if commit not in had]
    unreached = objects.commits(
        *(update.new for update in before if update.new), *(f"^{tip}" for tip in tips)
    )
    yield f"Since {earlier.id}: dropped", [commit for commit in unreached if commit in had]


def _destructive(push: Push, groups: dict[str, list[str]]) -> Iterator[Check]:
    for update in push.updates:
        if update.destroys:
            lost = count(len(groups.get(f"Discarded from {update.name}", ())), "commit")
            yield Check("warn", f"{update.kind} of {update.name} discards {lost}")


def _commit_flags(
    commits: Sequence[CommitLine], push: Push, rejected: dict[str, Request], request: Request, config: Config
) -> Iterator[Check]:
    declared = {
        spec.author for spec in config.file.passes.values() if config.expand(spec.clone) == push.clone
    }
    expected = set(filter(None, declared)) or set(filter(None, [author_if_any(push.clone)]))
    ours = {update.new for update in push.updates} if push.merged else set()
    strangers = sorted({commit.author for commit in commits if commit.id not in ours} - expected)
    if expected and strangers:
        yield Check("warn", f"unexpected author: {some(strangers)}, not {some(sorted(expected))}")
    for earlier in {each.id: each for each in rejected.values() if each.id != request.id}.values():
        again = [short(commit) for commit, each in rejected.items() if each.id == earlier.id]
        yield Check("warn", f"rejected before in {earlier.id} ({earlier.note}): {some(again)}")
    if leaky := [short(commit.id) for commit in commits if redact(commit.message) != commit.message]:
        yield Check("warn", f"likely secrets in commit messages: {some(leaky)}")


def _lines(objects: Objects, ids: Sequence[str]) -> tuple[CommitLine, ...]:
    return tuple(
        CommitLine(each.id, each.author, each.at, each.message) for each in read_commits(objects.path, ids)
    )


def _tag_text(objects: Objects, tag_id: str | None) -> str | None:
    try:
        return tag_id and read_tag(objects.path, tag_id)
    except GitError:  # its objects were reclaimed
        return None
