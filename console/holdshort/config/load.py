"""Loading the config, with errors that name the key."""

import os
import re
import tomllib
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from holdshort.config import schema
from holdshort.config.places import Places
from holdshort.errors import BadUsage
from holdshort_probes.files import Unreadable, dig, read_text

T = TypeVar("T")


class Config(Struct, frozen=True):
    places: Places
    file: schema.File

    def expand(self, path: str) -> str:
        return os.path.realpath(re.sub(r"^~(?=/|$)", lambda _: str(self.places.home), path))

    @property
    def canonical(self) -> list[str]:
        return [self.expand(path) for path in self.file.clones.canonical]

    @property
    def named_clones(self) -> set[str]:
        passes = (spec.clone for spec in self.file.passes.values())
        return {self.expand(path) for path in (*self.file.clones.canonical, *passes, *self.file.push)}

    def push_rules(self, clone: str) -> schema.PushRules:
        by_clone = {self.expand(path): rules for path, rules in reversed(self.file.push.items())}
        return by_clone.get(clone, schema.PushRules())

    def pass_named(self, name: str) -> schema.Pass:
        if name not in self.file.passes:
            known = ", ".join(self.file.passes) or "none"
            hint = "; for a clone by its path, use --clone" if os.path.isdir(name) else ""
            raise BadUsage(f'{self.places.config} has no pass named "{name}" (it has: {known}){hint}')
        return self.file.passes[name]


def load_config(places: Places) -> Config:
    try:
        text = read_text(places.config)
        if text is None and places.config_required:
            raise ValueError("no such file")
        return Config(places, parse_config(text or ""))
    except Unreadable as error:
        raise BadUsage(str(error)) from None
    except ValueError as error:
        raise BadUsage(f"{places.config}: {error}") from None


def parse_config(text: str) -> schema.File:
    document = tomllib.loads(text)
    # Named entries one by one first: msgspec would not say which of them is wrong.
    for name, table in _entries(document, "pass"):
        for command, argv in _entries(table, "commands"):
            _convert(argv, tuple[str, ...], f"pass.{name}.commands.{command}")
        _convert(table, schema.Pass, f"pass.{name}")
    for name, table in _entries(document, "push"):
        _convert(table, schema.PushRules, f"push.{name}")
    file = _convert(document, schema.File, "")
    _check_paths(file)
    return file


def _entries(table: Any, key: str) -> Iterable[tuple[str, Any]]:
    inner = dig(table, key)
    return inner.items() if isinstance(inner, dict) else ()


def _check_paths(file: schema.File) -> None:
    paths = {
        "clones.search": file.clones.search,
        "clones.canonical": file.clones.canonical,
        "push": tuple(file.push),
        "hosts.inventory": (file.hosts.inventory or "/",),
        "toolchain.manifest": (file.toolchain.manifest or "/",),
        **{f"pass.{name}.clone": (spec.clone,) for name, spec in file.passes.items()},
    }
    for key, values in paths.items():
        for path in values:
            if not re.fullmatch(r"(/|~/|~$)[^\0]*", path):
                raise ValueError(f"{key}: {path!r} must start with / or ~/")


def _convert(table: Any, kind: type[T], prefix: str) -> T:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        complaint, _, where = str(error).partition(" - at `$")
        key = (prefix + where.rstrip("`")).strip(".")
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", complaint, re.DOTALL):
            raise ValueError(f"unknown key {f'{key}.{unknown[1]}'.lstrip('.')}") from None
        for theirs, ours in (("Object missing required field", "missing key"), ("`object`", "a table")):
            complaint = complaint.replace(theirs, ours)
        raise ValueError(f"{key}: {complaint}") from None
