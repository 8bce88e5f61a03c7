"""A post's front matter, in the notations of Hugo, Jekyll, Astro, Eleventy, Zola and Pelican."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from holdshort_probes.files import Unreadable, as_text, read_bytes

Field = tuple[str, tuple[str, ...]]  # a key, and its value or the members of its list, as they were written

POST_EXTENSIONS = (".md", ".mdx", ".markdown")
# Tables whose keys count as the post's own: Zola's, Hugo's, and YAML's merge.
_OPEN_TABLES = ("extra", "taxonomies", "params", "<<")

_LEADING_COMMENTS = re.compile(r"(?:[\s\ufeff]|<!--.*?-->)*+", re.DOTALL)
_OPENING = re.compile(
    r"(?P<fence>---|\+\+\+|;;;)[^\S\n]*(?P<notation>yaml|yml|toml|json|js|javascript)?[^\S\n]*\n"
)
_NOTATIONS = {"---": "yaml", "+++": "toml", ";;;": "json"}
_CLOSING = {
    "---": re.compile(r"^(---|\.\.\.)[^\S\n]*$", re.MULTILINE),
    "+++": re.compile(r"^\+\+\+[^\S\n]*$", re.MULTILINE),
    ";;;": re.compile(r"^;;;[^\S\n]*$", re.MULTILINE),
}
_JSON_OPENING = re.compile(r'\{\s*["“]')
# Without fences, `Key: value` lines come first, or after headings, underlined titles, rules and blank lines.
_HEADINGS = re.compile(r"(?:#(?!\+).*\n|[^\w\n]*\n|[^:\n]+\n(?=[=*~#-]{3})|.+\n(?=[=*~#]{3}))*+")
_HEADER_LINE = re.compile(r"(?::|#\+)?(\w[\w-]*)[ \t]*[:=](.*(?:\n[ \t-]+\w.*)*)(?:\n|\Z)")


def read_post(folder: str, name: str) -> str:
    data = read_bytes(Path(folder, name))
    if data is None:
        raise Unreadable(name, "it is a link that leads nowhere")
    text = as_text(data)
    if text.startswith("\0") and name.endswith(POST_EXTENSIONS):
        raise Unreadable(name, "it is not text")
    return text


def front_matter(text: str, name: str) -> list[Field]:
    """The keys that have a value. One that is given twice is there twice."""
    document = _document(_after(_LEADING_COMMENTS, text), name) or ()
    if isinstance(document, dict):
        document = tuple(document.items())
    if not isinstance(document, tuple):
        raise Unreadable(name, "its front matter is not a mapping", malformed=True)
    return list(_fields(document))


def as_written(value: Any) -> str:
    """A list is joined with commas."""
    return ", ".join(_members(value))


def _document(text: str, name: str) -> Any:
    """YAML's and JSON's mappings come as tuples of pairs, because a dict would hide a repeated key."""
    opening = _OPENING.match(text)
    if opening is None:
        return _parse(text, "json", name) if _JSON_OPENING.match(text) else tuple(_header_lines(text))
    closing = _CLOSING[opening["fence"]].search(text, opening.end())
    if closing is None:
        raise Unreadable(name, "its front matter is never closed", malformed=True)
    block = text[opening.end() : closing.start()]
    # With the opening fence's line, so that a complaint counts lines as the file does.
    return _parse("\n" + block, opening["notation"] or _NOTATIONS[opening["fence"]], name)


def _parse(block: str, notation: str, name: str) -> Any:
    if notation in ("yaml", "yml"):
        from holdshort_probes.yamlfile import parse_yaml_as_written

        return parse_yaml_as_written(block.expandtabs(2), name)
    if notation not in ("toml", "json"):
        raise Unreadable(name, "its front matter is JavaScript, which is never run", malformed=True)
    try:
        if notation == "toml":
            return tomllib.loads(block)
        return json.JSONDecoder(object_pairs_hook=tuple, parse_float=str).raw_decode(block.lstrip())[0]
    except (ValueError, RecursionError) as error:
        raise Unreadable(name, f"not {notation.upper()}: {error}", malformed=True) from None


def _header_lines(text: str) -> Iterator[tuple[str, list[str]]]:
    """Pelican's Markdown and reStructuredText, and Org. Indented lines go on with a list."""
    text = _after(_HEADINGS, text)
    position = 0
    while line := _HEADER_LINE.match(text, position):
        yield line[1], [member.strip(" \t-\"'[]") for member in line[2].split("\n")]
        position = line.end()


def _after(pattern: re.Pattern[str], text: str) -> str:
    skipped = pattern.match(text)
    return text[skipped.end() :] if skipped else text


def _fields(pairs: tuple[tuple[Any, Any], ...]) -> Iterator[Field]:
    for key, value in pairs:
        if key in _OPEN_TABLES and isinstance(value, dict | tuple):
            yield from _fields(tuple(value.items()) if isinstance(value, dict) else value)
        elif members := tuple(_members(value)):
            yield str(key), members


def _members(value: Any) -> Iterator[str]:
    """Of a table, such as an author with a name and an address, its values."""
    if isinstance(value, dict):
        yield from _members(list(value.values()))
    elif isinstance(value, tuple):
        yield from _members([inner for _, inner in value])
    elif isinstance(value, list):
        for inner in value:
            yield from _members(inner)
    elif isinstance(value, bool):
        yield str(value).lower()
    elif value is not None and (text := str(value).strip()) not in ("", "~", "null"):
        yield text
