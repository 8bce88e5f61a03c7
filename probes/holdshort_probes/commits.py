"""Commits as objects, read with GitPython's commands: its object model knows only SHA-1."""

import os
from collections.abc import Iterable, Sequence

from git import Git
from git.exc import GitError as GitPythonError
from msgspec import Struct

from holdshort_probes.git import GitDir, GitError
from holdshort_probes.runner import scratch_file

_AS_GIVEN = ("--no-walk=unsorted", "--stdin", "--no-show-signature", "--encoding=UTF-8", "-z")


class Commit(Struct, frozen=True):
    id: str
    author: str
    at: float
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def read_commits(path: str, ids: Sequence[str], objects: str | None = None) -> list[Commit]:
    if not ids:
        return []  # or git would show HEAD
    form = "--format=%H%n%an <%ae>%n%at%n%B"
    entries = _ask(path, "log", *_AS_GIVEN, form, about=ids, objects=objects).split("\0")
    fields = (entry.split("\n", 3) for entry in entries if entry)
    return [Commit(commit, author, int(at or 0), message.strip()) for commit, author, at, message in fields]


def read_tag(path: str, tag_id: str) -> str | None:
    """The text of an annotated tag; None for any other object."""
    if _ask(path, "cat-file", "-t", tag_id) != "tag":
        return None
    return _ask(path, "cat-file", "tag", tag_id).partition("\n\n")[2]


def object_sizes(path: str, ids: Iterable[str]) -> dict[str, int]:
    listing = _ask(path, "cat-file", "--batch-check=%(objectname) %(objectsize)", about=ids)
    sizes = dict(line.split(" ") for line in listing.splitlines())
    if "missing" in sizes.values():
        raise GitError("an object is missing")
    return {name: int(size) for name, size in sizes.items()}


def _ask(path: str, command: str, *args: str, about: Iterable[str] = (), objects: str | None = None) -> str:
    env = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_DIR": "." if isinstance(path, GitDir) else ".git"}
    env |= {"GIT_NO_LAZY_FETCH": "1"} | ({"GIT_OBJECT_DIRECTORY": objects} if objects else {})
    with scratch_file() as ids:
        ids.write(os.fsencode("".join(f"{each}\n" for each in about)))
        ids.seek(0)
        try:
            said: bytes = getattr(Git(path), command)(*args, istream=ids, env=env, stdout_as_string=False)
        except GitPythonError as error:
            raise GitError(f"{type(error).__name__}: {error}") from None
    return said.decode(errors="replace")
