"""Loading the config, with errors that name the key."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from holdshort.config import schema
from holdshort.config.places import Places
from holdshort.errors import BadUsage
from holdshort_probes.files import UNDECODED, Unreadable, as_text, dig, read_bytes

T = TypeVar("T")

# A program may be given an empty argument.
_COMMAND_ARGUMENT = re.compile(r"(.*\.(check|command)|pass\..*\.commands\..*)\[[1-9]\d*\]")
_PLAINER_WORDS = {
    "Object missing required field": "missing key",
    "`object`": "a table",
    "`array`, got `str`": '`array`, got `str`; write a list, such as ["one", "two"]',
    "Cannot overwrite a value": "A key is given twice",
    "Invalid statement": "Invalid statement: a line must be a [table], a key = value or a # comment",
    "Invalid value": 'Invalid value: it must be "quoted text", a number, true, false, a list or a table',
}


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
        data = read_bytes(places.config)
        if data is None and places.config_required:
            raise ValueError("no such file")
        return Config(places, parse_config(as_text(data or b"")))
    except Unreadable as error:
        raise BadUsage(str(error)) from None
    except ValueError as error:
        raise BadUsage(f"{places.config}: {error}") from None


def parse_config(text: str) -> schema.File:
    document = _parse_toml(text)
    _check_texts(document, "")
    # Named entries one by one first: msgspec would not say which of them is wrong.
    for name, table in _entries(document, "pass"):
        for command, argv in _entries(table, "commands"):
            _convert(argv, tuple[str, ...], f"pass.{name}.commands.{command}")
        if dig(table, "no_post") == {}:
            raise ValueError(f"pass.{name}.no_post is empty; fill it in or remove it")
        _convert(table, schema.Pass, f"pass.{name}")
    for name, table in _entries(document, "push"):
        _convert(table, schema.PushRules, f"push.{name}")
    file = _convert(document, schema.File, "")
    _check_paths(file)
    return file


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(_in_plain_words(str(error)) + _odd_character(text, str(error))) from None


def _odd_character(text: str, complaint: str) -> str:
    """Curly quotes and no-break spaces come with pasted text, and look like the real thing."""
    place = re.search(r"at line (\d+)", complaint)
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    for character in line.partition("#")[0]:
        if not character.isascii() and unicodedata.category(character) in ("Pi", "Pf", "Zs", "Cf"):
            return f"; that line has a {unicodedata.name(character)}, so type it again in plain characters"
    return ""


def _check_texts(value: Any, key: str) -> None:
    """An empty text would read as a key that is not set, and switch its check off."""
    if isinstance(value, dict):
        for name, inner in value.items():
            _check_texts(name, f"a key in {key or 'the file'}")
            _check_texts(inner, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            _check_texts(inner, f"{key}[{index}]")
    elif isinstance(value, str):
        if UNDECODED in value:
            raise ValueError(f"{key} has a character in an unknown encoding; save the file as UTF-8")
        if not value.strip() and not _COMMAND_ARGUMENT.fullmatch(key):
            raise ValueError(f"{key} is empty; fill it in or remove it")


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
        raise ValueError(f"{key}: {_in_plain_words(complaint)}") from None


def _in_plain_words(complaint: str) -> str:
    for theirs, ours in _PLAINER_WORDS.items():
        complaint = complaint.replace(theirs, ours)
    return complaint
