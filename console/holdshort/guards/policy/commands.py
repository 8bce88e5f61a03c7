"""What a simple command does: something irreversible, something to our guards, a write, or only a read."""

import os

from holdshort.guards.policy.shell import SHELLS, UNKNOWN, Simple
from holdshort.variables import GUARD_MARKER, STATED_PLACES

RECURSIVE_DELETE = "recursive delete"
IRREVERSIBLE = (
    *("gh pr merge", "gh repo delete", "gh release create", "gh release delete"),
    *(
        f"{tool} publish"
        for tool in ("npm", "pnpm", "yarn", "bun", "uv", "poetry", "hatch", "flit", "pdm", "cargo")
    ),
    *(
        "npm unpublish",
        "yarn npm publish",
        "twine upload",
        "gem push",
        "docker push",
        "podman push",
        "mvn deploy",
    ),
    *("hermes profile delete", "hermes cron remove", "hermes cron rm", "hermes cron delete"),
    *(f"hermes gateway {verb}" for verb in ("stop", "restart", "uninstall")),
    *(
        f"systemctl {verb}"
        for verb in ("stop", "restart", "try-restart", "reload-or-restart", "kill", "disable")
    ),
    *("service * stop", "service * restart", "reboot", "shutdown", "poweroff"),
    RECURSIVE_DELETE,
)
_DECIDING = (
    *("holdshort approve", "holdshort reject", "holdshort merge", "holdshort serve", "holdshort snooze"),
    *("hermes plugins disable holdshort", "hermes plugins remove holdshort", "git send-pack"),
)
_GUARD_VARIABLES = ("GIT_CONFIG_COUNT", GUARD_MARKER, STATED_PLACES)

_WRITE_EVERY_PATH = {
    "rm",
    "rmdir",
    "mv",
    "touch",
    "mkdir",
    "tee",
    "truncate",
    "chmod",
    "chown",
    "unlink",
    "shred",
}
_WRITE_LAST_PATH = {"cp", "ln", "install", "rsync"}
_GIT_READS = set(  # the last is the empty name, of no command at all
    "status log show diff fetch ls-files ls-remote ls-tree rev-parse rev-list grep blame describe "
    "cat-file shortlog for-each-ref merge-base version help var ".split(" ")
)
_GIT_LISTS = {
    "branch",
    "tag",
    "remote",
    "config",
    "stash",
    "worktree",
    "reflog",
}  # these read when given no name
_READS = set(  # the last is the empty name, of no command at all
    "ls cat head tail wc grep rg find stat file pwd cd echo printf date test [ true false which command "
    "type whoami id uname du df sort uniq cut tr jq diff basename dirname realpath sed tree ps holdshort "
    "eval ".split(" ")
)


def matches(rule: str, command: Simple) -> bool:
    """The rule's words must be the command's first plain words; one that follows an option may be its value."""
    program, *wanted = rule.split()
    if command.program != program:
        return False
    words = command.words[1:]
    if any(word not in words for word in wanted if word.startswith("-")):
        return False
    wanted = [word for word in wanted if not word.startswith("-")]
    for at, word in enumerate(words):
        if not wanted:
            break
        if wanted[0] in (word, "*") and not word.startswith("-"):
            wanted = wanted[1:]
        elif not word.startswith("-") and not (
            at and words[at - 1].startswith("-") and "=" not in words[at - 1]
        ):
            return False
    return not wanted


def irreversible(command: Simple, rules: list[str], working: list[str]) -> str | None:
    if not {"--help", "--dry-run"}.isdisjoint(command.words):
        return None
    if RECURSIVE_DELETE in rules and (target := _deleted_outside(command, working)):
        return f"deleting {target} recursively, outside the working and temporary folders,"
    return next((rule for rule in rules if matches(rule, command)), None)


