"""Guarding a Hermes profile: the push rule in its `.env`, and our plugin in its tool loop."""

import json
import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from holdshort.config.places import Places
from holdshort.errors import Refused
from holdshort.guards import profile_files
from holdshort.guards.launcher import plan_launcher
from holdshort.guards.push_rule import entry_command, push_rule_variables
from holdshort.guards.steps import Step, set_file
from holdshort.variables import STATED_PROFILE
from holdshort_probes.envfile import parse_env
from holdshort_probes.files import read_bytes, read_json
from holdshort_probes.git import config_count, config_in_effect
from holdshort_probes.guards import PLUGIN, plugin_folder

_MANIFEST = f"""\
name: {PLUGIN}
version: "1"
description: Hands each tool call to Holdshort's policy. Remove it with `holdshort guard profile NAME --remove`.
provides_hooks: [pre_tool_call, transform_tool_result]
"""


def plan_install(name: str, home: Path, places: Places) -> Iterator[Step]:
    folder, env_file, config_file = plugin_folder(home), home / ".env", home / "config.yaml"
    env = profile_files.without_block(_text(env_file))
    if "\0" in env:
        raise Refused(f"{env_file} is not UTF-8; run any hermes command in this profile, which converts it")
    variables = push_rule_variables(places, config_count(parse_env(os.fsencode(env))), config_in_effect("/"))
    config, edit = profile_files.with_plugin(_text(config_file), config_file)
    created = [path.name for path in (env_file, config_file, folder.parent) if not path.exists()]
    record: dict[str, Any] = {"edit": edit, "created": created} | _record(home)
    record["command"] = [*entry_command(places, "tool"), name, str(home)]
    if edit.inserted:
        record["edit"] = edit
    plugin = Path(__file__).with_name("hermes_plugin.py").read_text()

    yield from plan_launcher(places)
    yield from set_file(folder / "guard.json", f"{json.dumps(record, indent=2)}\n", "")
    yield from set_file(folder / "plugin.yaml", _MANIFEST, "")
    yield from set_file(folder / "__init__.py", plugin, "install the plugin")
    yield from set_file(config_file, config, f"add {PLUGIN} to plugins.enabled")
    guarded_env = profile_files.with_block(env, variables | {STATED_PROFILE: name})
    yield from set_file(env_file, guarded_env, "add the push rule, as GIT_CONFIG_* variables")


def plan_removal(home: Path) -> Iterator[Step]:
    folder, record = plugin_folder(home), _record(home)
    created, edit = record.get("created", ()), profile_files.Edit(*record.get("edit", ("", "")))
    restored = {
        ".env": (profile_files.without_block(_text(home / ".env")), "remove the push rule"),
        "config.yaml": (
            profile_files.without_plugin(_text(home / "config.yaml"), home / "config.yaml", edit),
            f"remove {PLUGIN} from plugins.enabled",
        ),
    }
    for name, (text, description) in restored.items():
        if (home / name).exists():
            yield from set_file(home / name, None if name in created and not text else text, description)
    if folder.exists():
        alone = "plugins" in created and os.listdir(folder.parent) == [PLUGIN]
        yield Step(
            str(folder), "remove the plugin", partial(shutil.rmtree, folder.parent if alone else folder)
        )


def _text(path: Path) -> str:
    return os.fsdecode(read_bytes(path) or b"")


def _record(home: Path) -> dict[str, Any]:
    record: dict[str, Any] = read_json(plugin_folder(home) / "guard.json", missing={})
    return record
