"""Whether a post has the wanted values: yes, no, or `Unreadable` with the reason why that cannot be told."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import chain
from pathlib import PurePath

from holdshort.errors import BadUsage
from holdshort.survey.dates import YEAR, days_meant, numbers_allow, same_moment
from holdshort_probes.files import UNDECODED, Unreadable, modified
from holdshort_probes.front_matter import front_matter, read_post
from holdshort_probes.git import git

_SINGULARS = {"authors": "author", "tags": "tag", "categories": "category"}
_OTHER_DATE_KEYS = (
    *("publishdate", "pubdate", "pubdatetime", "publishedat"),
    *("publisheddate", "datepublished", "publishedon", "publicationdate"),
)
_OF_PUBLISHING = re.compile("pub|post|creat|date")
_OF_A_LATER_EVENT = re.compile("update|mod|edit|review|expir|unpub")
_DATE_KEYS = ("date", *_OTHER_DATE_KEYS)
_ENDINGS_OF_DATED_KEYS = (*_DATE_KEYS, "published", "created", "updated", "modified", "lastmod")
_DATE_IN_NAME = re.compile(YEAR.pattern + r"[-/]\d\d?[-/]\d\d?(?!\d)")
_KEY_AND_VALUE = re.compile(
    r"""(?:^|[{,])[^\w\n]{0,40}+([\w-]++)[^\w\n]{0,3}?[:=] *(?=("[^"\n]*"|'[^'\n]*'|.{0,200}))""",
    re.MULTILINE,
)
_LIST_SEPARATOR = re.compile(r"[,;&<>]| and ")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_YAML_BOOLEANS = {"yes": "true", "on": "true", "no": "false", "off": "false"}


class Post:
    def __init__(self, folder: str, name: str) -> None:
        self.folder = folder
        self.name = name
        self._fields: dict[str, list[tuple[str, ...]]] = {}
        self._text = read_post(folder, name)
        self.fault: Unreadable | None = None
        try:
            for key, members in front_matter(self._text, name):
                self._fields.setdefault(_plain_key(key), []).append(members)
        except Unreadable as error:
            self.fault = error

    def given(self, key: str) -> list[tuple[str, ...]]:
        """The members of its value, for each time that the key is given."""
        key = _plain_key(key)
        if key != "date" or key in self._fields:
            return self._fields.get(key, [])
        others = [members for other in _OTHER_DATE_KEYS for members in self._fields.get(other, [])]
        # Hugo's `published` is a date, and Jekyll's is true or false.
        others += [members for members in self._fields.get("published", []) if YEAR.search(members[0])]
        return others or [(day,) for day in _DATE_IN_NAME.findall(self.name)[-1:]]

    def group(self, key: str) -> str | None:
        """Its value in one spelling: a date as its day, a list joined with commas."""
        spellings = {
            ", ".join(self._spelling(key, member) for member in members) for members in self.given(key)
        }
        if len(spellings) > 1:
            raise self._doubt(f"it gives {key} twice")
        return next(iter(spellings), None)

    def has(self, wanted: Mapping[str, str]) -> bool:
        """A doubt about one value is no doubt once another rules the post out."""
        if self.fault:
            if any(self._text_rules_out(key, value) for key, value in wanted.items()):
                return False
            raise self.fault
        if wanted and self._is_bare(wanted) and all(self._text_suggests(*pair) for pair in wanted.items()):
            raise self._doubt("it may have the values, but not in front matter that can be read")
        doubt = None
        for key, value in wanted.items():
            try:
                if not self._has(key, value):
                    return False
            except Unreadable as error:
                doubt = error
        if doubt:
            raise doubt
        return True

    def _has(self, key: str, wanted: str) -> bool:
        answers = {self._is_among(key, wanted, members) for members in self.given(key)}
        if len(answers) > 1:
            raise self._doubt(f"it gives {key} twice")
        if True not in answers and _plain_key(key) == "date" and (day := wanted_day(key, wanted)):
            self._doubt_other_dates(day, is_dated=bool(answers))
        return True in answers

    def _doubt_other_dates(self, day: date, *, is_dated: bool) -> None:
        """A site may date its posts by a key that we do not know, or prefer another to `date`."""
        for key, given in self._fields.items():
            if key == "date" or _OF_A_LATER_EVENT.search(key):
                continue
            if not is_dated or _OF_PUBLISHING.search(key):
                for written in filter(YEAR.search, chain(*given)):
                    if days_meant(_plain(written), day) == {day}:
                        raise self._doubt(f'its {key} "{written}" may be its date')

    def _is_among(self, key: str, wanted: str, members: tuple[str, ...]) -> bool:
        if day := wanted_day(key, wanted):
            return any(self._is_on(key, day, _plain(member)) for member in members if _is_date(key, member))
        written = ", ".join(members)
        needed = _names(key, wanted)
        present = _names(key, *members) | {_plain(written)}
        if needed <= present or same_moment(wanted, written):
            return True
        if _plain_key(key) in ("tag", "category") and len(members) == 1:
            present |= set(written.split())  # Jekyll splits these at spaces, and the others do not
        if _plain_key(key) == "author":
            present |= {PurePath(name).stem.lstrip("@") for name in present}  # an author's page, or a handle
        if set(map(_loose, needed)) <= set(map(_loose, present)):
            raise self._doubt(f'its {key} "{written}" may mean "{wanted}"')
        if UNDECODED in written and set(map(_ascii, needed)) <= set(map(_ascii, present)):
            raise self._doubt(f"its {key} is not in UTF-8")
        return False

    def _is_on(self, key: str, day: date, written: str) -> bool:
        days = days_meant(written, day)
        if day in days and len(days) > 1:
            raise self._doubt(f'its {key} "{written}" is ambiguous: it could be {day}, or another day')
        unread = not days and _is_dated_key(key)
        if unread and numbers_allow(written, day) and not self._dated_by_an_older_change(written, day):
            raise self._doubt(f'its {key} "{written}" cannot be read as a date')
        return day in days

    def _dated_by_an_older_change(self, written: str, day: date) -> bool:
        """Eleventy can take a post's date from its file, or from its commits."""
        source = re.fullmatch(r"(git )?(created|last modified)", written.lower())
        if source is None:
            return False
        changed = modified(os.path.join(self.folder, self.name))
        if source[1]:
            log = git(self.folder, "--literal-pathspecs", "log", "-1", "--format=%at", "--", self.name)
            changed = float(log.out) if log.out.strip() else None
        return changed is not None and date.fromtimestamp(changed) < day

    def _text_rules_out(self, key: str, wanted: str) -> bool:
        """Front matter that cannot be parsed may still be plainly that of another post."""
        day = wanted_day(key, wanted)
        if day is None:
            # Quoting, escaping and encoding cannot change these.
            words = re.findall(r"[a-z0-9]+", wanted.lower()) if wanted not in ("true", "false") else []
            return any(word not in self._text.lower() for word in words)
        dates = self._values_in_text(key)
        if not dates and _plain_key(key) == "date" and "date" not in self._text.lower():
            dates = _DATE_IN_NAME.findall(self.name)
        elif not dates:
            return False
        with suppress(Unreadable):
            return not any(self._is_on(key, day, written) for written in dates)
        return False

    def _is_bare(self, keys: Iterable[str]) -> bool:
        """One field proves no front matter: prose can begin with `Note:`."""
        return len(self._fields) < 2 and not any(_plain_key(key) in self._fields for key in keys)

    def _text_suggests(self, key: str, wanted: str) -> bool:
        """In a notation that we do not know, such as MDX's `export const meta`."""
        values = self._values_in_text(key)
        if wanted_day(key, wanted):
            values = [value for value in values if re.search(r"\d", value)]  # not a template's YYYY-MM-DD
        return bool(values) and not self._text_rules_out(key, wanted)

    def _values_in_text(self, key: str) -> list[str]:
        """From whatever looks like `key: value`, anywhere in the file."""
        plain = _plain_key(key)
        keys = _DATE_KEYS if plain == "date" else (plain,)
        found = _KEY_AND_VALUE.findall(self._text)
        return [value.strip(" \t\"',;[]") for name, value in found if _plain_key(name) in keys]

    def _spelling(self, key: str, member: str) -> str:
        if UNDECODED in member:
            raise self._doubt(f"its {key} is not in UTF-8")
        written = _plain(member)
        if not (_is_dated_key(key) and _is_date(key, written)):
            return written
        days = days_meant(written)
        if len(days) > 1:
            raise self._doubt(f'its {key} "{written}" is ambiguous')
        return str(min(days)) if days else written

    def _doubt(self, cause: str) -> Unreadable:
        return Unreadable(self.name, cause)


class Search:
    """One look through the posts, for the pass and the census alike."""

    def __init__(self, wanted: Mapping[str, str]) -> None:
        for key, value in wanted.items():
            wanted_day(key, value)  # refuse a bad one even if no post has the key
        self._wanted = wanted
        self.doubts: dict[str, str] = {}  # files that may match, and why that cannot be told
        self.unknown_keys: list[str] = []  # no file has them, so they are probably misspelt

    def matches(self, folder: str, names: Iterable[str]) -> Iterator[Post]:
        seen: set[str] = set()
        for name in names:
            try:
                post = Post(folder, name)
                seen.update(filter(post.given, self._wanted))
                self.unknown_keys = [key for key in self._wanted if key not in seen]
                if post.has(self._wanted):
                    yield post
            except Unreadable as error:
                self.doubts[name] = error.problem.cause


@lru_cache
def wanted_day(key: str, wanted: str) -> date | None:
    """The day that a wanted value names. None if it is a moment, or other text."""
    is_moment = re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:", wanted)
    is_day = re.fullmatch(r"\d{4}-\d\d-\d\d", wanted) or (_is_dated_key(key) and _is_date(key, wanted))
    if is_moment or not is_day:
        return None
    days = days_meant(wanted)
    if len(days) == 1:
        return min(days)
    if _plain_key(key) in _DATE_KEYS:
        raise BadUsage(f'{key} "{wanted}" does not name one day; write it like 2027-01-31')
    return None


def _is_dated_key(key: str) -> bool:
    return _plain_key(key).endswith(_ENDINGS_OF_DATED_KEYS)


def _is_date(key: str, text: str) -> bool:
    """Under another key it needs a year: a version 1.4.27 is no date."""
    return _plain_key(key) in _DATE_KEYS or bool(YEAR.search(text))


@lru_cache
def _plain_key(key: str) -> str:
    plain = re.sub(r"[\s_-]", "", key.lower())
    return _SINGULARS.get(plain, plain)


def _names(key: str, *members: str) -> set[str]:
    """Authors, tags and categories are also listed in one text: `Ann, Bob and Cy`."""
    if _plain_key(key) in _SINGULARS.values():
        members = tuple(name for member in members for name in _LIST_SEPARATOR.split(member) if name.strip())
    return set(map(_plain, members))


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    """Without what an editor changes unasked: curly quotes, odd spaces, and how accents are stored."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if text.lower() in ("true", "false"):
        return text.lower()
    return re.sub(r"^([\"'])(.*)\1$", r"\2", text.translate(_STRAIGHT_QUOTES))


def _loose(text: str) -> str:
    return _YAML_BOOLEANS.get(text.casefold(), text.casefold())


def _ascii(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())
