"""Commits as objects, read with GitPython."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from git import Repo
from git.exc import GitError as GitPythonError
from git.exc import ODBError
from msgspec import Struct

from holdshort_probes.git import GitError


class Commit(Struct, frozen=True):
    id: str
    author: str
    at: float
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def read_commits(path: str, ids: Sequence[str]) -> list[Commit]:
    with _opened(path) as repo:
        return [
            Commit(
                commit.hexsha,
                f"{commit.author.name} <{commit.author.email}>",
                commit.authored_date,
                str(commit.message).strip(),
            )
            for commit in map(repo.commit, ids)
        ]


def read_tag(path: str, tag_id: str) -> str | None:
    """The text of an annotated tag; None for any other object."""
    with _opened(path) as repo:
        target = repo.rev_parse(tag_id)
        return str(target.message) if target.type == "tag" else None


def object_sizes(path: str, ids: Iterable[str]) -> dict[str, int]:
    with _opened(path) as repo:
        return {each: repo.odb.info(bytes.fromhex(each)).size for each in ids}


@contextmanager
def _opened(path: str) -> Iterator[Repo]:
    try:
        with Repo(path, expand_vars=False) as repo:  # closing it ends its `git cat-file` children
            repo.git.update_environment(GIT_NO_REPLACE_OBJECTS="1")
            yield repo
    except (GitPythonError, ODBError, ValueError) as error:
        raise GitError(f"{type(error).__name__}: {error}") from None
