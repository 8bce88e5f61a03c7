"""Values to JSON and back."""

import json
from typing import Any, TypeVar

import msgspec

from holdshort.secrets import redact, redact_tree

T = TypeVar("T")

# Fields that something is looked up or compared by. With a mask in it, one would name nothing, or two things.
_IDENTIFIERS = frozenset(
    "id row subject scope code panel host candidates clone cwd workdir profile gateway served_by job pass "
    "branch ref head remote_head digest".split()
)


def encode(value: Any) -> str:
    """With secrets masked, except in the fields that identify something. A bare key needs `encode_exactly`."""
    return encode_exactly(_masked(value))


def encode_exactly(value: Any) -> str:
    """For keys, and what will be run. The standard encoder, because it can escape file names that are not UTF-8."""
    return json.dumps(msgspec.to_builtins(value))


def decode(text: str, kind: type[T]) -> T:
    return msgspec.convert(json.loads(text), kind)


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, msgspec.Struct):
        # A struct's name is its key; in a plain object it is a job's name, which is free text.
        fields = (field for field in value.__struct_fields__ if field != "name")
        masked = {field: _masked_field(field, getattr(value, field)) for field in fields}
        return msgspec.structs.replace(value, **masked)
    if isinstance(value, dict):
        return {_masked(key): _masked_field(key, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item) for item in value]
    return redact_tree(msgspec.to_builtins(value))


def _masked_field(field: str, value: Any) -> Any:
    if field == "params":  # the user names these, so one called `id` may hold anything
        return redact_tree(value)
    if field in _IDENTIFIERS and isinstance(value, str | tuple):
        return value
    return _masked(value)
