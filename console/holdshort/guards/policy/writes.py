"""Whether a command only reads, and which paths it certainly writes."""

from holdshort.guards.policy.simple import SHELLS, UNKNOWN, Simple

_WRITE_EVERY_PATH = "rm rmdir mv touch mkdir tee truncate unlink shred".split()
_WRITE_ALL_BUT_THE_FIRST = ("chmod", "chown")
_WRITE_LAST_PATH = ("cp", "ln", "install", "rsync", "sed")
_READS = (
    "ls cat head tail wc grep rg find stat file pwd cd echo printf date test [ true false which command "
    "type whoami id uname du df sort uniq cut tr jq diff basename dirname realpath tree ps holdshort eval"
).split()
_GIT_READS = (
    "status log show diff fetch ls-files ls-remote ls-tree rev-parse rev-list grep blame describe "
    "cat-file shortlog for-each-ref merge-base version help var"
).split()
_GIT_LISTS = "branch tag remote config stash worktree reflog".split()  # these read when given no name


def only_reads(command: Simple) -> bool:
    program, words = command.program, command.words
    if command.writes or not words:
        return not command.writes
    if program == "git":
        return _git_only_reads(*_git_verb(command))
    if program == "sed":
        return not any(word.startswith(("-i", "--in-place")) for word in words)
    if program in SHELLS:  # what it runs is checked by itself
        return "-c" in words or "-lc" in words
    return (program in _READS and "-delete" not in words) or words[1:] in (["--version"], ["-v"])


def written_paths(command: Simple) -> list[str]:
    program, named = command.program, []
    if program in _WRITE_EVERY_PATH:
        named = command.operands
    elif program in _WRITE_ALL_BUT_THE_FIRST:
        named = command.operands[1:]
    elif program in _WRITE_LAST_PATH and not only_reads(command):
        named = command.operands[-1:]
    elif program == "git" and not only_reads(command) and _git_verb(command)[0] not in ("clone", "init"):
        named = [git_folder(command) or UNKNOWN]
    return [path for path in map(command.path, (*command.writes, *named)) if UNKNOWN not in path]


def git_folder(command: Simple) -> str | None:
    words = command.words
    folder = command.path(words[words.index("-C") + 1] if "-C" in words[:-1][:4] else ".")
    return None if UNKNOWN in folder else folder


def _git_verb(command: Simple) -> tuple[str | None, list[str]]:
    words = command.words[1:]
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in ("-C", "-c") else 1 :]
    return (words[0], words[1:]) if words else (None, [])


def _git_only_reads(verb: str | None, rest: list[str]) -> bool:
    if verb not in _GIT_LISTS:
        return verb is None or verb in _GIT_READS
    names = [word for word in rest if not word.startswith("-")]
    if not names:
        return verb != "stash"
    if verb == "config" and len(names) == 1:
        return not any(word.startswith(("--unset", "--remove")) for word in rest)
    return names[0] in ("list", "show", "get-url", "get")
