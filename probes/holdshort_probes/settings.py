"""A profile's `config.yaml` and `.env`, read the way Hermes reads them."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from holdshort_probes.envfile import read_env
from holdshort_probes.files import Problem, Unreadable, dig, modified, read_text, scalar
from holdshort_probes.yamlfile import parse_yaml


@dataclass(frozen=True)
class Settings:
    config: Mapping[str, Any] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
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

    @cached_property
    def flat_config(self) -> dict[str, str]:
        """Every value by its dotted key."""
        return dict(_leaves("", self.config))

    def _expanded(self, *candidates: Any) -> str | None:
        value = next(filter(None, map(scalar, candidates)), None)
        return value and re.sub(r"\$\{(\w+)\}", lambda m: self.env.get(m[1], os.getenv(m[1], m[0])), value)


def read_settings(home: Path) -> Settings:
    problems = []
    loaded: dict[str, Any] = {}
    for name, read in (("config.yaml", _read_config), (".env", read_env)):
        try:
            loaded[name] = read(home / name)
        except Unreadable as error:
            loaded[name] = {}
            problems.append(error.problem)
    changed_at = {name: at for name in loaded if (at := modified(home / name))}
    return Settings(loaded["config.yaml"], loaded[".env"], tuple(problems), changed_at)


def truthy(value: Any) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def _leaves(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        yield (
            key,
            ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value),
        )
    else:
        for name, inner in value.items():
            yield from _leaves(f"{key}.{name}".lstrip("."), inner)


def _read_config(path: Path) -> dict[str, Any]:
    return _parse_config(read_text(path) or "", path)


# Keyed by content: the file is read every time, and only the parsing of an unchanged one is saved.
@lru_cache(maxsize=256)
def _parse_config(text: str, path: Path) -> dict[str, Any]:
    config = parse_yaml(text, path) or {}
    if not isinstance(config, dict):
        raise Unreadable(path, "not a YAML mapping", malformed=True)
    return config
