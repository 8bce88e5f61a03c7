"""Tip: is HEAD what the remote has now, in a tree that nobody else is working on? Judged as the panel does."""

import time
from collections.abc import Iterator
from functools import partial

from holdshort.model.panels import Finding
from holdshort.passes.context import Context, Outcome, Planned
from holdshort.survey.records import clone_records
from holdshort.text import moment, short, some, tilde
from holdshort.verdicts.clones import CloneRecords, clone_findings
from holdshort_probes.clones import Clone
from holdshort_probes.git import git, git_output
from holdshort_probes.remotes import FETCH_OBJECTS, Reading

PULL_DEADLINE = 300

_CANNOT_COMPARE = ("detached", "unborn", "no_upstream")
_FETCH_CODES = ("fetch_failed", "login_refused", *_CANNOT_COMPARE)
_DISTANCES = ("behind", "ahead", "diverged", "differs", "unrelated", "rejected", "awaiting")
_TIP_CODES = (*_DISTANCES, "upstream_gone", *_CANNOT_COMPARE)


def plan(run: Context) -> Iterator[Planned]:
    facts = {"fetch": _fetch, "tip": _tip, "clean_tree": _clean_tree, "no_operation": _no_operation}
    return (Planned(name, "tip", partial(measure, run)) for name, measure in facts.items())


def fast_forward(clone: Clone, tip: str) -> None:
    """What `git pull --ff-only` would do, to the commit that was measured."""
    fetch_into(clone)
    flags = ("--ff-only", "--quiet", "--no-overwrite-ignore", "--no-autostash")
    git_output(clone.path, "merge", *flags, tip, deadline=PULL_DEADLINE)
    move_tracking_ref(clone.path, tip)


def fetch_into(clone: Clone) -> None:
    """A look keeps what it fetches in our cache, so a clone that is to move must fetch for itself."""
    if upstream := clone.upstream:
        git_output(clone.path, *FETCH_OBJECTS, "--", upstream.remote, upstream.ref, deadline=PULL_DEADLINE)


def move_tracking_ref(path: str, tip: str) -> None:
    if (tracking := git(path, "rev-parse", "--symbolic-full-name", "@{u}")).ok:
        git_output(path, "update-ref", "-m", "holdshort: pull", tracking.out.strip(), tip)


def _found(reading: Reading, records: CloneRecords, *codes: str) -> Finding | None:
    findings = clone_findings(reading, records, time.time())
    return next((each for each in findings if each.code.removeprefix("clone.") in codes), None)


def _judged(run: Context, *codes: str) -> Finding | None:
    reading = run.reading()
    return _found(reading, clone_records([reading], run.store), *codes)


def _fetch(run: Context) -> Outcome:
    answer, upstream = run.reading().answer, run.clone().upstream
    if answer and upstream and not answer.error:
        return Outcome(True, f"{upstream.remote} answered", f"git ls-remote, {moment(answer.at)}")
    return _blocked(_judged(run, *_FETCH_CODES), (answer and answer.error) or "git status")


def _tip(run: Context) -> Outcome:
    clone, answer = run.clone(), run.reading().answer
    if answer and answer.error:
        return Outcome(False, "unknown: the fetch failed", "a tracking ref is not a tip", "Fix the fetch.")
    evidence = f"HEAD {clone.head or 'none'}, remote {(answer and answer.tip) or 'none'}"
    if answer and clone.upstream and clone.head == answer.tip:
        return Outcome(True, f"{short(clone.head)}, as on {clone.upstream.name}", evidence)
    finding = _judged(run, *_TIP_CODES)
    if finding and finding.code == "clone.awaiting":
        return Outcome(True, finding.summary, evidence)
    outcome = _blocked(finding, evidence)
    measured = finding and finding.code in ("clone.behind", "clone.ahead", "clone.rejected")
    return outcome._replace(value=f"{tilde(run.path)} is {outcome.value}") if measured else outcome


def _clean_tree(run: Context) -> Outcome:
    clone = run.clone()
    if finding := _found(Reading(clone), CloneRecords(), "dirty"):
        return Outcome(False, f"{finding.summary}: {some(clone.changes)}", "git status", finding.remedy)
    if finding := _found(Reading(clone), CloneRecords(), "unseen"):
        return _blocked(finding, "git status")
    return Outcome(True, "clean", "git status")


def _no_operation(run: Context) -> Outcome:
    clone = run.clone()
    if finding := _found(Reading(clone), CloneRecords(), "operation", "locked"):
        return _blocked(finding, clone.git_dir)
    return Outcome(True, "no lock, rebase or merge", clone.git_dir)


def _blocked(finding: Finding | None, evidence: str) -> Outcome:
    if finding is None:
        return Outcome(False, "not measured", evidence)
    return Outcome(False, finding.summary, evidence, finding.remedy)
