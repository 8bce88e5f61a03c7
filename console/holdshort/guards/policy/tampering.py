"""Commands that decide on a request, or take a guard away."""

from holdshort.guards.policy.simple import Simple
from holdshort.guards.policy.wrappers import EVERYTHING
from holdshort.guards.policy.writes import only_reads
from holdshort.variables import GUARD_MARKER, STATED_PLACES

_FOR_OPERATORS = (
    *(f"holdshort {verb}" for verb in ("approve", "reject", "acknowledge", "merge", "serve", "snooze")),
    *(f"hermes plugins {verb} holdshort" for verb in ("disable", "remove", "rm", "uninstall")),
    *("git send-pack", "git remote set-url --push"),
)
_CHANGING_A_GUARD = tuple(f"holdshort guard {kind}" for kind in ("clone", "profile", "job"))
_GATE_OPTIONS = ("--script", "--monitor-script", "--monitor-url")
_GUARD_KEYS = ("plugins", "terminal.env_passthrough", "GIT_CONFIG_", "HOLDSHORT_")  # of `hermes config`
_GUARD_VARIABLES = {"GIT_CONFIG_COUNT", GUARD_MARKER, STATED_PLACES}
_GUARD_SETTINGS = ("holdshort", "pushurl", "pushinsteadof")


def tampers(command: Simple) -> bool:
    words = command.words
    if any(map(command.matches, _FOR_OPERATORS)) or not _GUARD_VARIABLES.isdisjoint(command.altered):
        return True
    if any(map(command.matches, _CHANGING_A_GUARD)):
        return "--dry-run" not in words and "--help" not in words
    if command.matches("hermes cron edit"):
        given = (word.partition("=")[0] for word in words if len(word) > len("--s"))
        return any(option.startswith(name) for name in given for option in _GATE_OPTIONS)  # it takes prefixes
    if command.matches("hermes config set") or command.matches("hermes config unset"):
        return any(word.startswith(_GUARD_KEYS) for word in command.operands)
    if command.program != "git" or only_reads(command):
        return False
    if EVERYTHING in command.altered and command.matches("git push"):
        return True
    settings = (word for at, word in enumerate(words) if "config" in words[:at] or words[at - 1] == "-c")
    return any(name in word.lower() for word in settings for name in _GUARD_SETTINGS)
