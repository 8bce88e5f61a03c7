"""Adding our lines to a profile's `.env` and `config.yaml`, and taking them out, leaving every other byte."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from holdshort.errors import Refused
from holdshort_probes.files import Unreadable, dig
from holdshort_probes.yamlfile import parse_yaml

_BLOCK = re.compile(
    r"(?P<newline>\n)?^# >>> holdshort guard(?P<glued> \+)?\r?\n.*?^# <<< holdshort guard\r?\n?",
    re.DOTALL | re.MULTILINE,
)


class Edit(NamedTuple):
    removed: str = ""
    inserted: str = ""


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


class ConfigList(NamedTuple):
    """One list in a config.yaml, such as `plugins.enabled`."""

    path: Path
    section: str
    key: str

    def items(self, text: str) -> list[Any]:
        listed = dig(parse_yaml(text, self.path), self.section, self.key)
        return listed if isinstance(listed, list) else []

    def add(self, text: str, items: Sequence[str], beside: Mapping[str, object]) -> tuple[str, Edit]:
        """`beside` holds other keys for the section, should it have to be made."""
        if not items:
            return text, Edit()
        mark = len(text) - len(text.removeprefix("\ufeff"))
        start, end, inserted = self._insertion(text[mark:], items, beside)
        inserted = inserted.replace("\n", "\r\n") if "\r\n" in text else inserted
        edited = text[: mark + start] + inserted + text[mark + end :]
        if not self._differ_only_by(text, edited, items, beside):
            raise self._by_hand(f"add {', '.join(items)} to")
        return edited, Edit(text[mark + start : mark + end], inserted)

    def remove(self, text: str, items: Sequence[str], edit: Edit, beside: Mapping[str, object]) -> str:
        listed = self.items(text)
        if not (items := [item for item in items if item in listed]):
            return text
        undone = text.replace(edit.inserted, edit.removed, 1)
        with suppress(Unreadable):
            if self._differ_only_by(undone, text, items, beside):
                return undone
        edited = text  # the list has been edited since, or Hermes has rewritten the file
        for item in items:
            word = rf"""['"]?\b{re.escape(item)}\b['"]?"""
            edited = re.sub(
                rf"(?m)^ *- *{word} *\r?\n|{word} *,\s*|,\s*{word}(?=\s*\])|(?<=\[){word}(?=\])", "", edited
            )
        if not self._differ_only_by(edited, text, items, {}):
            raise self._by_hand(f"remove {', '.join(items)} from")
        return edited

    def _insertion(
        self, text: str, items: Sequence[str], beside: Mapping[str, object]
    ) -> tuple[int, int, str]:
        """The span to replace, and with what: at the deepest of our keys that exists."""
        node, missing = yaml.compose(text, yaml.SafeLoader), [self.section, self.key]
        while missing and isinstance(node, yaml.MappingNode):
            if not (values := [value for key, value in node.value if key.value == missing[0]]):
                break
            node, missing = values[-1], missing[1:]
        section = {**beside, self.key: list(items)}
        addition = [list(items), {self.key: list(items)}, {self.section: section}][len(missing)]
        if len(missing) == 2 and not getattr(node, "flow_style", False):
            line_break = "" if text[-1:] in ("", "\n") else "\n"
            return len(text), len(text), line_break + yaml.safe_dump(addition)
        assert node  # only an empty document has none
        flow = yaml.safe_dump(addition, default_flow_style=True, width=2**30).strip()
        start, indent = node.start_mark.index, " " * node.start_mark.column
        if isinstance(node, yaml.ScalarNode):
            return start, node.end_mark.index, flow if text[start - 1] == " " else f" {flow}"
        if getattr(node, "flow_style", False):
            return start + 1, start + 1, f"{flow[1:-1]}, " if node.value else flow[1:-1]
        return start, start, "".join(f"{line}\n{indent}" for line in yaml.safe_dump(addition).splitlines())

    def _differ_only_by(
        self, without: str, added: str, items: Sequence[str], beside: Mapping[str, object]
    ) -> bool:
        def rest(text: str) -> object:
            config = parse_yaml(text, self.path) or {}
            if not isinstance(config, dict):
                return text
            section = config[self.section] if isinstance(config.get(self.section), dict) else {}
            others = [each for each in self.items(text) if each not in items]
            return config | {self.section: {**beside, **section, self.key: others}}

        before, after = self.items(without), self.items(added)
        return all(item in after and item not in before for item in items) and rest(without) == rest(added)

    def _by_hand(self, change: str) -> Refused:
        where = f"{self.section}.{self.key}"
        return Refused(f"{self.path} cannot be edited safely; {change} {where} by hand, and run this again")
