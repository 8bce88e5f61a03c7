"""Opening the console, on this host or on the demo's."""

import os
import sys
from argparse import Namespace

from holdshort.cli.attached import run_command
from holdshort.cli.hosts import chosen_hosts
from holdshort.config.places import find_places


def console(args: Namespace, name: str | None = None) -> int:
    if args.json or not (sys.stdin.isatty() and sys.stdout.isatty()) or os.getenv("TERM") == "dumb":
        from holdshort.cli.status import status

        return status(args)
    hosts = chosen_hosts(args)
    hosts[0].name = name or hosts[0].name
    from holdshort.tui.launch import open_console

    return open_console(hosts, find_places(args.config))


def demo(args: Namespace) -> int:
    from holdshort.demo.drifting import build_drifting_host
    from holdshort.demo.sandbox import Sandbox

    with Sandbox() as sandbox:
        os.environ.clear()
        os.environ.update(sandbox.env)
        os.chdir(sandbox.home)
        build_drifting_host(sandbox)
        if not args.command:
            args.config = None
            return console(args, name="demo")
        return run_command(args.command, str(sandbox.home))
