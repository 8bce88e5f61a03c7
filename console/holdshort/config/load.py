"""Finding and loading the config."""

import json
import os
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from holdshort.config import schema
from holdshort.errors import BadUsage
from holdshort_probes.files import Unreadable, read_text

T = TypeVar("T")

PLACES_VARIABLE = (
    "HOLDSHORT_PLACES"  # set by our guards, so that an agent's own calls use the operator's queue
)


class Places(Struct, frozen=True):
    """Installed guards carry these, because an agent's HOME is often not the operator's."""

    config: Path
    state: Path
    home: Path
    config_required: bool = False  # it was named, so its absence is a mistake

    @property
    def paths(self) -> list[str]:
        return [str(self.config), str(self.state), str(self.home)]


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

    def push_rules(self, clone: str) -> schema.Push:
        return next(
            (rules for path, rules in self.file.push.items() if self.expand(path) == clone), schema.Push()
        )


def places_from(paths: Sequence[str]) -> Places:
    config, state, home = map(Path, paths)
    return Places(config, state, home)


def find_places(config: str | None = None) -> Places:
    home = Path.home()
    named = config or os.getenv("HOLDSHORT_CONFIG")
    if stated := os.getenv(PLACES_VARIABLE):
        with suppress(ValueError, TypeError):
            places = places_from(json.loads(stated))
            return Places(Path(named).absolute(), places.state, places.home, True) if named else places
    usual_config = Path(os.getenv("XDG_CONFIG_HOME") or home / ".config", "holdshort/config.toml")
    usual_state = Path(os.getenv("XDG_STATE_HOME") or home / ".local/state", "holdshort")
    return Places(
        Path(named or usual_config).expanduser().absolute(),
        Path(os.getenv("HOLDSHORT_STATE") or usual_state).expanduser().absolute(),
        home,
        config_required=bool(named),
    )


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
    for section, kind in (("pass", schema.Pass), ("push", schema.Push)):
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
        complaint = complaint.replace("Object missing required field", "missing key").replace(
            "`object`", "a table"
        )
        raise ValueError(f"{key}: {complaint}") from None
