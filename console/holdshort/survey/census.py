"""A complete count of files, optionally by their front matter."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePath
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from holdshort_probes.census import front_matter, list_files, read_post
from holdshort_probes.files import Unreadable


class Mismatch(Struct, frozen=True):
    file: str
    claims: str


class Census(Struct):
    folder: str
    glob: str
    total: int = 0
    by: dict[str, int] = {}
    missing: int = 0
    unreadable: list[str] = []
    unreadable_causes: dict[str, str] = {}
    slug_mismatches: list[Mismatch] = []
    canonical_mismatches: list[Mismatch] = []
    wider: dict[str, int] = {}  # when nothing matched: what other looks would find


def take_census(
    folder: str,
    glob: str,
    by: str | None = None,
    where: Mapping[str, str] | None = None,
    progress: Callable[[list[str]], Iterable[str]] = iter,
) -> Census:
    census = Census(folder, glob)
    names = list_files(folder, glob)
    values: Counter[str] = Counter()
    near_misses = 0
    for name in progress(names):
        try:
            front = front_matter(read_post(folder, name), name)
        except Unreadable as error:
            census.unreadable.append(name)
            census.unreadable_causes[name] = error.problem.cause
            census.total += not where  # whether it matches cannot be known
            continue
        if where and not has_values(front, where):
            near_misses += all(front.get(key, "").lower() == value.lower() for key, value in where.items())
            continue
        census.total += 1
        if by and by in front:
            values[front[by]] += 1
        elif by:
            census.missing += 1
        slug = slug_of(name)
        if front.get("slug", slug) != slug:
            census.slug_mismatches.append(Mismatch(name, front["slug"]))
        if "canonicalUrl" in front and _last_segment(front["canonicalUrl"]) != slug:
            census.canonical_mismatches.append(Mismatch(name, front["canonicalUrl"]))
    census.by = dict(values.most_common())
    if not census.total:
        looks = {"without --where": len(names), "with the values in another case": near_misses}
        census.wider = {look: found for look, found in looks.items() if found} or wider_looks(folder, glob)
    return census


def has_values(front: Mapping[str, str], wanted: Mapping[str, str]) -> bool:
    """Exactly, except that a date also names the times within it."""
    return all(front.get(key) == value or _on_day(front.get(key, ""), value) for key, value in wanted.items())


def posts_with(folder: str, names: Iterable[str], wanted: Mapping[str, str]) -> Iterator[str]:
    """A broken file raises only if it could be such a post."""
    # Quoting or escaping cannot change these, so a file without one of them need not be parsed.
    plain = [value for value in wanted.values() if value.replace("-", "").replace(" ", "").isalnum()]
    for name in names:
        text = read_post(folder, name)
        try:
            if all(value in text for value in plain) and has_values(front_matter(text, name), wanted):
                yield name
        except Unreadable as error:
            raise Unreadable(name, f"may be such a post, but {error.problem.cause}") from None


def _on_day(stamp: str, day: str) -> bool:
    return stamp.startswith((f"{day}T", f"{day} ")) and bool(re.fullmatch(r"\d{4}-\d\d-\d\d", day))


def slug_of(name: str) -> str:
    """The file's name is its route; a bundle's `index.md` goes by its folder."""
    folder, file = os.path.split(name)
    stem = os.path.splitext(file)[0]
    return os.path.basename(folder) if folder and stem in ("index", "_index") else stem


def wider_looks(folder: str, glob: str) -> dict[str, int]:
    where, pattern = os.path.split(glob)
    any_case = "".join(
        f"[{c.lower()}{c.upper()}]" if c.isalpha() and "[" not in pattern else c for c in pattern
    )
    looks: dict[str, int] = {}
    with suppress(Unreadable):
        beside = set(list_files(folder, os.path.join(where, os.path.splitext(pattern)[0] + ".*")))
        other_case = set(list_files(folder, os.path.join(where, any_case)))
        looks["in another case"] = len(other_case)
        looks |= Counter(f"ending in {PurePath(name).suffix}" for name in beside - other_case)
        looks["in subfolders"] = len(list_files(folder, os.path.join(where, "**", pattern)))
    return {look: found for look, found in looks.items() if found}


def wider_words(folder: str, glob: str) -> str:
    return "".join(f"; {found} {look}" for look, found in wider_looks(folder, glob).items())


def _last_segment(url: str) -> str:
    with suppress(ValueError):
        return unquote(urlsplit(url).path.rstrip("/").rpartition("/")[2]).removesuffix(".html")
    return url
