"""Our guards on jobs and profiles, as they are on disk. Each file that we install says what it is for."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from holdshort_probes.files import Unreadable, dig, read_json, read_text
from holdshort_probes.git import config_count
from holdshort_probes.push_rule import RULE_KEY

PLUGIN = "holdshort"
PLUGIN_FILES = ("__init__.py", "plugin.yaml", "guard.json")
_WRAPPER_MARK = "# holdshort-guard: "


class Wrapper(Struct, frozen=True):
    """A job's pre-run script."""

    pass_name: str
    chained: str | None
    pinned_workdir: bool
    command: tuple[str, ...]

    @property
    def mark(self) -> str:
        """The line in the script that `read_wrapper` reads."""
        about = {"pass": self.pass_name, "chained": self.chained, "pinned_workdir": self.pinned_workdir}
        return _WRAPPER_MARK + json.dumps({**about, "command": self.command})


class Plugin(Struct, frozen=True):
    command: tuple[str, ...]  # empty when its files have gone
    enabled: bool
    parks_pushes: bool


def wrapper_name(job_id: str) -> str:
    return f"holdshort-{job_id}.sh"


def plugin_folder(home: Path) -> Path:
    return home / "plugins" / PLUGIN


def read_wrapper(home: Path, job_id: str) -> Wrapper | None:
    with suppress(Unreadable, ValueError, KeyError):
        text = read_text(home / "scripts" / wrapper_name(job_id)) or ""
        if found := re.search(f"^{_WRAPPER_MARK}(.*)", text, re.MULTILINE):
            about = json.loads(found[1])
            return Wrapper(about["pass"], about["chained"], about["pinned_workdir"], tuple(about["command"]))
    return None


def read_plugin(home: Path, config: Mapping[str, Any], env: Mapping[str, str]) -> Plugin:
    def listed(key: str) -> bool:
        names = dig(config, "plugins", key)
        return isinstance(names, list) and PLUGIN in names

    folder, command = plugin_folder(home), None
    with suppress(Unreadable):
        if all(os.path.isfile(folder / name) for name in PLUGIN_FILES):
            command = dig(read_json(folder / "guard.json"), "command")
    keys = {env.get(f"GIT_CONFIG_KEY_{index}") for index in range(min(len(env), config_count(env)))}
    return Plugin(tuple(command or ()), listed("enabled") and not listed("disabled"), RULE_KEY in keys)
