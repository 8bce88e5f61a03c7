"""From the table of commands to argparse, and from a command line to its arguments."""

import argparse
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NoReturn

from holdshort import __version__
from holdshort.cli.commands import GROUPS, ON_OTHER_HOSTS, SHARED, Subcommand
from holdshort.errors import BadUsage

_DAILY = """\
A terminal console for hosts where AI agents work unattended.

daily:
  holdshort             open the console (needs no config)
  holdshort status      the same truths, once
  holdshort approve ID  review a parked push and let it go
"""
_EPILOG = """\
Each command has its own --help, with examples.
Exit codes: 0 clear or done; 1 blocked, failed, refused or not found; 2 bad usage or config."""


_STYLE: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
_CONSOLE = Subcommand("", "console:console", "", ())
_COMMANDS = [command for commands in GROUPS.values() for command in commands]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadUsage(f"{message}\nSee {self.prog} --help")


def build_parser(argv: Sequence[str] = (), *, grouped_help: bool = True) -> argparse.ArgumentParser:
    """With `argv`, only the command that it names is built."""
    listing = "".join(
        f"\n{group}:\n" + "".join(f"  {command.name:<11} {command.summary}\n" for command in commands)
        for group, commands in GROUPS.items()
    )
    parser = _Parser("holdshort", "%(prog)s [options] [COMMAND ...]", _DAILY + listing, _EPILOG, **_STYLE)
    parser.add_argument("--version", action="version", version=f"holdshort {__version__}")
    parser.set_defaults(subcommand=_CONSOLE, parser=parser)
    for name, options in SHARED:
        parser.add_argument(name, **options)
    hidden = argparse.SUPPRESS if grouped_help else None
    subparsers = parser.add_subparsers(prog="holdshort", metavar="COMMAND", help=hidden)
    for command in _named(argv) or _COMMANDS:
        _fill(subparsers.add_parser(command.name, help=command.summary, **_STYLE), command)
    return parser


def _fill(parser: argparse.ArgumentParser, command: Subcommand) -> None:
    parser.description = command.summary
    parser.epilog = "examples:\n" + "".join(f"  holdshort {example}\n" for example in command.examples)
    parser.set_defaults(subcommand=command, parser=parser)
    for name, options in command.arguments:
        parser.add_argument(name, **options)
    positionals = (
        options.get("metavar", name.upper()) for name, options in command.arguments if name[0] != "-"
    )
    if command.takes_command:
        parser.usage = " ".join(
            ["%(prog)s [options]", *(f"[{each}]" for each in positionals), "[-- CMD ...]"]
        )
    for name, options in SHARED:  # after the command too, without undoing one given before it
        later = dict(options)
        later |= {"dest": "later_hosts"} if name == "--host" else {"default": argparse.SUPPRESS}
        if name in ("--host", "--all-hosts") and command.name not in ON_OTHER_HOSTS:
            later["help"] = argparse.SUPPRESS
        parser.add_argument(name, **later)


def parse(argv: list[str]) -> argparse.Namespace:
    ours = own_words(argv)
    args, extra = build_parser(ours).parse_known_args(ours)
    subcommand, complain = args.subcommand, args.parser.error
    for listed in ("panels", "subjects", "profiles"):  # argparse stops collecting these at the first flag
        if hasattr(args, listed) and not any(word.startswith("-") for word in extra):
            setattr(args, listed, getattr(args, listed) + extra)
            extra = []
    args.command, args.host = argv[len(ours) + 1 :], args.host + getattr(args, "later_hosts", [])
    if extra or (args.command and not subcommand.takes_command):
        hint = "; a command to run goes after --" if subcommand.takes_command else ""
        complain(f"unrecognized arguments: {' '.join(extra or args.command)}{hint}")
    if ours != argv and not args.command:
        complain("a command must follow --")
    args.elsewhere = bool(args.host or args.all_hosts)
    if args.elsewhere and subcommand.name not in ("", *ON_OTHER_HOSTS):
        complain(f"{subcommand.name} works only on this host; run it there over ssh")
    return args


def own_words(argv: list[str]) -> list[str]:
    """Without a command to run. For a subcommand that takes none, `--` only ends the options."""
    before = argv[: argv.index("--")] if "--" in argv else argv
    return before if any(each.takes_command for each in _named(before)) else argv


def _named(argv: Sequence[str]) -> list[Subcommand]:
    """By the first word that is neither an option nor an option's value."""
    with_value = [name for name, options in SHARED if "metavar" in options]
    words = (word for before, word in pairwise(["", *argv]) if before not in with_value and word[:1] != "-")
    first = next(words, None)
    return [command for command in _COMMANDS if command.name == first]
