"""Our own bare repository for each destination. Reviews and pushes use it, never the agent's clone."""

import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, mkdtemp
from typing import Any, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from holdshort.actions.transport import HARMLESS_QUIRKS, Transport, sealed_environment
from holdshort.model.requests import Push, RefUpdate
from holdshort.store.database import Store
from holdshort.store.queue import digest_of
from holdshort_probes.complaints import short_reason
from holdshort_probes.git import GitDir, GitError, commit_ids, git, git_output
from holdshort_probes.locks import taking_turns
from holdshort_probes.runner import Result

LIST_DEADLINE = 30
TRANSFER_DEADLINE = 900
PUBLISHED = ("refs/heads/", "refs/tags/", "refs/notes/")
TURN_PATIENCE = 20
ABANDONED_AFTER = 60  # seconds without a write, for a pack that was being fetched

_STRICT = "--strict=" + ",".join(f"{name}=ignore" for name in HARMLESS_QUIRKS)
_OBJECT_FAULT = re.compile(r"^error: (object \w+: .*)", re.MULTILINE)


class UnsafeObject(GitError):
    """Git's checks refuse it."""


class Remote(Struct, frozen=True):
    refs: Mapping[str, str]
    symbolic: frozenset[str] = frozenset()

    @property
    def published(self) -> dict[str, str]:
        return {ref: tip for ref, tip in self.refs.items() if ref.startswith(PUBLISHED)}


def list_remote(path: str, url: str, deadline: float = LIST_DEADLINE, **options: Any) -> Remote:
    listing = git_output(path, "ls-remote", "--symref", "--", url, deadline=deadline, **options)
    pairs = [
        line.split("\t") for line in listing.split("\n") if line and not line.endswith(("^{}", "\tHEAD"))
    ]
    return Remote(
        {ref: value for value, ref in pairs if not value.startswith("ref:")},
        frozenset(ref for value, ref in pairs if value.startswith("ref:")),
    )


class Carried(NamedTuple):
    """The commits of a push."""

    unpublished: list[str]  # new to the remote
    republished: list[str]  # on the remote already, but new to their ref

    @property
    def commits(self) -> list[str]:
        return [*self.unpublished, *self.republished]

    def declared_in(self, push: Push) -> Push:
        return replace(push, commits=len(self.commits), commits_digest=digest_of(sorted(self.unpublished)))


def carried(path: str, push: Push, remote: Remote, **options: Any) -> Carried:
    on_remote = (f"^{tip}" for tip in set(remote.published.values()))
    unpublished = commit_ids(path, *push.tips, *on_remote, **options)
    ranges = (f"{update.old}..{update.new}" for update in push.updates if update.new and update.old)
    gained = dict.fromkeys(commit for each in ranges for commit in commit_ids(path, each, **options))
    known = set(unpublished)
    return Carried(unpublished, [commit for commit in gained if commit not in known])


def turn_at(path: str) -> AbstractContextManager[None]:
    """Writers take turns, so that they do not fail on git's own locks."""
    return taking_turns(path, TURN_PATIENCE)


