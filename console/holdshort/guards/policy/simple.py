"""One program with its arguments, as a line of shell would run it."""

import os
from collections import namedtuple

UNKNOWN = "\ufffc"  # stands for an expansion whose value only the shell knows
SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}

# Where in the agent's call `park --` can go, in bytes, and whether variables are assigned in front of the command.
Place = namedtuple("Place", "start assigns")


class Simple:
    def __init__(
        self, words: list[str], cwd: str, place: Place | None, altered: list[str], writes: list[str]
    ) -> None:
        self.words = words  # without its wrappers; empty for a bare assignment or redirection
        self.cwd = cwd
        self.place = place  # None where it cannot be parked without changing what the call does
        self.altered = altered  # the variables that it sets or unsets
        self.writes = writes  # by redirection

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0]) if self.words else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    def path(self, word: str) -> str:
        return os.path.normpath(os.path.join(self.cwd, word))

    def matches(self, rule: str) -> bool:
        """The rule's options must be there, and its other words must be the command's first plain ones."""
        program, *rest = rule.split()
        if self.program != program or any(word not in self.words for word in rest if word.startswith("-")):
            return False
        wanted = [word for word in rest if not word.startswith("-")]
        for before, word in zip(self.words, self.words[1:], strict=False):
            if not wanted:
                break
            if word.startswith(("-", "+")):
                continue
            if wanted[0] in (word, "*"):
                wanted = wanted[1:]
            elif not before.startswith("-") or "=" in before:  # so it is not an option's value
                return False
        return not wanted


def clone_above(path: str) -> str | None:
    """Unlike the probes' `enclosing_clone`, also for a path that does not exist yet."""
    while path not in ("/", ""):
        if os.path.lexists(f"{path}/.git"):
            return path
        path = os.path.dirname(path)
    return None


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")
