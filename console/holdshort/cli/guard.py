"""`guard`."""

import os
import shlex
from argparse import Namespace
from collections.abc import Callable, Iterable
from typing import NamedTuple

from holdshort.cli.attached import run_command
from holdshort.cli.hosts import local_host
from holdshort.cli.output import complain, emit, say, write
from holdshort.errors import BadUsage, Refused
from holdshort.guards import canaries
from holdshort.guards.canaries import Proof
from holdshort.guards.clone import clone_at
from holdshort.guards.installer import Installer
from holdshort.guards.push_rule import push_rule_variables
from holdshort.guards.steps import Step
from holdshort.host.local import LocalHost
from holdshort.show.lines import line, mark, span
from holdshort.survey.guards import job_guards, profile_guards
from holdshort.survey.hermes import Hermes
from holdshort.survey.resolve import Where, found, resolve_and_log
from holdshort.text import tilde
from holdshort_probes.git import config_count, config_in_effect
from holdshort_probes.push_rule import escaping_remotes
from holdshort_probes.urls import server

_SUBJECTS = {"clone": ["PATH"], "profile": ["NAME"], "job": ["PROFILE", "ID"], "run": [], None: []}


class Plan(NamedTuple):
    steps: Iterable[Step]
    prove: Callable[[Hermes], Proof | None]  # given a look at Hermes from after the steps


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
    if not args.dry_run:
        host.may_decide()
        if host.store.is_lost:
            complain(f"the store in {tilde(host.store.folder)} had gone, and a new one is started")
            host.store.note_guards(installed=False)
    hermes = Hermes()
    planner = {"clone": _clone, "profile": _profile, "job": _job}[args.kind]
    installer, subject = Installer(host.config(), host.store, hermes), "/".join(args.subjects)
    if args.remove and args.kind != "clone" and installer.has_gone(args.kind, subject):
        plan = Plan(installer.forget(args.kind, subject), lambda _: None)
    else:
        plan = planner(args, host, hermes, installer)
    steps = list(plan.steps)
    for step in () if args.dry_run else steps:
        step.apply()
    proof = None if args.dry_run or args.remove else plan.prove(Hermes())
    return _report(args, steps, [proof] if proof else [])


def _clone(args: Namespace, host: LocalHost, _: Hermes, installer: Installer) -> Plan:
    path = clone_at(os.path.expanduser(args.subjects[0]), may_be_gone=args.remove)
    steps = installer.release_clone(path) if args.remove else installer.guard_clone(path)
    return Plan(steps, lambda _: canaries.prove_clone(path, host.store))


def _profile(args: Namespace, host: LocalHost, hermes: Hermes, installer: Installer) -> Plan:
    name = found(resolve_and_log("profile", args.subjects[0], Where(host.store, hermes)))

    def prove(after: Hermes) -> Proof | None:
        installed = profile_guards(after, host.store).get(name)
        return canaries.prove_profile(name, installed, after) if installed else None

    return Plan(installer.release_profile(name) if args.remove else installer.guard_profile(name), prove)


def _job(args: Namespace, host: LocalHost, hermes: Hermes, installer: Installer) -> Plan:
    if not (args.pass_name or args.remove):
        raise BadUsage("guard job needs --pass NAME")
    name = found(resolve_and_log("profile", args.subjects[0], Where(host.store, hermes)))
    key = found(resolve_and_log("job", args.subjects[1], Where(host.store, hermes, profile=name)))
    target = next(each for each in hermes.jobs if each.key == key)

    def prove(after: Hermes) -> Proof:
        installed = job_guards(after, host.store)[key]
        return canaries.prove_job(after.job(key) or target, installed, after, host.config())

    return Plan(
        installer.release_job(target) if args.remove else installer.guard_job(target, args.pass_name), prove
    )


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
    if not any(step.description for step in steps):
        return "Nothing needed changing."
    if args.dry_run:
        return "Nothing was changed."
    if args.remove and args.kind == "profile":
        return "A running gateway may go on parking its pushes until it is restarted."
    return None
