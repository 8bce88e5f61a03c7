"""Guards on jobs and profiles."""

from collections.abc import Iterator

from msgspec import Struct

from holdshort.model.panels import Finding
from holdshort.model.passes import Gate
from holdshort.text import clock
from holdshort.verdicts.findings import finding
from holdshort_probes.cron import Job
from holdshort_probes.ledger import Run

NOT_SEEN = "not yet seen working"


class JobGuard(Struct, frozen=True):
    pass_name: str | None
    fault: str | None
    installed_at: float | None
    gate: Gate | None

    def describe(self, now: float) -> str:
        seen = f"last ran {clock(self.gate.at, now)}: {self.gate.summary}" if self.gate else NOT_SEEN
        return f"pass {self.pass_name}, {self.fault or seen}"

    @property
    def label(self) -> str:
        return "broken" if self.fault else "guarded" if self.gate else NOT_SEEN


class ProfileGuard(Struct, frozen=True):
    fault: str | None
    caveat: str | None
    seen_at: float | None

    def describe(self, now: float) -> str:
        seen = f"a tool call last reached it {clock(self.seen_at, now)}" if self.seen_at else NOT_SEEN
        return "; ".join(filter(None, (self.fault, self.caveat, seen)))

    @property
    def label(self) -> str:
        return "broken" if self.fault else "guarded" if self.seen_at and not self.caveat else NOT_SEEN


def job_guard_findings(job: Job, guard: JobGuard, last_run: Run | None, now: float) -> Iterator[Finding]:
    """Hermes books a skipped run as ok, so only our own record can say that it was blocked."""
    gate, name = guard.gate, guard.pass_name or "NAME"
    again = f"holdshort guard job {job.profile} {job.id} --pass {name}"
    started = last_run.started_at if last_run and not last_run.running else None
    if guard.fault:
        yield finding("guard.gone", guard.fault, command=again)
    elif started and guard.installed_at and started > max(guard.installed_at, gate.at if gate else 0):
        yield finding("guard.silent", f"its gate left no record of the run at {clock(started, now)}")
    elif gate and gate.outcome == "blocked":
        cure = gate.remedy or f"Fix the cause, and check with holdshort pass {name}."
        yield finding("guard.blocked", f"{gate.summary} (at {clock(gate.at, now)})", cure=cure)
    elif gate and gate.outcome == "idle":
        yield finding("guard.idle", f"nothing to do at {clock(gate.at, now)}")


def profile_guard_findings(name: str, guard: ProfileGuard) -> Iterator[Finding]:
    if guard.fault:
        again = f"holdshort guard profile {name}"
        yield finding("guard.broken", f"guarded, but {guard.fault}", command=again)
    elif guard.caveat:
        yield finding("guard.inactive", f"guarded, but {guard.caveat}")
