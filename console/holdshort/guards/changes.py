"""One step of installing or removing a guard: shown first, so that --dry-run is the same plan unapplied."""

from collections.abc import Callable
from typing import NamedTuple


class Change(NamedTuple):
    place: str
    description: str  # empty for our own bookkeeping
    apply: Callable[[], object]
