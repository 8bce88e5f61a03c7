"""What any Holdshort last heard from each remote branch, so that a running console learns of it at once."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from holdshort_probes.clones import Upstream
from holdshort_probes.files import Unreadable, read_text


class Heard:
    """Only a prompt to ask again: losing it costs nothing, and no verdict rests on it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def name_of(self, upstream: Upstream) -> str:
        return hashlib.sha256(os.fsencode(f"{upstream.access[0]} {upstream.ref}")).hexdigest()[:16]

    def last(self, upstream: Upstream) -> str | None:
        with suppress(Unreadable):
            return read_text(self.folder / self.name_of(upstream))
        return None

    def note(self, upstream: Upstream, outcome: str) -> None:
        if self.last(upstream) != outcome:
            with suppress(OSError):
                self.folder.mkdir(mode=0o700, exist_ok=True)
                (self.folder / self.name_of(upstream)).write_text(outcome)
