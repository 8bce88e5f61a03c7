"""Opening the console, on this host or on the demo's."""

import os
import sys
from argparse import Namespace

from holdshort.cli.hosts import chosen_hosts
from holdshort.config.places import find_places
from holdshort.errors import BadUsage, Refused


def console(args: Namespace, name: str | None = None) -> int:
    if args.json or not (sys.stdin.isatty() and sys.stdout.isatty()) or os.getenv("TERM") == "dumb":
        from holdshort.cli.look import status

        return status(args)
    hosts = chosen_hosts(args)
    hosts[0].name = name or hosts[0].name
    from holdshort.tui.launch import open_console

    return open_console(hosts, find_places(args.config))


def demo(args: Namespace) -> int:
    from holdshort.demo.drifting import build_drifting_host
    from holdshort.demo.sandbox import Sandbox
    from holdshort_probes.runner import run_attached

    if args.host or args.all_hosts:
        raise BadUsage("the demo is a host of its own")
    with Sandbox() as sandbox:
        os.environ.clear()
        os.environ.update(sandbox.env)
        os.chdir(sandbox.home)
        build_drifting_host(sandbox)
        if not args.command:
            args.config = None
            return console(args, name="demo")
        try:
            return run_attached(args.command, cwd=str(sandbox.home))
        except OSError as error:
            raise Refused(f"{args.command[0]}: {error.strerror}") from None
