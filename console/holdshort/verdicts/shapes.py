"""Each panel's columns, and the JSON fields of its rows. What was not measured stays None."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from holdshort.model.panels import Finding, Row
from holdshort.text import tilde
from holdshort.verdicts.findings import file_finding, worst_first
from holdshort_probes.files import Problem


class CloneFields(Struct):
    branch: str | None = None
    head: str | None = None
    remote_head: str | None = None
    ahead: int | None = None
    behind: int | None = None
    cached_behind: int | None = None
    dirty: bool | None = None
    guarded: bool | None = None
    fetched_at: str | None = None
    upstream: str | None = None


class ProfileFields(Struct):
    registered: bool | None = None
    model: str | None = None
    provider: str | None = None
    guard: str | None = None


class GatewayFields(Struct):
    pid: int | None = None
    listeners: list[str] | None = None
    served_by: str | None = None


class JobFields(Struct):
    name: str | None = None
    enabled: bool | None = None
    next_run_at: str | None = None
    last_run_at: str | None = None
    workdir: str | None = None
    schedule: str | None = None
    running: bool | None = None
    profile: str | None = None
    model: str | None = None
    guard: str | None = None
    prompt_digest: str | None = None
    lasting: bool | None = None
    timing: str | None = None


class RequestFields(Struct):
    kind: str | None = None
    state: str | None = None
    digest: str | None = None
    summary: str | None = None
    note: str | None = None
    parked_at: str | None = None
    profile: str | None = None
    job: str | None = None
    reason: str | None = None
    decided_by: str | None = None


class Shape(NamedTuple):
    columns: tuple[str, ...]
    fields: type[Struct]

    def bare_row(self, row_id: str, label: str, findings: Iterable[Finding], *seen: tuple[str, str]) -> Row:
        """For something of which only the trouble is known."""
        cells = (label, *("" for _ in self.columns[1:]))
        return Row(row_id, cells, worst_first(findings), "", asdict(self.fields()), seen)

    def problem_row(self, problem: Problem, row_id: str | None = None) -> Row:
        """A source that could not be read gets a row of its own, so that it never looks like an empty one."""
        row_id = row_id or problem.path
        return self.bare_row(row_id, tilde(row_id), [file_finding(problem)], ("Read", problem.path))


CLONES = Shape(("Clone", "Branch", "HEAD", "Guard", "Remote"), CloneFields)
PROFILES = Shape(("Profile", "Guard", "Provider"), ProfileFields)
GATEWAYS = Shape(("Profile", "Process", "Up"), GatewayFields)
CRON = Shape(("Job", "Next", "Guard", "Last", "Workdir", "Schedule"), JobFields)
QUEUE = Shape(("Id", "Kind", "Asked by"), RequestFields)
