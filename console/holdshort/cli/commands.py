"""Every command, its flags and its examples."""

import argparse
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from holdshort import __version__
from holdshort.text import shown

Argument = tuple[str, dict[str, Any]]


class Subcommand(NamedTuple):
    name: str
    handler: str  # module:function, under holdshort.cli
    summary: str
    examples: tuple[str, ...]
    arguments: tuple[Argument, ...] = ()
    takes_command: bool = False  # after `--`


def _arg(name: str, help: str, **options: Any) -> Argument:
    return name, {"help": help, **options}


def _flag(name: str, help: str) -> Argument:
    return _arg(name, help, action="store_true")


def _many(name: str, metavar: str, help: str) -> Argument:
    return _arg(name, f"{help}; repeatable", action="append", default=[], metavar=metavar)


def _positive(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return int(text)


_ID = _arg("id", "the request's 8 hex digits", metavar="ID")

SHARED = (
    _arg("--config", "the config file", metavar="FILE"),
    _flag("--json", "print one JSON object"),
    _flag("--read-only", "refuse every decision and fix"),
    _many("--host", "ALIAS", "another host, over ssh"),
    _flag("--all-hosts", "every host in the config"),
)

GROUPS: dict[str, tuple[Subcommand, ...]] = {
    "look": (
        Subcommand(
            "status", "look:status", "measure once; exit 1 on any fail or unknown",
            ("status", "status clones gateways --json", "status --all-hosts", "status --format prometheus"),
            (
                _arg("panels", "clones, profiles, gateways, cron or queue", nargs="*", metavar="PANEL"),
                _arg("--format", "how to print it", choices=("text", "json", "prometheus"), default="text"),
            ),
        ),
        Subcommand(
            "demo", "console:demo", "open the console on a throw-away drifting host",
            ("demo", "demo -- bash", "demo -- holdshort status"), takes_command=True,
        ),
        Subcommand(
            "init", "init:init", "write a commented config from what is on this host",
            ("init", "init --print"),
            (_flag("--print", "print it instead of writing it"),),
        ),
    ),
    "gate": (
        Subcommand(
            "pass", "gate:run_pass", "measure a job's prerequisites; run CMD only if they hold",
            ("pass", "pass publish --set slug=hello -- npm run publish", "pass --gateway writer"),
            (
                _arg("name", "a pass from the config; without it, the clone you stand in", nargs="?", metavar="NAME"),
                _many("--set", "KEY=VALUE", "a param of the pass"),
                _arg("--clone", "redirect the pass to this clone, on the record", metavar="PATH"),
                _arg("--gateway", "would starting or restarting this gateway work?", metavar="PROFILE"),
            ),
            takes_command=True,
        ),
        Subcommand(
            "resolve", "gate:resolve", "look an identifier up exactly as it is written",
            ("resolve job 2747c18c9b0b", "resolve slug hello --in content/blog"),
            (
                _arg("kind", "its namespace", choices=("job", "job-name", "profile", "commit", "slug", "model")),
                _arg("token", "the identifier", metavar="TOKEN"),
                _arg("--in", "the clone of a commit, or the folder of a slug", dest="folder", default=".", metavar="DIR"),
                _arg("--profile", "only this profile's jobs", metavar="NAME"),
            ),
        ),
        Subcommand(
            "census", "gate:census", "count every file, optionally by front matter",
            ("census content/blog --by series", "census content/blog --where author=bot --expect 121"),
            (
                _arg("folder", "where to count", metavar="DIR"),
                _arg("--glob", "which files (default: *.md)", default="*.md", metavar="G"),
                _arg("--by", "group by this front-matter key", metavar="KEY"),
                _many("--where", "KEY=VALUE", "count only files with this front matter"),
                _arg("--expect", "exit 1 unless the total is N", type=int, metavar="N"),
            ),
        ),
        Subcommand(
            "toolchain", "gate:toolchain", "write or check the hashed manifest of this host's tools",
            ("toolchain write", "toolchain check tools.json"),
            (
                _arg("verb", "check exits 1 on drift, 2 without a manifest, 3 on a wrong hash", choices=("write", "check")),
                _arg("file", "the manifest (default: toolchain.manifest.json)", nargs="?", metavar="FILE"),
            ),
        ),
        Subcommand(
            "guard", "guard:guard", "put a guard in place; by itself, list and test them",
            ("guard", "guard clone ~/site", "guard profile writer --dry-run", "guard job writer 2747c18c9b0b --pass publish",
             "guard run -- ./agent.sh", "guard clone ~/site --remove"),
            (
                _arg("kind", "what to guard", nargs="?", choices=("clone", "profile", "job", "run")),
                _arg("subjects", "PATH for a clone, NAME for a profile, PROFILE ID for a job", nargs="*", metavar="SUBJECT"),
                _arg("--pass", "the pass that gates the job", dest="pass_name", metavar="NAME"),
                _flag("--remove", "take the guard out"),
                _flag("--dry-run", "show what would change"),
            ),
            takes_command=True,
        ),
    ),
    "approve": (
        Subcommand(
            "queue", "approve:queue", "list what waits for a decision",
            ("queue", "queue --all --json"),
            (_flag("--all", "settled requests too"),),
        ),
        Subcommand("show", "approve:show", "review a request", ("show 86e9e133",), (_ID,)),
        Subcommand(
            "approve", "approve:approve", "review a request, run it once and read it back",
            ("approve 86e9e133", "approve 86e9e133 --digest 5f1c0a9e77b2d4c3"),
            (
                _ID,
                _arg("--digest", "from show; needed without a terminal", metavar="D"),
                _many("--confirm", "REF", "the name of a ref that it rewrites or deletes"),
            ),
        ),
        Subcommand(
            "reject", "approve:reject", "refuse a request; the agent is told why",
            ('reject 86e9e133 --reason "wrong date"',),
            (_ID, _arg("--reason", "why", required=True, metavar="TEXT")),
        ),
        Subcommand(
            "merge", "approve:merge", "park a stale push again, merged with the new tip",
            ("merge 86e9e133",), (_ID,),
        ),
        Subcommand(
            "park", "approve:park", "park any command; exits 1, since it has not run",
            ('park --reason "release 1.4" --verify "npm view site@1.4.0" -- npm publish',),
            (
                _arg("--reason", "shown to the operator", metavar="TEXT"),
                _arg("--verify", "a command that reads the result back", metavar="CMD"),
            ),
            takes_command=True,
        ),
        Subcommand(
            "wait", "approve:wait", "block until a request is settled; exit 0 if it is done",
            ("wait 86e9e133 --timeout 2h",),
            (_ID, _arg("--timeout", "give up after this long, such as 90s or 2h", metavar="T")),
        ),
    ),
    "investigate": (
        Subcommand(
            "log", "investigate:log", "what happened and what changed",
            ("log --since 2d", "log --row ~/site --kind changed", "log --all-hosts --since 05:00"),
            (
                _arg("--since", "so long ago, such as 12h, or a date or time", metavar="T"),
                _arg("--until", "likewise", metavar="T"),
                _arg("--row", "only this row, by its whole id", metavar="ID"),
                _many("--kind", "KIND", "only this kind of event, such as appeared, changed, pass or approved"),
                _arg("--limit", "only the newest N", type=_positive, metavar="N"),
            ),
        ),
        Subcommand(
            "compare", "investigate:compare", "what differs between profiles, or between hosts",
            ("compare", "compare writer editor", "compare --all-hosts"),
            (_arg("profiles", "only these", nargs="*", metavar="PROFILE"),),
        ),
        Subcommand(
            "snooze", "investigate:snooze", "mute one finding for a time; by itself, list the snoozes",
            ('snooze ~/notes clone.dirty --for 2d --reason "drafting"', "snooze ~/notes clone.dirty --remove"),
            (
                _arg("row", "the row's whole id", nargs="?", metavar="ROW"),
                _arg("code", "the finding's code", nargs="?", metavar="CODE"),
                _arg("--for", "how long, such as 8h or 2w", dest="duration", metavar="T"),
                _arg("--reason", "why it is accepted", metavar="TEXT"),
                _arg("--panel", "where two panels have it", choices=("clones", "profiles", "gateways", "cron")),
                _flag("--remove", "end the snooze"),
            ),
        ),
        Subcommand("watch", "investigate:watch", "record changes and notify of them, without a terminal", ("watch",)),
    ),
    "other": (
        Subcommand(
            "completion", "init:completion", "print a completion script for your shell",
            ("completion bash > ~/.local/share/bash-completion/completions/holdshort",),
            (_arg("shell", "which shell", choices=("bash", "zsh", "tcsh")),),
        ),
        Subcommand(
            "serve", "investigate:serve", "answer another Holdshort; --host runs this over ssh",
            ("serve --read-only",),
            (_arg("--operator", "the name that decisions are logged under", metavar="NAME"),),
        ),
    ),
}  # fmt: skip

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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {shown(message)}\nSee {self.prog} --help\n")


def build_parser(argv: Sequence[str] = (), *, grouped_help: bool = True) -> argparse.ArgumentParser:
    """With `argv`, only the commands that it mentions are built."""
    every = [command for commands in GROUPS.values() for command in commands]
    listing = "".join(
        f"\n{group}:\n" + "".join(f"  {command.name:<10} {command.summary}\n" for command in commands)
        for group, commands in GROUPS.items()
    )
    style: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}

    parser = _Parser("holdshort", "%(prog)s [options] [COMMAND ...]", _DAILY + listing, _EPILOG, **style)
    parser.add_argument("--version", action="version", version=f"holdshort {__version__}")
    parser.set_defaults(handler="console:console", takes_command=False)
    for name, options in SHARED:
        parser.add_argument(name, **options)
    subparsers = parser.add_subparsers(
        prog="holdshort", metavar="COMMAND", help=argparse.SUPPRESS if grouped_help else None
    )
    for command in [command for command in every if command.name in argv] or every:
        examples = "examples:\n" + "".join(f"  holdshort {example}\n" for example in command.examples)
        sub = subparsers.add_parser(
            command.name, help=command.summary, description=command.summary, epilog=examples, **style
        )
        sub.set_defaults(handler=command.handler, takes_command=command.takes_command)
        for name, options in command.arguments:
            sub.add_argument(name, **options)
        for name, options in SHARED:  # after the command too, without undoing one given before it
            later = {"dest": "later_hosts"} if name == "--host" else {"default": argparse.SUPPRESS}
            sub.add_argument(name, **{**options, **later})
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    parser = build_parser(argv)
    runners = {command.name for commands in GROUPS.values() for command in commands if command.takes_command}
    split = argv.index("--") if "--" in argv else len(argv)
    if runners.isdisjoint(argv[:split]):
        split = len(argv)  # here `--` only ends the options
    args, extra = parser.parse_known_args(argv[:split])
    for listed in ("panels", "subjects", "profiles"):  # argparse stops collecting these at the first flag
        if hasattr(args, listed) and not any(word.startswith("-") for word in extra):
            setattr(args, listed, getattr(args, listed) + extra)
            extra = []
    args.command, args.host = argv[split + 1 :], args.host + getattr(args, "later_hosts", [])
    if extra or (args.command and not args.takes_command):
        parser.error(f"unrecognized arguments: {' '.join(extra or args.command)}")
    if split < len(argv) and not args.command:
        parser.error("a command must follow --")
    return args
