"""`guard`."""

import os
import shlex
from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from holdshort.actions.askers import operator_name
from holdshort.cli.attached import run_command
from holdshort.cli.hosts import local_host
from holdshort.cli.output import complain, emit, say, write
from holdshort.errors import BadUsage, Refused
from holdshort.guards import canaries, clone, job, profile
from holdshort.guards.canaries import Proof
from holdshort.guards.push_rule import push_rule_variables
from holdshort.guards.steps import Step
from holdshort.host.local import LocalHost
from holdshort.show.lines import line, mark, span
from holdshort.store import guards
from holdshort.survey.hermes import Hermes
from holdshort.survey.resolve import Where, found, resolve_and_log
from holdshort.text import tilde
from holdshort_probes.git import config_count, config_in_effect
from holdshort_probes.push_rule import escaping_remotes
from holdshort_probes.urls import server

_SUBJECTS = {"clone": ["PATH"], "profile": ["NAME"], "job": ["PROFILE", "ID"], "run": [], None: []}


class Plan(NamedTuple):
    subject: str
    steps: Iterable[Step]
    prove: Callable[[], Iterable[Proof | None]]


def guard(args: Namespace) -> int:
    wanted = _SUBJECTS[args.kind]
    if len(args.subjects) != len(wanted) or bool(args.command) != (args.kind == "run"):
        form = [args.kind, *wanted, "-- CMD" if args.kind == "run" else None]
        raise BadUsage(" ".join(["the form is: holdshort guard", *filter(None, form)]))
    host = local_host(args)
    if args.kind == "run":
        return _run(args, host)
    if args.kind is None:
        if args.remove:
            raise BadUsage("--remove needs a guard: clone, profile or job")
        return _report(args, [], canaries.prove_guards(host.config(), host.store))
    if args.remove or args.read_only:
        host.may_decide()
    plan = {"clone": _clone, "profile": _profile, "job": _job}[args.kind](args, host)
    steps = list(plan.steps)
    with host.store.reading() as db:  # a guard needs a store that works
        recorded = plan.subject in guards.installed(db, args.kind)
    if steps or recorded == args.remove:
        note = "" if steps else "forget its guard" if args.remove else "record its guard"
        steps.append(Step(plan.subject, note, partial(_record, host, args.kind, plan.subject, args.remove)))
    for step in () if args.dry_run else steps:
        step.apply()
    proofs = () if args.dry_run or args.remove else plan.prove()
    return _report(args, steps, [proof for proof in proofs if proof and proof.id == plan.subject])


def _record(host: LocalHost, kind: str, subject: str, removed: bool) -> None:
    with host.store.writing() as db:
        guards.record_guard(db, kind, subject, operator_name(), removed=removed)


def _clone(args: Namespace, host: LocalHost) -> Plan:
    path = clone.clone_at(os.path.expanduser(args.subjects[0]), may_be_gone=args.remove)
    steps = clone.plan_removal(path) if args.remove else clone.plan_install(path, host.config().places)
    return Plan(path, steps, lambda: [canaries.prove_clone(path)])


def _profile(args: Namespace, host: LocalHost) -> Plan:
    hermes = Hermes()
    name, home = _profile_named(args.subjects[0], host, hermes)
    places = host.config().places
    steps = profile.plan_removal(home) if args.remove else profile.plan_install(name, home, places)
    return Plan(name, steps, lambda: canaries.prove_profiles(Hermes(), host.store))


def _job(args: Namespace, host: LocalHost) -> Plan:
    if not (args.pass_name or args.remove):
        raise BadUsage("guard job needs --pass NAME")
    hermes = Hermes()
    name, home = _profile_named(args.subjects[0], host, hermes)
    key = found(resolve_and_log("job", args.subjects[1], Where(host.store, hermes, profile=name)))
    target = next(each for each in hermes.jobs if each.key == key)
    if args.remove:
        steps = job.plan_removal(target, home, host.store)
    else:
        steps = job.plan_install(target, home, args.pass_name, hermes, host.config(), host.store)
    return Plan(key, steps, lambda: canaries.prove_jobs(Hermes(), host.store))


def _profile_named(token: str, host: LocalHost, hermes: Hermes) -> tuple[str, Path]:
    name = found(resolve_and_log("profile", token, Where(host.store, hermes)))
    return name, next(entry.path for entry in hermes.listing.entries if entry.name == name)


def _run(args: Namespace, host: LocalHost) -> int:
    variables = push_rule_variables(host.config().places, config_count(os.environ), config_in_effect("."))
    if args.dry_run:
        say(*(f"{name}={shlex.quote(value)}" for name, value in variables.items()))
        return 0
    with host.store.reading():
        pass  # the helper refuses to park without a store
    env, cure = os.environ | variables, "holdshort guard clone ."
    for remote, url in escaping_remotes(".", env).items():
        if server(url):
            raise Refused(f"NOT RUN: pushes to {remote} would get round this guard. First run: {cure}")
        complain(f"{remote} is a local path, so pushes to it are not parked. To park them too: {cure}")
    return run_command(args.command, os.getcwd(), env)


def _report(args: Namespace, steps: list[Step], proofs: list[Proof]) -> int:
    described = list(
        dict.fromkeys(f"{tilde(step.place)}: {step.description}" for step in steps if step.description)
    )
    if args.json:
        emit({"changes": described, "applied": not args.dry_run, "guards": proofs})
    else:
        say(*described)
        for proof in proofs:
            subject = span(f"{proof.kind} {tilde(proof.id)}", "strong")
            write([line(mark(proof.verdict), subject, f"  {proof.summary}", hang=2)])
        if last_word := _last_word(args, steps, proofs):
            say(last_word)
    return int(any(proof.verdict in ("fail", "unknown") for proof in proofs))


def _last_word(args: Namespace, steps: list[Step], proofs: list[Proof]) -> str | None:
    if args.kind is None:
        return None if proofs else "Nothing is guarded. Start with: holdshort guard clone PATH"
    if not steps:
        return "Nothing needed changing."
    if args.dry_run:
        return "Nothing was changed."
    if args.remove and args.kind == "profile":
        return "A running gateway keeps the guard until it is restarted."
    return None
