"""YAML through the C loader, with limits on what a document may expand to."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from holdshort_probes.files import Unreadable

MAX_NODES = 200_000
MAX_DEPTH = 200


def parse_yaml(text: str, path: Path) -> Any:
    return _guarded(text, path, lambda: yaml.load(text, yaml.CSafeLoader))


def parse_yaml_as_written(text: str, path: Path | str) -> Any:
    """Every scalar stays its text, and a mapping is a tuple of pairs, so that a repeated key is kept."""
    return _guarded(text, path, lambda: _as_written(yaml.compose(text, yaml.CBaseLoader)))


def _as_written(node: yaml.Node | None) -> Any:
    if isinstance(node, yaml.MappingNode):
        return tuple((_as_written(key), _as_written(value)) for key, value in node.value)
    if isinstance(node, yaml.SequenceNode):
        return [_as_written(member) for member in node.value]
    return node and node.value


def _guarded(text: str, path: Path | str, parse: Callable[[], Any]) -> Any:
    try:
        if _may_be_a_bomb(text):
            _refuse_bombs(text, path)
        return parse()
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Unreadable(path, f"not YAML: {error.problem}{line}", malformed=True) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Unreadable(path, f"not YAML: {str(error).splitlines()[0]}", malformed=True) from None
    except (KeyError, AttributeError):  # how PyYAML meets `!!bool maybe`
        raise Unreadable(path, "not YAML: a value does not fit its tag", malformed=True) from None


def _may_be_a_bomb(text: str) -> bool:
    """Without aliases, bulk or many openings it cannot be, and is spared a second parse."""
    openings = sum(map(text.count, ("[", "{", "- - ", "? ")))
    return len(text) > MAX_NODES or openings > MAX_DEPTH or ("&" in text and "*" in text)


def _refuse_bombs(text: str, path: Path | str) -> None:
    """Count nodes with aliases expanded, from events: the loader itself recurses in C."""
    total = 0
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.ScalarEvent):
            total += 1
        elif isinstance(event, yaml.AliasEvent):
            inside_itself = any(anchor == event.anchor for anchor, _ in open_nodes)
            total += MAX_NODES if inside_itself else sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, total))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            sizes[anchor] = total - before
        if total > MAX_NODES:
            raise Unreadable(path, f"expands to more than {MAX_NODES:,} YAML nodes")
        if len(open_nodes) > MAX_DEPTH:
            raise Unreadable(path, f"nested more than {MAX_DEPTH} levels deep")
