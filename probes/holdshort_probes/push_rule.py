"""Our push rule as git sees it, and the settings that would get round it."""

import os
import re
import shlex
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence

from holdshort_probes.git import config_and_own, git, git_output

PUSH_PREFIX = "holdshort::"  # git hands an address that starts with it to our remote helper
RULE_KEY = f"url.{PUSH_PREFIX}.pushInsteadOf"  # set empty, so it is a prefix of every address
HELPER_KEY = "alias.remote-holdshort"
LOCAL_PREFIXES = ("/", ".", "file://")

Setting = tuple[str, str]

_RULE = re.compile(r"url\.(.*)\.pushinsteadof", re.DOTALL)
_GITLINK = re.compile(r"\x00160000 [^\t]*\t([^\x00]*)")
_IN_AN_ADDRESS = string.ascii_letters + string.digits + "_.~-/:@%["


def outbidding_rules(config: Iterable[Setting]) -> list[Setting]:
    """The user's own `pushInsteadOf` rules again, leading to us.

    Git takes the longest prefix, and among equals the one that it read first, which is theirs. So each is
    repeated one character longer, for every character that can follow.
    """
    return [
        (f"url.{PUSH_PREFIX}{base}{character}.pushInsteadOf", prefix + character)
        for base, prefix in _rival_rules(config)
        for character in _IN_AN_ADDRESS
    ]


def open_prefixes(config: Sequence[Setting]) -> tuple[str, ...]:
    """Those of the user's own rules that we have not outbid."""
    ours = {value for key, value in config if key.startswith(f"url.{PUSH_PREFIX}")}
    return tuple(prefix for _, prefix in _rival_rules(config) if prefix + _IN_AN_ADDRESS[0] not in ours)


def whole_addresses(config: Iterable[Setting]) -> list[str]:
    """The user's own rules that may name one repository. Nothing is longer, so they cannot be outbid."""
    prefixes = (prefix for _, prefix in _rival_rules(config))
    return [prefix for prefix in prefixes if re.search(r"(://[^/]+/|^[^/]+:(?!//)).*[^/]$", prefix)]


def outdated_fault(guards: Iterable[Setting], config: Iterable[Setting]) -> str | None:
    """Our copy of a rule that the user has since changed would still lead to the old address."""
    wanted = {(key.rpartition(".")[0], value) for key, value in outbidding_rules(config)}
    for key, value in guards:
        is_copy = key.startswith(f"url.{PUSH_PREFIX}") and value not in ("", *LOCAL_PREFIXES)
        if is_copy and (key.rpartition(".")[0], value) not in wanted:
            return f"your pushInsteadOf rule for {value[:-1]} has changed since"
    return None


def escaping_remotes(clone: str, env: Mapping[str, str] | None = None) -> dict[str, str]:
    """The address of each remote that a push in this environment would reach directly."""
    pushed = re.findall(r"^(.*)\t(.*) \(push\)$", git(clone, "remote", "-v", env=env).out, re.MULTILINE)
    return {name: url for name, url in pushed if not url.startswith(PUSH_PREFIX)}


def submodules(clone: str) -> Iterator[str]:
    """Those that are checked out, at any depth. `push --recurse-submodules` pushes each from its own config."""
    if os.path.exists(f"{clone}/.gitmodules"):
        for name in dict.fromkeys(_GITLINK.findall("\0" + git_output(clone, "ls-files", "--stage", "-z"))):
            if os.path.exists(f"{clone}/{name}/.git") and not os.path.islink(path := f"{clone}/{name}"):
                yield from (path, *submodules(path))


def ways_round(clone: str, config: Sequence[Setting]) -> tuple[str, ...]:
    """Where a push from a guarded clone would go without meeting the guard."""
    inner = (f"submodule {os.path.relpath(each, clone)}" for each in submodules(clone) if _is_open(each))
    return (*escaping_remotes(clone), *open_prefixes(config), *inner)


def has_rule(own: Iterable[Setting]) -> bool:
    return RULE_KEY.lower() in dict(own)


def _is_open(submodule: str) -> bool:
    config, own = config_and_own(submodule)
    return not has_rule(own) or bool(open_prefixes(config) or escaping_remotes(submodule))


def _rival_rules(config: Iterable[Setting]) -> Iterator[Setting]:
    for key, prefix in dict.fromkeys(config):
        rule = _RULE.fullmatch(key)
        if rule and not rule[1].startswith(PUSH_PREFIX) and not prefix.startswith(LOCAL_PREFIXES):
            yield rule[1], prefix


def helper_interpreter(alias: str | None) -> str | None:
    """The Python that our remote helper starts."""
    found = re.match(r"!test -x (.+?) \|\| ", alias or "")
    return shlex.split(found[1])[0] if found else None


def helper_fault(alias: str | None) -> str | None:
    return None if helper_interpreter(alias) else "its helper has gone"
