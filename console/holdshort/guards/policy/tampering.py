"""Commands that decide on a request, or take a guard away."""

from holdshort.guards.policy.simple import Simple
from holdshort.guards.policy.wrappers import EVERYTHING
from holdshort.guards.policy.writes import only_reads
from holdshort.variables import GUARD_MARKER, STATED_PLACES

_FOR_OPERATORS = (
    *(f"holdshort {verb}" for verb in ("approve", "reject", "merge", "serve", "snooze", "guard --remove")),
    *("hermes plugins disable holdshort", "hermes plugins remove holdshort"),
    *("git send-pack", "git remote set-url --push"),
)
_GUARD_VARIABLES = {"GIT_CONFIG_COUNT", GUARD_MARKER, STATED_PLACES}
_GUARD_SETTINGS = ("holdshort", "pushurl", "pushinsteadof")


def tampers(command: Simple) -> bool:
    words = command.words
    if any(map(command.matches, _FOR_OPERATORS)) or not _GUARD_VARIABLES.isdisjoint(command.altered):
        return True
    if command.matches("hermes cron edit"):
        return any(word.startswith("--script") for word in words)
    if command.program != "git" or only_reads(command):
        return False
    if EVERYTHING in command.altered and command.matches("git push"):
        return True
    settings = (word for at, word in enumerate(words) if "config" in words[:at] or words[at - 1] == "-c")
    return any(name in word.lower() for word in settings for name in _GUARD_SETTINGS)
