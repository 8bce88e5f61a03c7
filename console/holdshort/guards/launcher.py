"""A `holdshort` that agents can call by its whole path, whatever their PATH and HOME are."""

import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from holdshort.config.places import Places
from holdshort.guards.steps import Step, set_file
from holdshort.variables import STATED_PLACES


def launcher_path(places: Places) -> Path:
    return places.state / "bin/holdshort"


def plan_launcher(places: Places) -> Iterator[Step]:
    stated = f"{STATED_PLACES}={shlex.quote(json.dumps(places.paths))}"
    command = f'{stated} exec {shlex.quote(sys.executable)} -EPm holdshort "$@"'
    return set_file(launcher_path(places), f"#!/bin/sh\n{command}\n", "", 0o700)
