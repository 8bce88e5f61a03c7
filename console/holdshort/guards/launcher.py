"""A `holdshort` that agents can call by its whole path, whatever their PATH and HOME are."""

import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from holdshort.config.load import PLACES_VARIABLE, Places
from holdshort.guards.changes import Change, set_file


def launcher_path(places: Places) -> Path:
    return places.state / "bin/holdshort"


def plan_launcher(places: Places) -> Iterator[Change]:
    stated = f"{PLACES_VARIABLE}={shlex.quote(json.dumps(places.paths))}"
    command = f'{stated} exec {shlex.quote(sys.executable)} -EPm holdshort "$@"'
    return set_file(launcher_path(places), f"#!/bin/sh\n{command}\n", "", 0o700)
