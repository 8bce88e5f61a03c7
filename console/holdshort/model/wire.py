"""Values to JSON and back."""

import json
from typing import Any, TypeVar

import msgspec

from holdshort.secrets import redact_tree

T = TypeVar("T")


def encode(value: Any) -> str:
    """With secrets masked. The standard encoder, because it can escape file names that are not UTF-8."""
    return json.dumps(redact_tree(msgspec.to_builtins(value)))


def encode_exactly(value: Any) -> str:
    """For what will be run, where a mask would change the meaning."""
    return json.dumps(msgspec.to_builtins(value))


def decode(text: str, kind: type[T]) -> T:
    return msgspec.convert(json.loads(text), kind)
