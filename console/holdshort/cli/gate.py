"""`pass`, `resolve`, `census` and `toolchain`."""

import json
import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from holdshort.cli.documents import pass_document
from holdshort.cli.hosts import answers, is_fleet, local_host
from holdshort.cli.output import activity, complain, emit, say, write
from holdshort.cli.values import pairs
from holdshort.errors import BadUsage
from holdshort.model.passes import PassReport, PassRequest
from holdshort.show.passes import report_lines, verdict_line
from holdshort.text import count

if TYPE_CHECKING:
    from holdshort.survey.census import Census


def run_pass(args: Namespace) -> int:
    if args.gateway is not None and (args.name or args.clone or args.set):
        raise BadUsage("--gateway takes no NAME, --clone or --set")
    elsewhere = bool(args.host or args.all_hosts)  # there, we are not the caller
    request = PassRequest(
        args.name, pairs("--set", args.set), args.clone, args.gateway, by_operator=elsewhere
    )
    if args.command:
        return _gated(request, args)
    reports, failures = answers(args, lambda host: host.run_pass(request, lambda _: None))
    ok = not failures and all(report.ok for report in reports.values())
    if args.json:
        documents = [{"host": name, **pass_document(report)} for name, report in reports.items()]
        documents += [{"host": name, "ok": False, "error": error} for name, error in failures.items()]
        emit({"ok": ok, "hosts": documents} if is_fleet(args) else documents[0])
    else:
        for name, report in reports.items():
            say(*[f"== {name}"] * is_fleet(args))
            write(report_lines(report, time.time()))
    return int(not ok)


def _gated(request: PassRequest, args: Namespace) -> int:
    from holdshort.passes.run import run_pass as measure
    from holdshort.passes.writer import WriterLock

    host = local_host(args)
    with WriterLock() as lock:
        report = measure(request, host.config(), host.store, hold=lock, may_pull=not args.read_only)
        if args.json:
            emit(pass_document(report))
        elif report.nothing_to_do:
            say("[SILENT]")
        elif report.ok:
            write([verdict_line(report, time.time())], sys.stderr)
        else:
            write(report_lines(report, time.time(), brief=True))
        return _run_cleared(report, args) if report.ok else 1


def _run_cleared(report: PassReport, args: Namespace) -> int:
    from holdshort_probes.runner import run_attached

    sys.stdout.flush()
    if args.json:  # stdout holds the one object and nothing else
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    params = {f"HOLDSHORT_PARAM_{key.upper()}": value for key, value in report.request.params.items()}
    folder = report.clone or os.getcwd()
    try:
        return run_attached(args.command, cwd=folder, env={**os.environ, **params, "PWD": folder})
    except OSError as error:
        complain(f"{args.command[0]}: {error.strerror}")
        return 127 if isinstance(error, FileNotFoundError) else 126


def resolve(args: Namespace) -> int:
    from holdshort.survey.hermes import Hermes
    from holdshort.survey.resolve import Where, resolve_and_log

    where = Where(local_host(args).store, Hermes(), os.path.expanduser(args.folder), args.profile)
    resolution = resolve_and_log(args.kind, args.token, where)
    if args.json:
        emit(msgspec.structs.asdict(resolution))
    else:
        say(str(resolution))
    return int(resolution.id is None)


def census(args: Namespace) -> int:
    from holdshort.survey.census import take_census

    with activity() as update:

        def counted(names: list[str]) -> Iterator[str]:
            for done, name in enumerate(names, 1):
                if done % 5000 == 0:
                    update(f"read {done:,} of {len(names):,} files")
                yield name

        where = pairs("--where", args.where)
        result = take_census(
            os.path.abspath(os.path.expanduser(args.folder)), args.glob, args.by, where, counted
        )
    differs = args.expect not in (None, result.total)
    if args.json:
        emit(msgspec.structs.asdict(result) | {"expected": args.expect})
    else:
        say(*_census_lines(result, args))
    if differs:
        complain(f"counted {result.total}, expected {args.expect}")
    return int(differs)


def _census_lines(result: "Census", args: Namespace) -> Iterator[str]:
    narrowed = f" where {', '.join(args.where)}" if args.where else ""
    yield f"{count(result.total, 'file')} match {result.glob} in {result.folder}{narrowed}"
    yield from (f"  not counted: {found:,} {look}" for look, found in result.wider.items())
    yield from (f"{number:>8,}  {args.by}: {value}" for value, number in result.by.items())
    if result.missing:
        yield f"{result.missing:>8,}  without {args.by}"
    lists = {
        "unreadable" + ", and not in the total" * bool(args.where): result.unreadable_causes.items(),
        "named unlike their slug": [(each.file, each.claims) for each in result.slug_mismatches],
        "named unlike their canonicalUrl": [(each.file, each.claims) for each in result.canonical_mismatches],
    }
    for title, entries in lists.items():
        if entries:
            yield f"{len(entries):>8,}  {title}"
            yield from (f"            {file}: {detail}" for file, detail in entries)


def toolchain(args: Namespace) -> int:
    from holdshort.atomic import write_atomically
    from holdshort.survey.history import chronicle_toolchain
    from holdshort.survey.toolchain import DEFAULT_FILE, MATCHES, check_manifest, measure_manifest

    host = local_host(args)
    config = host.config()
    configured = config.file.toolchain.manifest
    path = Path(args.file or (config.expand(configured) if configured else DEFAULT_FILE))
    if args.verb == "write":
        measured = measure_manifest(config.file.toolchain.tools, os.environ, os.getcwd())
        chronicle_toolchain(measured, host.store, time.time())
        manifest = msgspec.to_builtins(measured)
        write_atomically(path, f"{json.dumps(manifest, indent=2)}\n".encode())
        if args.json:
            emit({"file": str(path), **manifest})
        else:
            say(str(path), manifest["sha256"])
        return 0
    gate = check_manifest(path, os.environ, hash_required=True)
    if args.json:
        emit({"ok": gate.code == MATCHES, **msgspec.structs.asdict(gate)})
    else:
        (say if gate.code == MATCHES else complain)(gate.summary)
    return gate.code
