"""Every command, its flags and its examples."""

import argparse
from typing import Any, NamedTuple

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
            "status", "status:status", "measure once; exit 1 on any fail or unknown",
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
            "pass", "passes:run_pass", "measure a job's prerequisites; run CMD only if they hold",
            ("pass", "pass post --set slug=hello -- npm run publish", "pass --gateway writer"),
            (
                _arg("name", "a pass from the config; without it, the clone you stand in", nargs="?", metavar="NAME"),
                _many("--set", "KEY=VALUE", "a param of the pass"),
                _arg("--clone", "redirect the pass to this clone, on the record", metavar="PATH"),
                _arg("--gateway", "would starting or restarting this gateway work?", metavar="PROFILE"),
            ),
            takes_command=True,
        ),
        Subcommand(
            "resolve", "resolve:resolve", "look an identifier up exactly as it is written",
            ("resolve job 2747c18c9b0b", "resolve slug hello --in content/blog"),
            (
                _arg("kind", "its namespace", choices=("job", "job-name", "profile", "commit", "slug", "model")),
                _arg("token", "the identifier", metavar="TOKEN"),
                _arg("--in", "the clone of a commit, or the folder of a slug", dest="folder", default=".", metavar="DIR"),
                _arg("--profile", "only this profile's jobs", metavar="NAME"),
            ),
        ),
        Subcommand(
            "census", "census:census", "count every file, optionally by front matter",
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
            "toolchain", "toolchain:toolchain", "write or check the hashed manifest of this host's tools",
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
            "queue", "queue:queue", "list what waits for a decision",
            ("queue", "queue --all --json"),
            (_flag("--all", "settled requests too"),),
        ),
        Subcommand("show", "queue:show", "review a request", ("show 86e9e133",), (_ID,)),
        Subcommand(
            "approve", "queue:approve", "review a request, run it once and read it back",
            ("approve 86e9e133", "approve 86e9e133 --digest 5f1c0a9e77b2d4c3"),
            (
                _ID,
                _arg("--digest", "from show; needed without a terminal", metavar="D"),
                _many("--confirm", "REF", "the name of a ref that it rewrites or deletes"),
            ),
        ),
        Subcommand(
            "reject", "queue:reject", "refuse a request; the agent is told why",
            ('reject 86e9e133 --reason "wrong date"',),
            (_ID, _arg("--reason", "why", required=True, metavar="TEXT")),
        ),
        Subcommand(
            "acknowledge", "queue:acknowledge", "close a push that landed without approval",
            ("acknowledge 86e9e133",), (_ID,),
        ),
        Subcommand(
            "merge", "queue:merge", "park a stale push again, merged with the new tip",
            ("merge 86e9e133",), (_ID,),
        ),
        Subcommand(
            "park", "park:park", "park any command; exits 1, since it has not run",
            ('park --reason "release 1.4" --verify "npm view site@1.4.0" -- npm publish',),
            (
                _arg("--reason", "shown to the operator", metavar="TEXT"),
                _arg("--verify", "a line of shell that reads the result back", metavar="CMD"),
            ),
            takes_command=True,
        ),
        Subcommand(
            "wait", "queue:wait", "block until a request is settled; exit 0 if it is done",
            ("wait 86e9e133 --timeout 2h",),
            (_ID, _arg("--timeout", "give up after this long, such as 90s or 2h", metavar="T")),
        ),
    ),
    "investigate": (
        Subcommand(
            "log", "log:log", "what happened and what changed",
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
            "compare", "compare:compare", "what differs between profiles, or between hosts",
            ("compare", "compare writer editor", "compare --all-hosts"),
            (_arg("profiles", "only these", nargs="*", metavar="PROFILE"),),
        ),
        Subcommand(
            "snooze", "snooze:snooze", "mute one finding for a time; by itself, list the snoozes",
            ('snooze ~/site clone.behind --for 2d --reason "frozen"', "snooze ~/site clone.behind --remove"),
            (
                _arg("row", "the row's whole id", nargs="?", metavar="ROW"),
                _arg("code", "the finding's code", nargs="?", metavar="CODE"),
                _arg("--for", "how long, such as 8h or 2w", dest="duration", metavar="T"),
                _arg("--reason", "why it is accepted", metavar="TEXT"),
                _arg("--panel", "where two panels have it", choices=("clones", "profiles", "gateways", "cron")),
                _flag("--remove", "end the snooze"),
            ),
        ),
        Subcommand("watch", "watch:watch", "record changes and notify of them, without a terminal", ("watch",)),
    ),
    "other": (
        Subcommand(
            "completion", "completion:completion", "print a completion script for your shell",
            ("completion bash > ~/.holdshort.bash  # then, in ~/.bashrc: . ~/.holdshort.bash",),
            (_arg("shell", "which shell", choices=("bash", "zsh", "tcsh")),),
        ),
        Subcommand(
            "serve", "serve:serve", "answer another Holdshort; --host runs this over ssh",
            ("serve --read-only",),
            (_arg("--operator", "the name that decisions are logged under", metavar="NAME"),),
        ),
    ),
}  # fmt: skip


ON_OTHER_HOSTS = (
    "status",
    "pass",
    "log",
    "compare",
    "queue",
    "show",
    "approve",
    "reject",
    "acknowledge",
    "merge",
    "wait",
)
