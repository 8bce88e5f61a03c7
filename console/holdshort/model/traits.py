"""What `compare` sets side by side."""

from msgspec import Struct


class Traits(Struct, frozen=True):
    host: dict[str, str]
    profiles: dict[str, dict[str, str]]  # by name
