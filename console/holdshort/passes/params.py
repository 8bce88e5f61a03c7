"""The values that a caller gives to a pass."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from holdshort.config.schema import LISTS_OF_TEMPLATES, Pass
from holdshort.errors import BadUsage


def check_params(name: str | None, spec: Pass, given: Mapping[str, str]) -> None:
    for key, value in given.items():
        if key not in spec.params:
            raise BadUsage(f"pass {name or 'without a name'} has no param {key}")
        if not value.strip():
            raise BadUsage(f"param {key} is empty")
        if not re.fullmatch(spec.params[key], value) or "\0" in value:
            raise BadUsage(f'param {key}: "{value}" does not match {spec.params[key]}')
        if ".." in value.split("/") or value.startswith("/"):
            raise BadUsage(f'param {key}: "{value}" would lead out of the clone')
        leads_a_word = any(word.startswith(f"{{{key}}}") for argv in spec.commands.values() for word in argv)
        if leads_a_word and value.startswith("-"):
            raise BadUsage(f'param {key}: a command would take "{value}" for an option')
    if missing := [key for key in spec.params if key not in given]:
        raise BadUsage(f"pass {name} needs " + " ".join(f"--set {key}=..." for key in missing))


def without_params(spec: Pass) -> tuple[Pass, tuple[str, ...]]:
    """The pass less the facts that need a param, and what those are."""

    def needs_one(value: object) -> bool:
        return any(f"{{{name}}}" in str(value) for name in spec.params)

    kept: dict[str, Any] = {
        key: tuple(each for each in getattr(spec, key) if not needs_one(each)) for key in LISTS_OF_TEMPLATES
    }
    kept["commands"] = {name: argv for name, argv in spec.commands.items() if not needs_one(argv)}
    if needs_one((spec.no_post, spec.posts or spec.census)):
        kept |= {"no_post": {}, "posts": None}
    if needs_one(spec.census):
        kept |= {"census": None, "census_total": None}
    left_out = tuple(key for key, value in kept.items() if value != getattr(spec, key))
    return msgspec.structs.replace(spec, params={}, **kept), left_out or tuple(spec.params)
