"""Which code a Hermes install has, from its files: `hermes --version` would fetch, and write a cache."""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from holdshort_probes.files import Unreadable, dig, read_json, read_text, scalar
from holdshort_probes.git import git
from holdshort_probes.hermes import read_checkout


def hermes_version(root: Path, programs: Iterable[str] = ()) -> str | None:
    """`programs`: what its gateways run, should the `hermes` on PATH lead nowhere."""
    if (checkout := read_checkout(root)) and (version := _checkout_version(Path(checkout.path))):
        return version
    launchers = filter(None, (shutil.which("hermes"), *filter(os.path.isabs, programs)))
    return next(filter(None, map(_package_version, launchers)), None)


def head_then_and_now(checkout: Path, then: float) -> tuple[str | None, str | None]:
    """Where HEAD stood at a past time, if the reflog tells, and where it stands."""
    now = _ask_git(checkout, "rev-parse", "--verify", "HEAD")
    past = git(str(checkout), "--git-dir=.git", "rev-parse", "--verify", f"HEAD@{{{int(then)} +0000}}")
    # Git warns when the log does not go back that far, and answers with the oldest that it knows.
    only_a_guess = past.err and past.out.strip() == now
    return past.out.strip() if past.ok and not only_a_guess else None, now


def _checkout_version(checkout: Path) -> str | None:
    """Up to 0.19 it is in the source. Later it is in a stamp that each update writes, or only in the tags."""
    with suppress(Unreadable):
        source = read_text(checkout / "hermes_cli/__init__.py") or ""
        if literal := re.search(r'^__version__ = "(.+)"', source, re.MULTILINE):
            return literal[1]
        stamp = read_json(checkout / "install-stamp.json")
        version = scalar(dig(stamp, "displayVersion"))
        if version and dig(stamp, "commit") == _ask_git(checkout, "rev-parse", "HEAD"):
            return version
    releases = ("--match=v[0-9]*.*.*", "--exclude=v[0-9][0-9][0-9][0-9].*", "--exclude=*[+-]*")
    described = _ask_git(checkout, "describe", "--tags", "--always", *releases)
    return described and (described[1:] if described.startswith("v") else f"git.{described}")


def _package_version(program: str) -> str | None:
    """`program` is a script in an environment's `bin`, or a module among its packages."""
    above = Path(os.path.realpath(program)).parent.parent
    for pattern in ("lib/*/site-packages/hermes_agent*.dist-info", "hermes_agent*.dist-info"):
        if record := next(above.glob(pattern), None):
            return record.stem.partition("-")[2]
    return None


def _ask_git(checkout: Path, *args: str) -> str | None:
    """With its folder named, git also reads a checkout that root installed."""
    result = git(str(checkout), "--git-dir=.git", *args)
    return result.out.strip() if result.ok else None
