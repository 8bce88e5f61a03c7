"""Loading the config, with errors that name the key."""

import os
import re
import tomllib
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from holdshort.config import schema
from holdshort.config.places import Places
from holdshort.errors import BadUsage
from holdshort_probes.files import Unreadable, read_text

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
    # Named tables one by one first: msgspec would not say which of them is wrong.
    for section, kind in (("pass", schema.Pass), ("push", schema.PushRules)):
        if isinstance(tables := document.get(section), dict):
            for name, table in tables.items():
                _convert(table, kind, f"{section}.{name}")
    file = _convert(document, schema.File, "")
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
    return file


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
