"""Commands that cannot be undone, and the line that parks them instead."""

import os

from holdshort.guards.policy.rules import Rules
from holdshort.guards.policy.simple import UNKNOWN, Place, Simple, clone_above, is_within

RECURSIVE_DELETE = "recursive delete"
IRREVERSIBLE = (
    *("gh pr merge", "gh repo delete", "gh release create", "gh release delete"),
    *(f"{tool} publish" for tool in "npm pnpm yarn bun uv poetry hatch flit pdm cargo".split()),
    *(
        "npm unpublish",
        "yarn npm publish",
        "yarn workspace * publish",
        "twine upload",
        "gem push",
        "mvn deploy",
    ),
    *("docker push", "docker image push", "docker compose push", "docker --push", "podman push"),
    *("hermes profile delete", "hermes cron remove", "hermes cron rm", "hermes cron delete"),
    *(f"hermes gateway {verb}" for verb in ("stop", "restart", "uninstall", "run --replace")),
    *(f"systemctl {verb}" for verb in "stop restart try-restart reload-or-restart kill disable".split()),
    *("service * stop", "service * restart", "reboot", "shutdown", "poweroff"),
    RECURSIVE_DELETE,
)
_APART = (
    "First run the steps that lead up to it. Then park it in a call of its own, from the right folder, with every "
    "value written out and no pipe, loop or redirection, and report the id that it prints:\n"
    "{launcher} park -- [env NAME=VALUE] COMMAND\n"
    "Do nothing that needs it to have run. To have steps run with it, in order, park them together as sh -c '...'."
)


def irreversible(command: Simple, rules: Rules, workdir: str) -> str | None:
    """What it would do, if that must wait for an operator."""
    if "--help" in command.words or "--dry-run" in command.words or any(map(command.matches, rules.allow)):
        return None
    if RECURSIVE_DELETE not in rules.allow and (target := _deleted_outside(command, workdir)):
        return f"deleting {target} recursively, outside the working and temporary folders,"
    return next(filter(command.matches, (*IRREVERSIBLE, *rules.deny)), None)


def how_to_park(call: str, place: Place | None, launcher: str) -> str:
    """In place if it can be, so that the agent's own shell still changes folder and fills in variables."""
    if place is None:
        return _APART.format(launcher=launcher)
    text = os.fsencode(call)
    before, command = os.fsdecode(text[: place.start]), os.fsdecode(text[place.start :])
    instead = f"{before}{launcher} park -- {'env ' if place.assigns else ''}{command}"
    return f"From the same folder, run this instead, then report the id that it prints:\n{instead.strip()}"


def _deleted_outside(command: Simple, workdir: str) -> str | None:
    if not (targets := _deleted_trees(command)):
        return None
    home = os.path.realpath(os.path.expanduser("~"))
    # A clone that the command has moved into is where it works, short of deleting its history. A home folder never is.
    moved_into = None if any(".git" in path.split("/") for path in targets) else clone_above(command.cwd)
    working = [os.path.realpath(folder) for folder in (workdir, moved_into) if folder]
    working = [folder for folder in working if not is_within(home, folder)]
    temporary = ["/tmp", "/var/tmp", os.path.realpath(os.getenv("TMPDIR") or "/tmp")]
    for path in targets:
        in_home = is_within(path, home)
        spare = [*working, *(folder for folder in temporary if not (in_home and is_within(home, folder)))]
        if not any(is_within(os.path.dirname(path), folder) for folder in spare):
            return path.replace(UNKNOWN, "…")
    return None


def _deleted_trees(command: Simple) -> list[str]:
    """Those of which we know at least where they start."""
    words, options = command.words, [word for word in command.words if word.startswith("-")]
    recursive = any(each == "--recursive" or (each[1:2] != "-" and "r" in each.lower()) for each in options)
    if command.program == "rm" and recursive:
        targets = command.operands
    elif command.program == "find" and ("-delete" in words or ("-exec" in words and "rm" in words)):
        targets = [f"{start}/*" for start in words[1 : words.index(options[0])] or ["."]]
    else:
        return []
    known = (each for each in targets if each.startswith("/") or UNKNOWN not in command.cwd + each[:1])
    return [_as_rm_sees_it(command.path(each), follow=each.endswith("/")) for each in known]


def _as_rm_sees_it(path: str, *, follow: bool) -> str:
    folder, name = os.path.split(path)
    return os.path.realpath(path) if follow else os.path.join(os.path.realpath(folder), name)