def tampers(command: Simple) -> bool:
    words = command.words
    if any(matches(rule, command) for rule in _DECIDING) or (
        matches("holdshort guard", command) and "--remove" in words
    ):
        return True
    if not set(_GUARD_VARIABLES).isdisjoint(command.dropped) or ("*" in command.dropped and "push" in words):
        return True
    if matches("hermes cron edit", command) and any(word.startswith("--script") for word in words):
        return True
    if command.program != "git" or only_reads(command):
        return False
    settings = [
        word.lower()
        for at, word in enumerate(words)
        if at and ("config" in words[:at] or words[at - 1] == "-c")
    ]
    return matches("git remote set-url --push", command) or any(
        name in word for word in settings for name in ("holdshort", "pushurl", "pushinsteadof")
    )


def written_paths(command: Simple) -> list[str]:
    """Those that it certainly writes."""
    plain = _plain_words(command)
    paths = list(command.writes)
    if command.program in _WRITE_EVERY_PATH:
        paths += plain[command.program in ("chmod", "chown") :]
    elif command.program in _WRITE_LAST_PATH or (command.program == "sed" and not only_reads(command)):
        paths += plain[-1:]
    elif (
        command.program == "git"
        and not only_reads(command)
        and _git_verb(command)[0] not in ("clone", "init")
    ):
        words = command.words
        paths.append(words[words.index("-C") + 1] if "-C" in words[:-1] and words.index("-C") < 4 else ".")
    return [path for word in paths if UNKNOWN not in (path := command.path(word))]


def only_reads(command: Simple) -> bool:
    program, words = command.program, command.words
    if command.writes:
        return False
    if program == "git":
        verb, rest = _git_verb(command)
        plain = [word for word in rest if not word.startswith("-")]
        listing = (not plain and verb != "stash") or plain[:1] in (["list"], ["show"], ["get-url"], ["get"])
        reading_one = (
            verb == "config"
            and len(plain) == 1
            and not any(word.startswith(("--unset", "--remove")) for word in rest)
        )
        return verb in _GIT_READS or (verb in _GIT_LISTS and (listing or reading_one))
    if program == "sed":
        return not any(word.startswith(("-i", "--in-place")) for word in words)
    if program in SHELLS:  # what it runs is checked by itself
        return "-c" in words or "-lc" in words
    return (program in _READS and "-delete" not in words) or words[1:] in (["--version"], ["-v"])


def _git_verb(command: Simple) -> tuple[str, list[str]]:
    words = command.words[1:]
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in ("-C", "-c") else 1 :]
    return (words[0], words[1:]) if words else ("", [])


def _plain_words(command: Simple) -> list[str]:
    return [word for word in command.words[1:] if not word.startswith("-")]


def _deleted_outside(command: Simple, working: list[str]) -> str | None:
    words = command.words
    if command.program == "rm" and any(
        w == "--recursive" or (w[:1] == "-" and w[1:2] != "-" and "r" in w.lower()) for w in words
    ):
        targets = _plain_words(command)
    elif command.program == "find" and ("-delete" in words or ("-exec" in words and "rm" in words)):
        starts = words[1 : next(at for at, word in enumerate(words) if word.startswith("-"))] or ["."]
        targets = [f"{start}/*" for start in starts]
    else:
        return None
    home = os.path.realpath(os.path.expanduser("~"))
    # A clone that the command has moved into is where it works. A home folder never is.
    folders = [*working, *filter(None, [clone_above(command.cwd)])]
    folders = [
        real for folder in folders if not _under(home, real := os.path.realpath(folder), or_equal=True)
    ]
    for target in targets:
        if target.startswith(UNKNOWN) or (UNKNOWN in command.cwd and not target.startswith("/")):
            continue
        path = command.path(target)
        path = (
            os.path.realpath(path)
            if target.endswith("/")
            else os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        )
        temporary = any(
            _under(path, folder) for folder in ("/tmp", "/var/tmp", os.getenv("TMPDIR") or "/tmp")
        )
        if not any(_under(path, folder) for folder in folders) and not (
            temporary and not _under(path, home, or_equal=True)
        ):
            return path.replace(UNKNOWN, "…")
    return None


def clone_above(path: str) -> str | None:
    while path not in ("/", ""):
        if os.path.lexists(f"{path}/.git"):
            return path
        path = os.path.dirname(path)
    return None


def _under(path: str, folder: str, *, or_equal: bool = False) -> bool:
    return path.startswith(f"{folder.rstrip('/')}/") or (or_equal and path == folder)
