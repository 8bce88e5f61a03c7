"""Where Hermes lives on this host, and what its own checkout claims."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from holdshort_probes.files import Unreadable, dig, modified, number, read_bytes, read_json, read_text


class Checkout(Struct, frozen=True):
    path: str
    cached_behind: int | None  # what `hermes --version` would repeat; -1 for "some"
    cached_at: float | None


def hermes_root(env: Mapping[str, str] = os.environ) -> Path:
    usual = Path.home() / ".hermes"
    chosen = Path(os.path.abspath(os.path.expanduser(env.get("HERMES_HOME", "").strip() or usual)))
    if chosen.is_relative_to(usual):
        return usual
    return chosen.parent.parent if chosen.parent.name == "profiles" else chosen


def profile_named_by(hermes_home: str) -> str:
    home = Path(hermes_home)
    return home.name if home.parent.name == "profiles" else "default"


def is_checkout(folder: Path) -> bool:
    """Of Hermes itself."""
    named_so = folder.name == "hermes-agent" or os.path.isdir(folder / "hermes_cli")
    return named_so and os.path.exists(folder / ".git")


def checkout_above(program: str) -> Path | None:
    """The git checkout of Hermes that a program was installed from."""
    folder = next(filter(is_checkout, Path(program).parents), None)
    return folder and Path(os.path.realpath(folder))


def read_checkout(root: Path) -> Checkout | None:
    launcher = shutil.which("hermes")
    path = checkout_above(f"{root}/hermes-agent/hermes")
    if path is None and launcher and os.path.isdir(root):
        path = checkout_above(os.path.realpath(launcher))
    if path is None:
        return None
    caches = {cache: at for cache in _update_caches(root) if (at := modified(cache))}
    with suppress(Unreadable):  # only a claim to show; the remote is asked whatever it says
        if newest := max(caches, key=caches.__getitem__, default=None):
            cache = read_json(newest)
            return Checkout(str(path), number(dig(dig(cache, "status") or cache, "behind")), caches[newest])
    return Checkout(str(path), None, None)


def hermes_version(root: Path) -> str | None:
    """From its files: `hermes --version` would fetch, and write a cache."""
    checkout, launcher = read_checkout(root), shutil.which("hermes")
    sources = [Path(checkout.path, "hermes_cli/__init__.py")] if checkout else []
    if launcher:
        environment = Path(os.path.realpath(launcher)).parent.parent
        sources += environment.glob("lib/*/site-packages/hermes_cli/__init__.py")
    for source in sources:
        with suppress(Unreadable):
            if found := re.search(r'^__version__ = "(.+)"', read_text(source) or "", re.MULTILINE):
                return found[1]
    return None


def head_then_and_now(checkout: Path, then: float) -> tuple[str, str] | None:
    """From the reflog: where HEAD stood at a past time, and where it stands."""
    with suppress(Unreadable, IndexError, ValueError):
        log = (read_bytes(checkout / ".git/logs/HEAD", tail=2**20) or b"").decode(errors="replace")
        moves = [line.partition("\t")[0].split() for line in log.splitlines()]
        now = moves[-1][1]
        return next((move[0] for move in moves if int(move[-2]) > then), now), now
    return None


def _update_caches(root: Path) -> list[Path]:
    with suppress(OSError):
        patterns = (".update_check", "profiles/*/.update_check", "source-checks/*.json")
        return [cache for pattern in patterns for cache in root.glob(pattern)]
    return []
