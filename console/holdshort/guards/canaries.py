"""Proving each guard with something harmless, run through the very files that an agent would meet."""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from tempfile import TemporaryDirectory

from msgspec import Struct

from holdshort.config.load import Config
from holdshort.errors import Refused
from holdshort.guards.push_rule import CANARY
from holdshort.model.panels import Verdict
from holdshort.model.passes import Fact, PassRequest
from holdshort.passes.rehearsal import job_environment, rehearse
from holdshort.passes.run import WOULD_PULL
from holdshort.store import guards
from holdshort.store.database import Store
from holdshort.survey.guards import job_guards, profile_guards
from holdshort.survey.hermes import Hermes
from holdshort.survey.panels import Survey
from holdshort.survey.records import clone_records
from holdshort.text import quoted
from holdshort.verdicts.guards import JobGuard, ProfileGuard, clone_guard_findings
from holdshort_probes.clones import Clone, NoClone, read_clone
from holdshort_probes.cron import Job
from holdshort_probes.git import git
from holdshort_probes.guards import read_plugin, read_wrapper
from holdshort_probes.profiles import Entry
from holdshort_probes.remotes import Reading
from holdshort_probes.runner import pool, run

_LASTING = ("identity", "runtime")  # facts of the set-up, which the next hour will not mend


class Proof(Struct, frozen=True):
    kind: str
    id: str
    verdict: Verdict
    summary: str


def prove_guards(config: Config, store: Store) -> list[Proof]:
    survey = Survey(config, store)
    with store.reading() as db:
        expected = {kind: guards.installed(db, kind) for kind in ("clone", "profile", "job")}
    paths = sorted(survey.choose_clones().union(expected["clone"]))
    hermes = survey.hermes
    profiles, jobs = profile_guards(hermes, store), job_guards(hermes, store, config)
    tasks: list[Callable[[], Proof | None]] = [partial(prove_clone, path, store) for path in paths]
    tasks += (partial(prove_profile, name, guard, hermes) for name, guard in profiles.items())
    tasks += (
        partial(prove_job, job, jobs[job.key], hermes, config) for job in hermes.jobs if job.key in jobs
    )
    with pool(4) as threads:
        proofs = list(filter(None, threads.map(lambda task: task(), tasks)))
    proved = {(proof.kind, proof.id) for proof in proofs}
    lost = (
        (kind, subject) for kind in expected for subject in expected[kind] if (kind, subject) not in proved
    )
    return [*proofs, *(_lost(kind, subject, hermes) for kind, subject in lost)]


def _lost(kind: str, subject: str, hermes: Hermes) -> Proof:
    profile = subject.partition("/")[0]
    unread = hermes.listing.problem or any(
        each.problem for each in hermes.job_stores if each.profile == profile
    )
    if unread or (kind == "profile" and hermes.home_of(profile)):
        return Proof(kind, subject, "unknown", "it was guarded, and cannot be read")
    forget = f"holdshort guard {kind} {subject.replace('/', ' ')} --remove"
    return Proof(kind, subject, "warn", f"it was guarded, and has gone; to forget it: {forget}")


def prove_clone(path: str, store: Store) -> Proof | None:
    clone = read_clone(path)
    records = clone_records([Reading(clone)], store)
    if not (path in records.guarded or (isinstance(clone, Clone) and clone.guarded)):
        return None
    again = f"holdshort guard clone {quoted(path)}"
    if isinstance(clone, NoClone):
        cure = f"; to forget it: {again} --remove" if clone.missing else ""
        return Proof("clone", path, "fail" if clone.missing else "unknown", clone.cause + cure)
    findings = clone_guard_findings(clone, records.install_faults.get(path), expected=True)
    if fault := next((each.summary for each in findings), None) or _push_fault(path):
        return Proof("clone", path, "fail", f"{fault}; run {again}")
    return Proof("clone", path, "ok", "a test push reached us; every push is parked, your own included")


def prove_profile(name: str, guard: ProfileGuard, hermes: Hermes) -> Proof:
    home = hermes.home_of(name)
    if fault := guard.fault or (home and _profile_fault(home, hermes)):
        return Proof("profile", name, "fail", f"{fault}; run holdshort guard profile {name}")
    summary = f"a test push and a test call were stopped; {guard.describe(time.time())}"
    return Proof("profile", name, "ok" if guard.label == "guarded" else "warn", summary)


def prove_job(job: Job, guard: JobGuard, hermes: Hermes, config: Config) -> Proof:
    home = hermes.home_of(job.profile)
    wrapper = read_wrapper(home.path, job.id) if home else None
    if guard.fault or wrapper is None:
        return Proof("job", job.key, "fail", f"{guard.fault}; run {guard.renewal(job)}")
    try:
        answer = run([*wrapper.command, "--canary"], cwd="/", env=job_environment(job, hermes))
        if not answer.ok:
            raise Refused(answer.complaint.splitlines()[-1])
        request = PassRequest(wrapper.pass_name, by_operator=True)
        report = rehearse(request, job, hermes, config, lambda _: None, may_pull=False)
    except Refused as error:
        return Proof("job", job.key, "fail", f"every run is skipped: {error}")
    blocked = [each for each in report.blocked if not (each.name == "tip" and WOULD_PULL in report.notes)]
    if lasting := [each for each in blocked if each.group in _LASTING or each.name == "fetch"]:
        return Proof("job", job.key, "fail", f"in its own environment it is {_blocked_on(lasting[0])}")
    if blocked and not report.nothing_to_do:
        return Proof("job", job.key, "warn", f"a run now would be {_blocked_on(blocked[0])}")
    summary = f"rehearsed in its own environment, nothing is in its way; {guard.describe(time.time())}"
    seen_working = guard.gate and guard.gate.outcome != "blocked" and not guard.caveat
    return Proof("job", job.key, "ok" if seen_working else "warn", summary)


def _blocked_on(fact: Fact) -> str:
    return f"blocked on {fact.name}: {fact.value}. {fact.remedy}"


def _profile_fault(home: Entry, hermes: Hermes) -> str | None:
    with TemporaryDirectory() as folder:
        git(folder, "init", "--quiet", "--template=")
        fault = _push_fault(folder, {**os.environ, **hermes.settings[home.name].env})
    return fault or _policy_fault(read_plugin(home.path).command)


def _policy_fault(command: Sequence[str]) -> str | None:
    call = {"tool": "terminal", "args": {"command": "holdshort approve 00000000"}, "cwd": "/", "canary": True}
    result = run(command, stdin=json.dumps(call), cwd="/")
    return (
        None
        if "NOT RUN" in result.out
        else f"its policy does not answer: {result.complaint.splitlines()[-1]}"
    )


def _push_fault(clone: str, env: Mapping[str, str] | None = None) -> str | None:
    result = git(clone, "push", "--dry-run", "--no-verify", CANARY, ":refs/heads/canary", env=env)
    if "canary: reached" in result.err:
        return None
    return f"a test push did not reach us: {result.complaint.splitlines()[0]}"
