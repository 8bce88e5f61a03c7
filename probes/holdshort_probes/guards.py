"""Our guards on jobs and profiles, as they are on disk. Each file that we install says what it is for."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from holdshort_probes.files import Unreadable, dig, read_json, read_text
from holdshort_probes.git import config_count
from holdshort_probes.push_rule import RULE_KEY

FORMAT = 2  # of the files that we install. Raise it when older ones lack a protection
PLUGIN = "holdshort"
PLUGIN_FILES = ("__init__.py", "plugin.yaml", "guard.json")
_WRAPPER_MARK = "# holdshort-guard: "
_RULE_VARIABLE = re.compile(
    r"GIT_CONFIG_(COUNT|(KEY|VALUE)_\d+)|GIT_LFS_SKIP_PUSH|HOLDSHORT_(GUARD|PLACES|PROFILE)"
)


class Wrapper(Struct, frozen=True, kw_only=True):
    """A job's pre-run script."""

    pass_name: str = field(name="pass")
    chained: str | None
    pinned_workdir: bool
    command: tuple[str, ...]
    monitor_script: str | None = None  # the job's own, which ours stands in front of
    monitor_url: str | None = None
    format: int = 1

    @property
    def mark(self) -> str:
        """The line in the script that `read_wrapper` reads."""
        return _WRAPPER_MARK + json.dumps(msgspec.to_builtins(self))

    @property
    def profile(self) -> str:
        """The one that it was written for."""
        return self.command[-4]

    @property
    def clone(self) -> str:
        return self.command[-1]


class Plugin(Struct, frozen=True):
    command: tuple[str, ...] = ()  # empty when its files have gone
    format: int = 1
    gates_only: bool = False

    @property
    def profile(self) -> str:
        """The one that it was written for."""
        return self.command[-3 if self.gates_only else -2]


def wrapper_name(job_id: str) -> str:
    return f"holdshort-{job_id}.sh"


def monitor_name(job_id: str) -> str:
    return f"holdshort-{job_id}-monitor.sh"


def plugin_folder(home: Path) -> Path:
    return home / "plugins" / PLUGIN


def read_wrapper(home: Path, job_id: str) -> Wrapper | None:
    with suppress(Unreadable, ValueError, msgspec.ValidationError):
        text = read_text(home / "scripts" / wrapper_name(job_id)) or ""
        if found := re.search(f"^{_WRAPPER_MARK}(.*)", text, re.MULTILINE):
            return msgspec.convert(json.loads(found[1]), Wrapper)
    return None


def read_plugin(home: Path) -> Plugin:
    folder = plugin_folder(home)
    with suppress(Unreadable, msgspec.ValidationError):
        if all(os.path.isfile(folder / name) for name in PLUGIN_FILES):
            return msgspec.convert(read_json(folder / "guard.json"), Plugin)
    return Plugin()


def plugin_enabled(config: Mapping[str, Any]) -> bool:
    return PLUGIN in _listed(config, "plugins", "enabled") and PLUGIN not in _listed(
        config, "plugins", "disabled"
    )


def parks_pushes(env: Mapping[str, str]) -> bool:
    return any(
        env.get(f"GIT_CONFIG_KEY_{index}") == RULE_KEY for index in range(min(len(env), config_count(env)))
    )


def rule_variables(env: Mapping[str, str]) -> list[str]:
    """Those that our push rule needs. The user's own git settings too: git fails if one that is counted is unset."""
    return [name for name in env if _RULE_VARIABLE.fullmatch(name)] if parks_pushes(env) else []


def passes_rule_through(config: Mapping[str, Any], env: Mapping[str, str]) -> bool:
    listed = _listed(config, "terminal", "env_passthrough")
    return all(name in listed for name in rule_variables(env))


def _listed(config: Mapping[str, Any], *keys: str) -> list[Any]:
    names = dig(config, *keys)
    return names if isinstance(names, list) else []
