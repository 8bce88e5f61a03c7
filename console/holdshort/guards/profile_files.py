"""Adding our lines to a profile's `.env` and `config.yaml`, and taking them out, leaving every other byte."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from holdshort.errors import Refused
from holdshort_probes.files import Unreadable, dig
from holdshort_probes.guards import PLUGIN
from holdshort_probes.yamlfile import parse_yaml

_BLOCK = re.compile(
    r"(?P<newline>\n)?^# >>> holdshort guard(?P<glued> \+)?\r?\n.*?^# <<< holdshort guard\r?\n?",
    re.DOTALL | re.MULTILINE,
)
_OUR_ITEM = re.compile(
    rf"^ *- *['\"]?{PLUGIN}['\"]? *\r?\n|\b{PLUGIN} *, *|, *{PLUGIN}(?= *\])|(?<=\[){PLUGIN}(?=\])",
    re.MULTILINE,
)


class Edit(NamedTuple):
    removed: str
    inserted: str


def without_block(text: str) -> str:
    return _BLOCK.sub(
        lambda block: "" if block["glued"] and block.end() == len(text) else block["newline"] or "", text
    )


def with_block(text: str, variables: Mapping[str, str]) -> str:
    """At the end, because the last assignment wins. A `+` says that we had to end the user's last line."""
    glued = bool(text) and not text.endswith("\n")
    escaped = {name: value.replace("\\", "\\\\").replace("'", "\\'") for name, value in variables.items()}
    opening = "\n# >>> holdshort guard +\n" if glued else "# >>> holdshort guard\n"
    lines = "".join(f"{name}='{value}'\n" for name, value in escaped.items())
    return f"{text}{opening}{lines}# <<< holdshort guard\n"


def with_plugin(text: str, path: Path) -> tuple[str, Edit]:
    config = parse_yaml(text, path) or {}
    if PLUGIN in _enabled(config):
        return text, Edit("", "")
    mark = len(text) - len(text.removeprefix("\ufeff"))
    start, end, inserted = _insertion(text[mark:])
    inserted = inserted.replace("\n", "\r\n") if "\r\n" in text else inserted
    edited = text[: mark + start] + inserted + text[mark + end :]
    _verify(config, parse_yaml(edited, path), path, "add", wanted=True)
    return edited, Edit(text[mark + start : mark + end], inserted)


def without_plugin(text: str, path: Path, edit: Edit) -> str:
    config = parse_yaml(text, path) or {}
    if PLUGIN not in _enabled(config):
        return text
    undone = text.replace(edit.inserted, edit.removed, 1)
    with suppress(Refused, Unreadable):
        _verify(config, parse_yaml(undone, path) or {}, path, "remove", wanted=False)
        return undone
    edited = _OUR_ITEM.sub("", text)  # the list has been edited since, or Hermes has rewritten the file
    _verify(config, parse_yaml(edited, path), path, "remove", wanted=False)
    return edited


def _insertion(text: str) -> tuple[int, int, str]:
    """The span to replace, and with what: at the deepest of `plugins.enabled` that exists."""
    node, missing = yaml.compose(text, yaml.SafeLoader), ["plugins", "enabled"]
    while missing and isinstance(node, yaml.MappingNode):
        if not (values := [value for key, value in node.value if key.value == missing[0]]):
            break
        node, missing = values[-1], missing[1:]
    flow = f"[{PLUGIN}]"
    for key in reversed(missing):
        flow = f"{{{key}: {flow}}}"
    if len(missing) == 2 and not getattr(node, "flow_style", False):
        line_break = "" if text[-1:] in ("", "\n") else "\n"
        return len(text), len(text), f"{line_break}plugins:\n  enabled:\n    - {PLUGIN}\n"
    assert node  # only an empty document has none
    start, indent = node.start_mark.index, " " * node.start_mark.column
    if isinstance(node, yaml.ScalarNode):
        return start, node.end_mark.index, flow if text[start - 1] == " " else f" {flow}"
    if getattr(node, "flow_style", False):
        return start + 1, start + 1, f"{flow[1:-1]}, " if node.value else flow[1:-1]
    return start, start, f"{flow[1:-1] if missing else f'- {PLUGIN}'}\n{indent}"


def _enabled(config: Any) -> list[Any]:
    enabled = dig(config, "plugins", "enabled")
    return enabled if isinstance(enabled, list) else []


def _verify(before: Any, after: Any, path: Path, verb: str, *, wanted: bool) -> None:
    def rest(config: Any) -> object:
        plugins = dig(config, "plugins") if isinstance(dig(config, "plugins"), dict) else {}
        return {
            **config,
            "plugins": {**plugins, "enabled": [each for each in _enabled(config) if each != PLUGIN]},
        }

    only_that = isinstance(before, dict) and isinstance(after, dict) and rest(before) == rest(after)
    if not only_that or (PLUGIN in _enabled(after)) != wanted:
        raise Refused(
            f"{path} cannot be edited safely; {verb} {PLUGIN} under plugins.enabled by hand, and run this again"
        )
