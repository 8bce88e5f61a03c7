"""Where Hermes lives on this host, and what its own checkout claims."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from holdshort_probes.files import Unreadable, dig, modified, number, read_json, scalar


class Checkout(Struct, frozen=True):
    path: str
    cached_behind: int | None = None  # what `hermes --version` would repeat; -1 for "some"
    cached_at: float | None = None
    stable: bool = False  # its last check was against releases, not against a branch
    past_release: tuple[str | None, str] | None = None  # a commit, and a release that Hermes found it to hold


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
            return _as_cached(str(path), read_json(newest), caches[newest])
    return Checkout(str(path))


def _as_cached(path: str, cache: Any, at: float) -> Checkout:
    status = dig(cache, "status") or cache
    checked = (scalar(dig(cache, "identity", "head")), f"v{dig(status, 'sourceVersion')}")
    return Checkout(
        path,
        cached_behind=number(dig(status, "behind")),
        cached_at=at,
        stable=dig(cache, "identity", "channel") == "stable",
        past_release=checked if dig(status, "aheadOfRelease") else None,
    )


def _update_caches(root: Path) -> list[Path]:
    with suppress(OSError):
        patterns = (
            ".update_check",
            "profiles/*/.update_check",
            "source-checks/*.json",
            "profiles/*/source-checks/*.json",
        )
        return [cache for pattern in patterns for cache in root.glob(pattern)]
    return []
