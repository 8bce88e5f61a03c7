"""A complete count of files, optionally by their front matter."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import PurePath
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from holdshort.survey.posts import Post, Search
from holdshort_probes.census import list_files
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
    unknown_keys: list[str] = []  # keys of `where` that no file has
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
    search = Search(where or {})
    ungrouped = {}
    for post in search.matches(folder, progress(names)):
        census.total += 1
        _note_mismatches(census, post)
        try:
            if by and (group := post.group(by)):
                values[group] += 1
            elif by:
                census.missing += 1
        except Unreadable as error:
            ungrouped[post.name] = error.problem.cause
    if not where:  # with it, whether they match cannot be known
        census.total += len(search.doubts)
    census.by = dict(values.most_common())
    census.unreadable_causes = search.doubts | ungrouped
    census.unreadable = sorted(census.unreadable_causes)
    census.unknown_keys = search.unknown_keys
    if not census.total:
        census.wider = {"without --where": len(names)} if names else wider_looks(folder, glob)
    return census


def _note_mismatches(census: Census, post: Post) -> None:
    slug = slug_of(post.name)
    for claimed, *_ in post.given("slug"):
        if claimed != slug:
            census.slug_mismatches.append(Mismatch(post.name, claimed))
    for url, *_ in post.given("canonicalUrl"):
        if _last_segment(url) != slug:
            census.canonical_mismatches.append(Mismatch(post.name, url))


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
