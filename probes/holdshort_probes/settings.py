"""A profile's `config.yaml` and `.env`, read the way Hermes reads them."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from holdshort_probes.confidential import Confidential
from holdshort_probes.envfile import read_env
from holdshort_probes.files import Problem, Unreadable, dig, modified, read_text, scalar
from holdshort_probes.yamlfile import parse_yaml


class Settings(Confidential, frozen=True):
    config: Mapping[str, Any]
    flat_config: Mapping[str, str]  # every value by its dotted key
    env: Mapping[str, str]
    problems: tuple[Problem, ...]
    changed_at: Mapping[str, float]  # by file name

    @property
    def model(self) -> str | None:
        model = self.config.get("model")
        spellings = (model, dig(model, "default"), dig(model, "model"), dig(model, "name"))
        return self._expanded(*spellings, dig(model, "default", "model"))

    @property
    def provider(self) -> str | None:
        return self._expanded(dig(self.config, "model", "provider"), self.config.get("provider"))

    @property
    def zone(self) -> str | None:
        return self._expanded(self.env.get("HERMES_TIMEZONE"), self.config.get("timezone"))

    @property
    def terminal_backend(self) -> str:
        """Where its agents' commands run. Only `local` hands them the `.env`."""
        spellings = (dig(self.config, "terminal", key) for key in ("backend", "env_type"))
        return self._expanded(*spellings, self.env.get("TERMINAL_ENV")) or "local"

    def _expanded(self, *candidates: Any) -> str | None:
        value = next(filter(None, map(scalar, candidates)), None)
        return value and re.sub(r"\$\{(\w+)\}", lambda m: self.env.get(m[1], os.getenv(m[1], m[0])), value)


def read_settings(home: Path) -> Settings:
    config: dict[str, Any] = {}
    flat: dict[str, str] = {}
    env, problems = {}, []
    try:
        config, flat = _parse_config(read_text(home / "config.yaml") or "", home / "config.yaml")
    except Unreadable as error:
        problems.append(error.problem)
    try:
        env = read_env(home / ".env")
    except Unreadable as error:
        problems.append(error.problem)
    changed_at = {name: at for name in ("config.yaml", ".env") if (at := modified(home / name))}
    return Settings(config, flat, env, tuple(problems), changed_at)


def truthy(value: Any) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def _flatten(tree: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if isinstance(value, list) and not any(isinstance(each, dict | list) for each in value):
            yield f"{prefix}{name}", ", ".join(map(str, value))
        elif isinstance(value, dict | list):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", "" if value is None else str(value)


# Keyed by content: the file is read every time, and only the parsing of an unchanged one is saved.
@lru_cache(maxsize=256)
def _parse_config(text: str, path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    config = parse_yaml(text, path) or {}
    if not isinstance(config, dict):
        raise Unreadable(path, "not a YAML mapping", malformed=True)
    return config, dict(_flatten(config))
