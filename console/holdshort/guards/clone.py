"""Guarding one clone, in its own git config."""

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from functools import partial

from holdshort.actions.bypasses import excuse_earlier_work
from holdshort.config.places import Places
from holdshort.errors import Refused
from holdshort.guards.push_rule import push_rule
from holdshort.guards.steps import Step
from holdshort.store.database import Store
from holdshort_probes.git import config_and_own, config_variables, git_output, push_addresses, toplevel
from holdshort_probes.push_rule import (
    HELPER_KEY,
    LOCAL_PREFIXES,
    PUSH_PREFIX,
    RULE_KEY,
    Setting,
    escaping_remotes,
    outbidding_rules,
    submodules,
)

BEFORE_KEY = "holdshort.before"  # the values that we replaced, to put back on removal

# `guard run` and `guard profile` exempt local paths by longer prefixes. Among equals git takes the first
# that it read, and it reads a clone's config before the environment.
_LOCAL_RULES = {f"url.{PUSH_PREFIX}{prefix}.pushInsteadOf": prefix for prefix in LOCAL_PREFIXES}

# The LFS hook runs before we do, and would upload content that nobody has approved. Its uploads go instead
# to a transfer agent that refuses them; downloads are untouched.
_NO_LFS = "file:///holdshort/no-lfs"
_LFS_REFUSAL = {"error": {"code": 1, "message": "holdshort: NOT PUSHED: Git LFS files cannot be parked"}}
_LFS_SETTINGS = {
    "lfs.pushurl": _NO_LFS,
    f"url.{_NO_LFS}.pushInsteadOf": _NO_LFS,  # LFS applies git's rules to it, ours included
    f"lfs.{_NO_LFS}.standalonetransferagent": "holdshort",
    "lfs.customtransfer.holdshort.direction": "upload",
    "lfs.customtransfer.holdshort.concurrent": "false",
    "lfs.customtransfer.holdshort.path": "sh",
    "lfs.customtransfer.holdshort.args": shlex.join(["-c", 'read init; echo "$0"', json.dumps(_LFS_REFUSAL)]),
}

Values = dict[str, list[str]]


def clone_at(path: str, *, may_be_gone: bool = False) -> str:
    if may_be_gone and not os.path.exists(path):
        return os.path.realpath(path)
    if (top := toplevel(path)) is None:
        raise Refused(f"{path} is not inside a git work tree")
    return top


def plan_install(clone: str, places: Places) -> Iterator[Step]:
    for path in (clone, *submodules(clone)):
        own = _OwnConfig(path)
        if not own.before:
            yield Step(path, "", partial(excuse_earlier_work, path, Store(places.state)))
        rules = [*push_rule(places).items(), *_LOCAL_RULES.items(), *outbidding_rules(own.in_effect)]
        wanted: Values = {}
        for key, value in (*rules, *_LFS_SETTINGS.items()):
            wanted.setdefault(key, []).append(value)
        wanted |= _redirected_addresses(path, rules)
        before = {key: own.values(key) for key in wanted} | own.before
        outdated = {
            key: values for key, values in before.items() if key.startswith("url.") and key not in wanted
        }
        yield from own.steps_to({BEFORE_KEY: [json.dumps(before)], **wanted, **outdated})


def plan_removal(clone: str) -> Iterator[Step]:
    for path in (clone, *submodules(clone)) if os.path.exists(clone) else ():
        own = _OwnConfig(path)
        # The rule first: without its helper it would only make every push fail.
        restored = dict(sorted(own.before.items(), key=lambda item: not item[0].startswith("url.")))
        for key, urls in own.redirected.items():  # the user may have changed an address since
            if restored[key]:
                restored[key] = [url.removeprefix(PUSH_PREFIX) for url in urls]
            else:
                restored[key] = [url for url in urls if not url.startswith(PUSH_PREFIX)]
        yield from own.steps_to({**restored, BEFORE_KEY: []})


def _redirected_addresses(path: str, rules: Sequence[Setting]) -> Iterator[tuple[str, list[str]]]:
    """No rule applies to a `pushurl`, or beats one for a whole address. Such remotes are redirected by name."""
    as_guarded = os.environ | config_variables(rules)
    for remote in escaping_remotes(path, as_guarded):
        urls = push_addresses(path, remote, as_guarded)
        yield f"remote.{remote}.pushurl", [PUSH_PREFIX + url.removeprefix(PUSH_PREFIX) for url in urls]


class _OwnConfig:
    """What the clone's own config file says."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.in_effect, self._settings = config_and_own(path)
        self.redirected: Values = {
            key: self.values(key)
            for key, value in self._settings
            if key.startswith("remote.") and value.startswith(PUSH_PREFIX)
        }
        self.before = self._following_renames(json.loads(next(iter(self.values(BEFORE_KEY)), "{}")))

    def values(self, key: str) -> list[str]:
        section, _, name = key.rpartition(".")
        return [value for each, value in self._settings if each == f"{section}.{name.lower()}"]

    def steps_to(self, wanted: Values) -> Iterator[Step]:
        for key, values in wanted.items():
            if values != self.values(key):
                yield Step(self._path, _described(key, values), partial(self._set, key, values))

    def _following_renames(self, recorded: Values) -> Values:
        """`git remote rename` takes our address along, and leaves our record under the old name."""
        old_names = [key for key in recorded if key.startswith("remote.") and key not in self.redirected]
        before = {key: values for key, values in recorded.items() if key not in old_names}
        none_had_its_own = bool(old_names) and not any(recorded[key] for key in old_names)
        for key, urls in self.redirected.items():
            before.setdefault(key, [] if none_had_its_own and key.endswith(".pushurl") else urls)
        return before

    def _set(self, key: str, values: list[str]) -> None:
        if not values:
            git_output(self._path, "config", "--local", "--unset-all", key)
        for index, value in enumerate(values):
            git_output(self._path, "config", "--local", "--add" if index else "--replace-all", key, value)


def _described(key: str, values: list[str]) -> str:
    if key.startswith("remote."):
        return f"set {key} = {', '.join(values)}" if values else f"unset {key}"
    if key == BEFORE_KEY or key in _LOCAL_RULES:
        return ""
    name, purpose = "lfs.*", "so that Git LFS uploads nothing"
    if key not in _LFS_SETTINGS:
        purposes = {HELPER_KEY: "the helper that parks a push", RULE_KEY: "which hands it every push"}
        name = key if key in purposes else f"url.{PUSH_PREFIX}*"
        purpose = purposes.get(key, "so that your own pushInsteadOf rules lead to it too")
    return f"set {name}, {purpose}" if values else f"unset {name}"
