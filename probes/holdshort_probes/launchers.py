"""The `hermes` command as it is installed now, judged without running it."""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from holdshort_probes.files import Unreadable, read_bytes

_HOST_GATEWAY_MODULE = "hermes_cli/gateway_profile_lifecycle.py"


def find_hermes(root: Path) -> str | None:
    usual = (Path.home() / ".local/bin", root / "hermes-agent/venv/bin")
    return shutil.which("hermes") or shutil.which("hermes", path=os.pathsep.join(map(str, usual)))


def why_it_cannot_run(program: str) -> str | None:
    """An upgrade of Python leaves scripts whose interpreter is gone."""
    if not os.access(program, os.X_OK):
        return f"{program} is missing or not executable"
    with suppress(Unreadable):
        shebang = re.match(rb"#! *(/\S+)", read_bytes(Path(program)) or b"")
        if shebang and not os.access(shebang[1], os.X_OK):
            return f"{program} needs {os.fsdecode(shebang[1])}, which is missing"
    return None


def has_one_gateway_for_all(programs: Iterable[str]) -> bool:
    """Whether these come from a release in which default's gateway serves, and parks, the named profiles."""
    # As given too, since a virtual environment's python is a link that leads out of it.
    paths = (
        Path(path) for each in programs if os.path.isabs(each) for path in (each, os.path.realpath(each))
    )
    folders = {folder for path in paths for folder in path.parents[:3]}
    checkouts = (folder / _HOST_GATEWAY_MODULE for folder in folders)
    installs = (file for each in folders for file in each.glob(f"lib/*/site-packages/{_HOST_GATEWAY_MODULE}"))
    return any(map(os.path.exists, checkouts)) or any(installs)
