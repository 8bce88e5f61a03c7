"""Guarding a Hermes profile: the push rule in its `.env`, and our plugin in its tool loop."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from holdshort.config.places import Places
from holdshort.errors import Refused
from holdshort.guards.launcher import plan_launcher
from holdshort.guards.profile_files import ConfigList, Edit, with_block, without_block
from holdshort.guards.push_rule import entry_command, push_rule_variables
from holdshort.guards.steps import Step, set_file
from holdshort.guards.tool_hook import GATES_ONLY
from holdshort.variables import STATED_PROFILE
from holdshort_probes.envfile import parse_env
from holdshort_probes.files import Unreadable, read_bytes, read_json
from holdshort_probes.git import config_count, config_in_effect
from holdshort_probes.guards import FORMAT, PLUGIN, plugin_folder, rule_variables
from holdshort_probes.settings import read_settings

_MANIFEST = f"""\
name: {PLUGIN}
version: "1"
description: Hands each tool call to Holdshort's policy. `holdshort guard` lists what it is here for.
provides_hooks: [pre_tool_call, transform_tool_result]
"""
# Once config.yaml has a terminal section, Hermes's defaults for it beat these variables of the `.env`.
_TERMINAL_KEYS = ("timeout", "lifetime_seconds", "home_mode", "persistent_shell")


class _Record(msgspec.Struct):
    """guard.json: what the plugin calls, and what removal must undo."""

    command: list[str] = []
    format: int = FORMAT
    gates_only: bool = False
    created: list[str] = []
    edit: Edit = Edit()  # of plugins.enabled
    passed: list[str] | None = None  # what we added to terminal.env_passthrough
    passed_edit: Edit = Edit()


def variables_for(name: str, home: Path, places: Places) -> dict[str, str]:
    """Those of our block in its `.env`, which follow any git settings that the user has there."""
    users_own = parse_env(os.fsencode(without_block(_text(home / ".env"))))
    return push_rule_variables(places, config_count(users_own), config_in_effect("/")) | {
        STATED_PROFILE: name
    }


def plan_install(name: str, home: Path, places: Places, *, gates_only: bool = False) -> Iterator[Step]:
    """With `gates_only` there is no push rule, and the plugin only upholds the gates of the profile's jobs."""
    folder, env_file, config_file = plugin_folder(home), home / ".env", home / "config.yaml"
    env = without_block(_text(env_file))
    if "\0" in env:
        raise Refused(f"{env_file} is not UTF-8; run any hermes command in this profile, which converts it")
    record = _record(home)
    if not record.command:
        record.created = [path.name for path in (env_file, config_file, folder.parent) if not path.exists()]
    record.command = [*entry_command(places, "tool"), name, str(home), *([GATES_ONLY] if gates_only else [])]
    record.format, record.gates_only = FORMAT, gates_only

    enabled, config = ConfigList(config_file, "plugins", "enabled"), _text(config_file)
    if PLUGIN not in enabled.items(config):
        config, record.edit = enabled.add(config, [PLUGIN], {})
    purpose = f"add {PLUGIN} to plugins.enabled"
    wanted = []
    if not gates_only:
        env = with_block(env, variables_for(name, home, places))
        if read_settings(home).terminal_backend == "local":  # elsewhere, the rule's helper does not exist
            wanted = rule_variables(parse_env(os.fsencode(env)))
            purpose += ", and the push rule to terminal.env_passthrough"
    config = _passing_through(home, config, wanted, record)

    document: dict[str, Any] = msgspec.to_builtins(record)
    yield from plan_launcher(places)
    yield from set_file(folder / "guard.json", f"{json.dumps(document, indent=2)}\n", "")
    yield from set_file(folder / "plugin.yaml", _MANIFEST, "")
    plugin = Path(__file__).with_name("hermes_plugin.py").read_text()
    yield from set_file(folder / "__init__.py", plugin, "install the plugin")
    yield from set_file(config_file, config, purpose)
    if gates_only:
        yield from _restore(env_file, env, record, "remove the push rule")
    else:
        yield from set_file(env_file, env, "add the push rule, as GIT_CONFIG_* variables")


def plan_removal(home: Path) -> Iterator[Step]:
    folder, config_file, record = plugin_folder(home), home / "config.yaml", _record(home)
    config = _passing_through(home, _text(config_file), [], record)
    config = ConfigList(config_file, "plugins", "enabled").remove(config, [PLUGIN], record.edit, {})
    yield from _restore(home / ".env", without_block(_text(home / ".env")), record, "remove the push rule")
    yield from _restore(config_file, config, record, "remove our entries")
    if folder.exists():
        alone = "plugins" in record.created and os.listdir(folder.parent) == [PLUGIN]
        yield Step(
            str(folder), "remove the plugin", partial(shutil.rmtree, folder.parent if alone else folder)
        )


def _passing_through(home: Path, config: str, wanted: list[str], record: _Record) -> str:
    """Hermes keeps a `.env` from `execute_code` and from a served profile's shell, but for the names listed."""
    passthrough = ConfigList(home / "config.yaml", "terminal", "env_passthrough")
    env = parse_env(read_bytes(home / ".env") or b"")
    if record.passed is None:  # a profile that Hermes cloned has our lines, without our record
        record.passed = rule_variables(env)
    listed = passthrough.items(config)
    if set(record.passed) <= set(wanted) and all(name in listed for name in wanted):
        return config
    config = passthrough.remove(config, record.passed, record.passed_edit, _terminal_settings(env))
    listed = passthrough.items(config)
    record.passed = [name for name in wanted if name not in listed]
    config, record.passed_edit = passthrough.add(config, record.passed, _terminal_settings(env))
    return config


def _terminal_settings(env: Mapping[str, str]) -> dict[str, object]:
    values = {key: env.get(f"TERMINAL_{key.upper()}") for key in _TERMINAL_KEYS}
    return {key: int(value) if value.isdigit() else value for key, value in values.items() if value}


def _restore(path: Path, text: str, record: _Record, description: str) -> Iterator[Step]:
    if path.exists():
        yield from set_file(path, None if path.name in record.created and not text else text, description)


def _text(path: Path) -> str:
    return os.fsdecode(read_bytes(path) or b"")


def _record(home: Path) -> _Record:
    with suppress(Unreadable, msgspec.ValidationError):  # one that is damaged is written anew
        return msgspec.convert(read_json(plugin_folder(home) / "guard.json", missing={}), _Record)
    return _Record()
