"""`pass`."""

import os
import sys
import time
from argparse import Namespace

from holdshort.cli.attached import run_command
from holdshort.cli.documents import pass_document
from holdshort.cli.hosts import answers, host_heading, is_fleet, local_host
from holdshort.cli.output import emit, say, write
from holdshort.cli.values import pairs
from holdshort.errors import BadUsage
from holdshort.model.passes import PassReport, PassRequest
from holdshort.show.passes import report_lines, verdict_line


def run_pass(args: Namespace) -> int:
    if args.gateway is not None and (args.name or args.clone or args.set):
        raise BadUsage("--gateway takes no NAME, --clone or --set")
    # On another host, we are not the caller.
    request = PassRequest(
        args.name, pairs("--set", args.set), args.clone, args.gateway, by_operator=args.elsewhere
    )
    if args.command and args.elsewhere:
        raise BadUsage("a command after -- runs only on this host; run it there over ssh")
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
            write([*host_heading(args, name), *report_lines(report, time.time())])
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
    sys.stdout.flush()
    if args.json:  # stdout holds the one object and nothing else
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    params = {f"HOLDSHORT_PARAM_{key.upper()}": value for key, value in report.request.params.items()}
    folder = report.clone or os.getcwd()
    return run_command(args.command, folder, {**os.environ, **params, "PWD": folder})
