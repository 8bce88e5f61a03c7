"""`guard`."""

import os
import shlex
from argparse import Namespace
from collections.abc import Callable, Iterable
from typing import NamedTuple

from holdshort.actions.askers import operator_name
from holdshort.cli.hosts import local_host
from holdshort.cli.output import complain, emit, say, write
from holdshort.errors import BadUsage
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
from holdshort_probes.git import config_count

_SUBJECTS = {"clone": ["PATH"], "profile": ["NAME"], "job": ["PROFILE", "ID"], "run": [], None: []}


class Plan(NamedTuple):
    subject: str
    changes: Iterable[Step]
    prove: Callable[[], Iterable[Proof | None]]


def guard(args: Namespace) -> int:
    wanted = _SUBJECTS[args.kind]
    if len(args.subjects) != len(wanted) or bool(args.command) != (args.kind == "run"):
        raise BadUsage(
            f"the form is: holdshort guard {args.kind or ''} {' '.join(wanted) or '-- CMD' * bool(args.kind)}"
        )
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
    changes = list(plan.changes)
    if not args.dry_run:
        with host.store.reading() as db:  # a guard needs a store that works
            recorded = plan.subject in guards.installed(db, args.kind)
        for change in changes:
            change.apply()
        if changes or recorded == args.remove:
            with host.store.writing() as db:
                guards.record_guard(db, args.kind, plan.subject, operator_name(), removed=args.remove)
    proofs = () if args.dry_run or args.remove else plan.prove()
    return _report(args, changes, [proof for proof in proofs if proof and proof.id == plan.subject])


def _clone(args: Namespace, host: LocalHost) -> Plan:
    path = clone.clone_at(os.path.expanduser(args.subjects[0]), may_be_gone=args.remove)
    changes = clone.plan_removal(path) if args.remove else clone.plan_install(path, host.config().places)
    return Plan(path, changes, lambda: [canaries.prove_clone(path)])


def _profile(args: Namespace, host: LocalHost) -> Plan:
    hermes = Hermes()
    name = found(resolve_and_log("profile", args.subjects[0], Where(host.store, hermes)))
    home = next(entry.path for entry in hermes.listing.entries if entry.name == name)
    changes = (
        profile.plan_removal(home) if args.remove else profile.plan_install(name, home, host.config().places)
    )
    return Plan(name, changes, lambda: canaries.prove_profiles(Hermes(), host.store))


def _job(args: Namespace, host: LocalHost) -> Plan:
    if not (args.pass_name or args.remove):
        raise BadUsage("guard job needs --pass NAME")
    hermes = Hermes()
    name = found(resolve_and_log("profile", args.subjects[0], Where(host.store, hermes)))
    key = found(resolve_and_log("job", args.subjects[1], Where(host.store, hermes, profile=name)))
    home = next(entry.path for entry in hermes.listing.entries if entry.name == name)
    target = next(each for each in hermes.jobs if each.key == key)
    if args.remove:
        changes = job.plan_removal(target, home, host.store)
    else:
        changes = job.plan_install(target, home, args.pass_name, hermes, host.config(), host.store)
    return Plan(key, changes, lambda: canaries.prove_jobs(Hermes(), host.store))


def _run(args: Namespace, host: LocalHost) -> int:
    variables = push_rule_variables(host.config().places, config_count(os.environ))
    if args.dry_run:
        say(*(f"{name}={shlex.quote(value)}" for name, value in variables.items()))
        return 0
    with host.store.reading():
        pass  # the helper refuses to park without a store
    from holdshort_probes.runner import run_attached

    try:
        return run_attached(args.command, cwd=os.getcwd(), env=os.environ | variables)
    except OSError as error:
        complain(f"{args.command[0]}: {error.strerror}")
        return 127


def _report(args: Namespace, changes: list[Step], proofs: list[Proof]) -> int:
    described = [f"{tilde(change.place)}: {change.description}" for change in changes if change.description]
    if args.json:
        emit({"changes": described, "applied": not args.dry_run, "guards": proofs})
    else:
        say(*described)
        if args.kind and (args.dry_run or not changes):
            say("Nothing was changed." if changes else "Nothing needed changing.")
        write(
            line(mark(p.verdict), span(f"{p.kind} {tilde(p.id)}", "strong"), f"  {p.summary}", hang=2)
            for p in proofs
        )
        if args.remove and args.kind == "profile" and not args.dry_run:
            say("A running gateway keeps the guard until it is restarted.")
        if not (args.kind or proofs):
            say("Nothing is guarded. Start with: holdshort guard clone PATH")
    return int(any(proof.verdict == "fail" for proof in proofs))
