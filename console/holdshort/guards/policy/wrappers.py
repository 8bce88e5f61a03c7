"""Peeling off programs that only run another, such as sudo, env and python -m."""

import os
import re

EVERYTHING = "*"  # stands for every variable

# The options of each that take a value, and how many plain words come before the program that it runs.
_WRAPPERS = {
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C --unset --chdir", 0),
    "xargs": ("-I -n -P -d -a -E -L -s", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "flock": ("-w -E", 1),
    "nice": ("-n", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "watch": ("-n", 0),
    "npx": ("-p --package", 0),
    "uvx": ("--from --with", 0),
    **dict.fromkeys(("command", "builtin", "exec", "time", "nohup", "setsid", "bunx"), ("", 0)),
}
_RUNNERS = ("uv run", "poetry run", "pipx run", "pnpm exec", "npm exec", "bundle exec")


def unwrapped(words: list[str]) -> tuple[list[str], list[str]]:
    """The command inside, and the variables that its wrappers set or unset."""
    altered: list[str] = []
    while words and (inner := _inside(words)) is not None:
        altered += _altered_by(words[: len(words) - len(inner)])
        words = inner
    return words, altered


def _inside(words: list[str]) -> list[str] | None:
    program, rest = os.path.basename(words[0]), words[1:]
    if program.startswith("python"):
        at = next((at for at, word in enumerate(rest[:2], 1) if re.fullmatch(r"-[A-Z]*m", word)), None)
        return None if at is None else [re.sub(r"^hermes_cli.*", "hermes", word) for word in rest[at:]]
    if program == "holdshort" and "--" in rest:
        return None if "park" in rest[: rest.index("--")] else rest[rest.index("--") + 1 :]
    if program == "command" and rest[:1] in (["-v"], ["-V"]):
        return None
    if program in _WRAPPERS:
        return _after_options(rest, *_WRAPPERS[program])
    return _after_options(rest, "--with --project", 1) if " ".join([program, *rest[:1]]) in _RUNNERS else None


def _after_options(words: list[str], with_value: str, plain: int) -> list[str]:
    while words:
        if not (words[0].startswith("-") or re.match(r"\w+=", words[0])):
            if not plain:
                break
            plain -= 1
        words = words[2 if words[0] in with_value.split() else 1 :]
    return words


def _altered_by(wrapper: list[str]) -> list[str]:
    program, options = os.path.basename(wrapper[0]), wrapper[1:]
    if program in ("sudo", "doas") or (
        program == "env" and {"-i", "-", "--ignore-environment"} & set(options)
    ):
        return [EVERYTHING]
    return [word.removeprefix("--unset=").partition("=")[0] for word in options] if program == "env" else []
