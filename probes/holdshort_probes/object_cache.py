"""Where a look puts the commits that a clone lacks, so that nothing is written in the clone."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from holdshort_probes.files import modified
from holdshort_probes.git import GitError
from holdshort_probes.locks import flocked
from holdshort_probes.runner import current_scope

MOST_BYTES = 500 * 10**6  # for all clones together
MOST_PACKS = 200  # for one; every fetch adds one, and each makes git slower
UNUSED_FOR = 30 * 86400


class ObjectCache:
    """One folder of objects for each clone. It leans on the clone's own, so any of it may be thrown away."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._grew = False

    def of(self, common_dir: str) -> str | None:
        """To give git as `objects`, if there is one."""
        path = self._path(common_dir)
        return str(path) if os.path.exists(path / "info/alternates") else None

    @contextmanager
    def filling(self, common_dir: str, patience: float) -> Iterator[Path]:
        """For one fetch. What a fetch that fails has written is removed, with what it may have built on."""
        path, self._grew = self._path(common_dir), True
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path.mkdir(exist_ok=True)
        with _our_turn(path, patience):
            if len(list(path.glob("pack/*.pack"))) >= MOST_PACKS:
                _empty(path)
            (path / "info").mkdir(exist_ok=True)
            if not self.of(common_dir):
                (path / "info/alternates").write_bytes(os.fsencode(f"{common_dir}/objects\n"))
            os.utime(path)
            try:
                yield path
            except BaseException:
                _empty(path)
                raise

    def trim(self) -> None:
        """Keep the most recently filled that fit."""
        if not self._grew:
            return
        self._grew, kept = False, 0
        with suppress(OSError):
            for path in sorted(self._folder.iterdir(), key=lambda each: -(modified(each) or 0)):
                with suppress(OSError), flocked(path) as lock:
                    size = sum(file.stat().st_size for file in path.rglob("*"))
                    unused = time.time() - path.stat().st_mtime > UNUSED_FOR
                    if lock is not None and (unused or kept + size > MOST_BYTES):
                        shutil.rmtree(path)
                    else:
                        kept += size

    def _path(self, common_dir: str) -> Path:
        return self._folder / hashlib.sha256(os.fsencode(common_dir)).hexdigest()[:16]


def _empty(path: Path) -> None:
    for part in filter(Path.is_dir, path.iterdir()):
        shutil.rmtree(part, ignore_errors=True)


@contextmanager
def _our_turn(path: Path, patience: float) -> Iterator[None]:
    give_up = time.monotonic() + patience
    while time.monotonic() < give_up and not current_scope().cancelled:
        with flocked(path) as lock:
            if lock is not None:
                yield
                return
        time.sleep(0.01)
    raise GitError("another Holdshort fetch for this clone did not finish")
