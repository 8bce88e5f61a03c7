"""Where the config and our state live."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from holdshort.variables import STATED_PLACES


class Places(Struct, frozen=True):
    """Installed guards carry these, because an agent's HOME is often not the operator's."""

    config: Path
    state: Path
    home: Path
    config_required: bool = False  # it was named, so its absence is a mistake

    @property
    def paths(self) -> list[str]:
        return [str(self.config), str(self.state), str(self.home)]


def places_from(paths: Sequence[str]) -> Places:
    config, state, home = map(Path, paths)
    return Places(config, state, home)


def find_places(config: str | None = None) -> Places:
    home = Path.home()
    named = config or os.getenv("HOLDSHORT_CONFIG")
    if stated := os.getenv(STATED_PLACES):
        with suppress(ValueError, TypeError):
            places = places_from(json.loads(stated))
            return Places(Path(named).absolute(), places.state, places.home, True) if named else places
    usual_config = Path(os.getenv("XDG_CONFIG_HOME") or home / ".config", "holdshort/config.toml")
    usual_state = Path(os.getenv("XDG_STATE_HOME") or home / ".local/state", "holdshort")
    return Places(
        Path(named or usual_config).expanduser().absolute(),
        Path(os.getenv("HOLDSHORT_STATE") or usual_state).expanduser().absolute(),
        home,
        config_required=bool(named),
    )
