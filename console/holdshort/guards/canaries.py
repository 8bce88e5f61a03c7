"""Proving each guard with something harmless, run through the very files that an agent would meet."""

import json
import os
import time
from collections.abc import Iterator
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
from holdshort.text import some
from holdshort_probes.clones import Clone, read_clone
from holdshort_probes.git import git
from holdshort_probes.guards import read_plugin, read_wrapper
from holdshort_probes.profiles import Entry
from holdshort_probes.runner import Result, pool, run


class Proof(Struct, frozen=True):
    kind: str
    id: str
    verdict: Verdict
    summary: str


def prove_guards(config: Config, store: Store) -> list[Proof]:
    survey = Survey(config, store)
    with store.reading() as db:
        expected = set(guards.installed(db, "clone"))
    with pool(4) as threads:
        clones = threads.map(
            lambda path: prove_clone(path, expected=path in expected),
            sorted(survey.choose_clones() | expected),
        )
        return [
            *filter(None, clones),
            *prove_profiles(survey.hermes, store),
            *prove_jobs(survey.hermes, store),
        ]


def prove_clone(path: str, *, expected: bool = True) -> Proof | None:
    clone = read_clone(path)
    if not (isinstance(clone, Clone) and clone.guarded):
        return Proof("clone", path, "fail", "its guard has gone") if expected else None
    if escapes := clone.unguarded_remotes:
        return Proof("clone", path, "fail", f"pushes to {some(escapes)} get round the guard")
    fault = _push_fault(git(path, "push", "--dry-run", "--no-verify", CANARY, ":refs/heads/canary"))
    return Proof(
        "clone",
        path,
        "fail" if fault else "ok",
        fault or "a test push reached us; every push is parked, your own included",
    )


def prove_profiles(hermes: Hermes, store: Store) -> Iterator[Proof]:
    for name, guard in profile_guards(hermes, store).items():
        home = hermes.home_of(name)
        fault = guard.fault or (home and _profile_fault(home, hermes))
        summary = fault or f"a test push and a test call were stopped; {guard.describe(time.time())}"
        yield Proof(
            "profile", name, "fail" if fault else "ok" if guard.label == "guarded" else "warn", summary
        )


def prove_jobs(hermes: Hermes, store: Store) -> Iterator[Proof]:
    for key, guard in job_guards(hermes, store).items():
        profile, _, job_id = key.partition("/")
        home, fault = hermes.home_of(profile), guard.fault
        if not fault and home and (wrapper := read_wrapper(home.path, job_id)):
            result = run([*wrapper.command, "--canary"], cwd="/")
            fault = None if result.ok else f"every run is skipped: {result.complaint.splitlines()[-1]}"
        yield Proof(
            "job",
            key,
            "fail" if fault else "ok" if guard.gate else "warn",
            fault or f"its gate answers; {guard.describe(time.time())}",
        )


def _profile_fault(home: Entry, hermes: Hermes) -> str | None:
    settings = hermes.settings[home.name]
    env = {**os.environ, **settings.env}
    with TemporaryDirectory() as folder:
        git(folder, "init", "--quiet", "--template=")
        fault = _push_fault(git(folder, "push", "--dry-run", CANARY, ":refs/heads/canary", env=env))
    for job in hermes.jobs:
        if job.profile == home.name and (clone := hermes.clone_of(job)):
            listing = git(clone, "remote", "-v", env=env).out.splitlines()
            if escapes := [
                each.split()[0] for each in listing if each.endswith("(push)") and "\tholdshort::" not in each
            ]:
                fault = (
                    fault
                    or f"pushes from {clone} to {some(escapes)} get round it; run holdshort guard clone there"
                )
    question = {
        "tool": "terminal",
        "args": {"command": "holdshort approve 00000000"},
        "cwd": "/",
        "canary": True,
    }
    result = run(read_plugin(home.path, settings.config, env).command, stdin=json.dumps(question), cwd="/")
    return fault or (
        None
        if "NOT RUN" in result.out
        else f"its policy does not answer: {result.complaint.splitlines()[-1]}"
    )


def _push_fault(result: Result) -> str | None:
    return (
        None
        if "canary: reached" in result.err
        else f"a test push did not reach us: {result.complaint.splitlines()[0]}"
    )
