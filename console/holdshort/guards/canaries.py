"""Proving each guard with something harmless, run through the very files that an agent would meet."""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from tempfile import TemporaryDirectory

from msgspec import Struct

from holdshort.config.load import Config
from holdshort.guards.push_rule import CANARY
from holdshort.model.panels import Verdict
from holdshort.store import guards
from holdshort.store.database import Store
from holdshort.survey.guards import job_guards, profile_guards
from holdshort.survey.hermes import Hermes
from holdshort.survey.panels import Survey
from holdshort.text import quoted, some
from holdshort_probes.clones import Clone, NoClone, read_clone
from holdshort_probes.git import git
from holdshort_probes.guards import read_plugin, read_wrapper
from holdshort_probes.profiles import Entry
from holdshort_probes.push_rule import escaping_remotes
from holdshort_probes.runner import pool, run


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
    with pool(4) as threads:
        clones = threads.map(lambda path: prove_clone(path, expected=path in expected["clone"]), paths)
        proofs = [
            *filter(None, clones),
            *prove_profiles(survey.hermes, store),
            *prove_jobs(survey.hermes, store),
        ]
    proved = {(proof.kind, proof.id) for proof in proofs}
    lost = (
        (kind, subject) for kind in expected for subject in expected[kind] if (kind, subject) not in proved
    )
    return [
        *proofs,
        *(Proof(*each, "unknown", "it was guarded, and has gone or cannot be read") for each in lost),
    ]


def prove_clone(path: str, *, expected: bool = True) -> Proof | None:
    clone, again = read_clone(path), f"holdshort guard clone {quoted(path)}"
    if not (expected or (isinstance(clone, Clone) and clone.guarded)):
        return None
    if isinstance(clone, NoClone):
        cure = f"; to forget it: {again} --remove" if clone.missing else ""
        return Proof("clone", path, "fail" if clone.missing else "unknown", clone.cause + cure)
    if fault := _clone_fault(clone):
        return Proof("clone", path, "fail", f"{fault}; run {again}")
    return Proof("clone", path, "ok", "a test push reached us; every push is parked, your own included")


def _clone_fault(clone: Clone) -> str | None:
    if not clone.guarded:
        return "its guard has gone"
    if clone.guard_fault:
        return clone.guard_fault
    if clone.escapes:
        return f"pushes to {some(clone.escapes)} get round the guard"
    return _push_fault(clone.path)


def prove_profiles(hermes: Hermes, store: Store) -> Iterator[Proof]:
    for name, guard in profile_guards(hermes, store).items():
        home = hermes.home_of(name)
        fault = guard.fault and f"{guard.fault}; run holdshort guard profile {name}"
        fault = fault or (_profile_fault(home, hermes) if home else None)
        summary = fault or f"a test push and a test call were stopped; {guard.describe(time.time())}"
        yield Proof("profile", name, _verdict(fault, seen_working=guard.label == "guarded"), summary)


def prove_jobs(hermes: Hermes, store: Store) -> Iterator[Proof]:
    for key, guard in job_guards(hermes, store).items():
        profile, _, job_id = key.partition("/")
        home, fault = hermes.home_of(profile), guard.fault
        if not fault and home and (wrapper := read_wrapper(home.path, job_id)):
            result = run([*wrapper.command, "--canary"], cwd="/")
            fault = None if result.ok else f"every run is skipped: {result.complaint.splitlines()[-1]}"
        summary = fault or f"its gate answers; {guard.describe(time.time())}"
        yield Proof("job", key, _verdict(fault, seen_working=bool(guard.gate)), summary)


def _verdict(fault: str | None, *, seen_working: bool) -> Verdict:
    return "fail" if fault else "ok" if seen_working else "warn"


def _profile_fault(home: Entry, hermes: Hermes) -> str | None:
    settings = hermes.settings[home.name]
    env = {**os.environ, **settings.env}
    with TemporaryDirectory() as folder:
        git(folder, "init", "--quiet", "--template=")
        if fault := _push_fault(folder, env):
            return fault
    for clone in filter(None, (hermes.clone_of(job) for job in hermes.jobs if job.profile == home.name)):
        if escapes := list(escaping_remotes(clone, env)):
            return f"pushes from {clone} to {some(escapes)} get round it; run holdshort guard clone there"
    return _policy_fault(read_plugin(home.path, settings.config, env).command)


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
