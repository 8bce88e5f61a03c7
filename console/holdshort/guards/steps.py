"""The steps of installing or removing a guard. They are planned first, so --dry-run is the same plan unapplied."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from holdshort.atomic import write_atomically
from holdshort_probes.files import read_bytes


class Step(NamedTuple):
    place: str
    description: str  # empty for our own bookkeeping
    apply: Callable[[], object]


def set_file(path: Path, text: str | None, description: str, mode: int = 0o600) -> Iterator[Step]:
    """Nothing, if it is that way already. None removes the file."""
    data = None if text is None else os.fsencode(text)
    if data != read_bytes(path):
        yield Step(
            str(path),
            description,
            path.unlink if data is None else partial(write_atomically, path, data, mode=mode),
        )