class Objects:
    def __init__(self, store: Store, url: str, object_format: str) -> None:
        name = digest_of(url if object_format == "sha1" else [url, object_format])
        self.path = GitDir(store.file("objects", f"{name}.git"))
        self.object_format = object_format
        self.env = sealed_environment(("core.fsync", "all"), ("gc.auto", "0"), ("core.quotePath", "false"))
        self._defaults: dict[str, Any] = {"env": self.env, "deadline": TRANSFER_DEADLINE}
        if not os.path.isdir(self.path):
            draft = mkdtemp(dir=os.path.dirname(self.path))  # so that a crash never leaves half a repository
            flags = ("--quiet", "--bare", "--template=", f"--object-format={object_format}")
            # Not reftable: one lock left by a killed git would hold every ref.
            git_output(draft, "init", *flags, env=self.env | {"GIT_DEFAULT_REF_FORMAT": "files"})
            try:
                os.rename(draft, self.path)
            except OSError:
                if not os.path.isdir(self.path):
                    raise

    @classmethod
    def of(cls, store: Store, push: Push) -> Self:
        return cls(store, push.url, push.object_format)

    def git(self, *args: str, **options: Any) -> str:
        return git_output(self.path, *args, **self._defaults | options)

    def attempt(self, *args: str, **options: Any) -> Result:
        return git(self.path, *args, **self._defaults | options)

    def commits(self, *revisions: str) -> list[str]:
        return commit_ids(self.path, *revisions, env=self.env)

    def carried_by(self, push: Push, remote: Remote) -> Carried:
        return carried(self.path, push, remote, env=self.env)

    def is_ancestor(self, old: str, new: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", old, new).ok

    def turn(self) -> AbstractContextManager[None]:
        return turn_at(self.path)

    def take(self, clone: str, tips: Sequence[str], transport: Transport) -> None:
        """Copy these tips and all their history from the clone. Git checks each object; we do not trust it."""
        if self._copy(clone, tips, "--exclude-promisor-objects") is None:
            return
        try:
            self.sync(transport)  # a shallow or partial clone: the remote has the rest
            cause = "the remote lacks it too"
        except GitError as error:
            cause = f"the remote could not be read: {short_reason(str(error))}"
        if self._copy(clone, tips, "--exclude-promisor-objects") is None:
            return
        if failure := self._copy(clone, tips):  # a partial clone fetches what it lacks, as for its own push
            raise GitError(f"this clone lacks part of its history, and {cause} ({short_reason(failure)})")

    def check(self, tips: Sequence[str]) -> None:
        """What these add to the remote. An earlier release let objects in unchecked."""
        with TemporaryDirectory(dir=f"{self.path}/objects", prefix="tmp_") as quarantine:
            self._index(self.path, tips, self._mirror().values(), quarantine)

    def _copy(self, clone: str, tips: Sequence[str], *flags: str) -> str | None:
        """Says why, if that did not bring in all of their history."""
        ours = self.git("for-each-ref", "--format=%(objectname)")
        only_known = ("--no-walk", "--missing=allow-any", "--ignore-missing", "--stdin")
        shared = git_output(clone, "rev-list", *only_known, stdin=ours).split()
        with TemporaryDirectory(dir=f"{self.path}/objects", prefix="tmp_") as quarantine:
            try:
                name = self._index(clone, tips, shared, quarantine, *flags)
            except UnsafeObject:
                raise
            except GitError as error:
                return str(error)
            for ending in ("pack", "idx"):
                os.rename(f"{quarantine}/new.{ending}", f"{self.path}/objects/pack/pack-{name}.{ending}")
        return None if self._is_whole(tips) else "objects are missing"

    def _index(self, source: str, tips: Sequence[str], known: Iterable[str], folder: str, *flags: str) -> str:
        """Pack what these tips add, and check it into this folder. Returns the pack's name."""
        wanted = "".join(f"{line}\n" for line in (*tips, *(f"^{tip}" for tip in known)))
        with TemporaryFile(dir=folder) as pack:
            packing = ("pack-objects", "--revs", "--stdout", "--quiet", *flags)
            git_output(source, *packing, stdin=wanted, stdout=pack, deadline=TRANSFER_DEADLINE)
            result = self.attempt("index-pack", "--stdin", _STRICT, f"{folder}/new.pack", stdin=pack)
        _require_success(result)
        return result.out.split()[1]

    def _is_whole(self, tips: Sequence[str]) -> bool:
        return self.attempt("rev-list", "--objects", "--quiet", *tips, "--not", "--all").ok

    def pin(self, request_id: str, tips: Iterable[str]) -> None:
        commands = (f"update refs/parked/{request_id}/{index} {tip}\n" for index, tip in enumerate(tips))
        self.git("update-ref", "--stdin", stdin="".join(commands))

    def unpin(self, request_id: str) -> None:
        commands = self.git("for-each-ref", "--format=delete %(refname)", f"refs/parked/{request_id}/")
        self.git("update-ref", "--stdin", stdin=commands and f"{commands}\n")

    def sync(self, transport: Transport, just_listed: Remote | None = None) -> Remote:
        """What the remote has now, with its objects fetched. Call it during a turn."""
        remote = just_listed or list_remote(self.path, transport.url, **transport.options)
        if remote.published == self._mirror():
            return remote
        self._clear_failed_fetches()
        refspecs = (f"+{prefix}*:refs/upstream/{prefix.removeprefix('refs/')}*" for prefix in PUBLISHED)
        flags = ("--quiet", "--prune", "--no-tags", "--no-auto-maintenance", "--no-write-fetch-head")
        _require_success(self.attempt("fetch", *flags, "--", transport.url, *refspecs, **transport.options))
        others = {ref: tip for ref, tip in remote.refs.items() if not ref.startswith(PUBLISHED)}
        return Remote(others | self._mirror(), remote.symbolic)  # it may have moved since it was listed

    def has_landed(self, update: RefUpdate, remote: Remote) -> bool:
        tip = remote.refs.get(update.ref)
        if tip == update.new:
            return True
        if update.is_tag or not (tip and update.new and self.is_ancestor(update.new, tip)):
            return False
        # A rewind's new tip was under the old one all along.
        return not (update.destroys and update.old and self.is_ancestor(update.old, tip))

    def _clear_failed_fetches(self) -> None:
        for lock in Path(self.path).glob("refs/upstream/**/*.lock"):
            lock.unlink(missing_ok=True)
        for pack in Path(self.path).glob("objects/pack/tmp_*"):
            with suppress(FileNotFoundError):
                if time.time() - pack.stat().st_mtime > ABANDONED_AFTER:
                    pack.unlink()

    def _mirror(self) -> dict[str, str]:
        listing = self.git(
            "for-each-ref", "--format=refs/%(refname:lstrip=2) %(objectname)", "refs/upstream/"
        )
        return dict(line.split(" ") for line in listing.split("\n") if line)


def _require_success(result: Result) -> None:
    if result.ok:
        return
    if fault := _OBJECT_FAULT.search(result.err):
        raise UnsafeObject(f"git refuses {fault[1]}")
    raise GitError(result.complaint)
