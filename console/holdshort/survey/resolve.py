"""Identifiers are literal: check the format, look up exactly, and say when the hit is in another namespace."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from msgspec import Struct

from holdshort.errors import Refused
from holdshort.store import log, queue
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.survey.posts import Post
from holdshort_probes import profiles
from holdshort_probes.census import list_files
from holdshort_probes.files import Unreadable
from holdshort_probes.front_matter import POST_EXTENSIONS, read_post
from holdshort_probes.git import GitError, git_output, repository_at

Outcome = Literal["found", "malformed", "missing", "ambiguous", "wrong-namespace"]


class Resolution(Struct, frozen=True):
    kind: str
    token: str
    outcome: Outcome
    id: str | None
    candidates: tuple[str, ...]
    reason: str

    def __str__(self) -> str:
        return f'{self.kind} "{self.token}": {self.outcome}: {self.reason}'


class Where(NamedTuple):
    """Where to look a token up."""

    store: Store
    hermes: Hermes
    folder: str = "."
    profile: str | None = None


class Hits(NamedTuple):
    exact: Sequence[str]
    looked_in: str
    elsewhere: Sequence[str] = ()
    other_namespace: str = ""


def resolve(kind: str, token: str, where: Where) -> Resolution:
    pattern, shape, look_up = NAMESPACES[kind]
    if not re.fullmatch(pattern, token):
        return Resolution(kind, token, "malformed", None, (), f"it must be {shape}")
    try:
        hits = look_up(token, where)
    except (Unreadable, GitError) as error:  # not having looked is not the same as a miss
        raise Refused(f'cannot look up {kind} "{token}": {error}') from None
    if len(hits.exact) == 1:
        return Resolution(kind, token, "found", hits.exact[0], (), hits.exact[0])
    if hits.exact:
        reason = f"it names {', '.join(hits.exact)}"
        return Resolution(kind, token, "ambiguous", None, tuple(hits.exact), reason)
    if hits.elsewhere:
        reason = f"it is only {hits.other_namespace} {', '.join(hits.elsewhere)}"
        return Resolution(kind, token, "wrong-namespace", None, tuple(hits.elsewhere), reason)
    return Resolution(kind, token, "missing", None, (), f"not in {hits.looked_in}")


def resolve_and_log(kind: str, token: str, where: Where) -> Resolution:
    resolution = resolve(kind, token, where)
    with where.store.writing(announce=False) as db:
        log.append(
            db, "resolve", token, str(resolution), token=token, id=resolution.id, outcome=resolution.outcome
        )
    return resolution


def found(resolution: Resolution) -> str:
    if resolution.id is None:
        raise Refused(str(resolution))
    return resolution.id


def _jobs(where: Where, matches: Callable[[str, str], bool]) -> list[str]:
    stores = [store for store in where.hermes.job_stores if where.profile in (None, store.profile)]
    for problem in (where.hermes.listing.problem, *(store.problem for store in stores)):
        if problem:
            raise Unreadable(problem.path, problem.cause)
    return [job.key for store in stores for job in store.jobs if matches(job.id, job.name)]


def _job(token: str, where: Where) -> Hits:
    by_id = _jobs(where, lambda job_id, _: job_id == token)
    looked_in = f"the jobs of {where.profile or 'any profile'}"
    return Hits(by_id, looked_in, _jobs(where, lambda _, name: name == token), "the name of")


def _job_name(token: str, where: Where) -> Hits:
    by_name = _jobs(where, lambda _, name: name.lower() == token.lower())  # as Hermes matches them
    looked_in = f"the job names of {where.profile or 'any profile'}"
    return Hits(by_name, looked_in, _jobs(where, lambda job_id, _: job_id == token), "the id of")


def _profile(token: str, where: Where) -> Hits:
    listing = where.hermes.listing
    if listing.problem:
        raise Unreadable(listing.problem.path, listing.problem.cause)
    usable = listing.profile(token) and token not in profiles.RESERVED
    return Hits([token] if usable else [], f"the profiles registered under {listing.root}")


def _model(token: str, where: Where) -> Hits:
    configured = {settings.model for settings in where.hermes.settings.values()}
    problems = [problem for settings in where.hermes.settings.values() for problem in settings.problems]
    if token not in configured and problems:
        raise Unreadable(problems[0].path, problems[0].cause)
    return Hits([token] if token in configured else [], "the models that the profiles configure")


def _commit(token: str, where: Where) -> Hits:
    folder = repository_at(where.folder)
    ids = git_output(folder, "rev-parse", f"--disambiguate={token}")
    described = git_output(folder, "cat-file", "--batch-check=%(objecttype) %(objectname)", stdin=ids)
    objects = described.splitlines()
    commits = [line.split()[1] for line in objects if line.startswith("commit ")]
    refs = git_output(folder, "for-each-ref", "--format=%(refname)", f"refs/*/{token}").splitlines()
    return Hits(commits, f"the commits of {where.folder}", [*objects, *refs], "another kind of name:")


def _slug(token: str, where: Where) -> Hits:
    posts = [name for name in list_files(where.folder, "*") if name.endswith(POST_EXTENSIONS)]
    files = [name for name in posts if name.rpartition(".")[0] == token]
    claimants = []
    for name in [] if files else posts:
        with suppress(Unreadable):
            if token in read_post(where.folder, name) and (token,) in Post(where.folder, name).given("slug"):
                claimants.append(name)
    return Hits(files, f"the file names in {where.folder}", claimants, "a slug in the front matter of")


def _request(token: str, where: Where) -> Hits:
    with where.store.reading() as db:
        return Hits([token] if queue.get(db, token) else [], "the queue")


NAMESPACES: dict[str, tuple[str, str, Callable[[str, Where], Hits]]] = {
    "job": (r"[0-9a-f]{12}", "12 lowercase hex digits", _job),
    "job-name": (r"\S(.*\S)?", "one line, without spaces around it", _job_name),
    "profile": (profiles.NAME.pattern, "lowercase letters, digits, - and _", _profile),
    "commit": (r"[0-9a-f]{4,64}", "4 or more lowercase hex digits", _commit),
    "slug": (r"\w[\w.-]*", "a file name without its folder or extension", _slug),
    "model": (r"[!-~]+", "printable, without spaces", _model),
    "request": (r"[0-9a-f]{8}", "8 lowercase hex digits", _request),
}
