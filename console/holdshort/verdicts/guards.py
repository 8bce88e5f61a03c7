"""Guards on clones, jobs and profiles."""

from collections.abc import Iterator

from msgspec import Struct

from holdshort.model.panels import Finding
from holdshort.model.passes import Gate
from holdshort.text import clock, quoted, some
from holdshort.verdicts.findings import finding
from holdshort_probes.clones import Clone
from holdshort_probes.cron import Job
from holdshort_probes.ledger import Run

NOT_SEEN = "not yet seen working"


class JobGuard(Struct, frozen=True):
    pass_name: str | None
    fault: str | None
    installed_at: float | None
    gate: Gate | None
    caveat: str | None = None

    def describe(self, now: float) -> str:
        seen = f"last ran {clock(self.gate.at, now)}: {self.gate.summary}" if self.gate else NOT_SEEN
        return "; ".join(filter(None, (f"pass {self.pass_name}, {self.fault or seen}", self.caveat)))

    def renewal(self, job: Job) -> str:
        return f"holdshort guard job {job.profile} {job.id} --pass {self.pass_name or 'NAME'}"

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


def clone_guard_findings(clone: Clone, install_fault: str | None, *, expected: bool) -> Iterator[Finding]:
    path = quoted(clone.path)
    again = f"holdshort guard clone {path}"
    if expected and not clone.guarded:
        yield finding("guard.broken", "its guard has gone", command=again)
    if clone.guarded and (fault := clone.guard_fault or install_fault):
        yield finding("guard.broken", f"guarded, but {fault}", command=again)
    if clone.escapes:
        summary = f"pushes to {some(clone.escapes)} get round the guard"
        yield finding("clone.guard_escaped", summary, path=path)


def job_guard_findings(job: Job, guard: JobGuard, last_run: Run | None, now: float) -> Iterator[Finding]:
    """Hermes books a skipped run as ok, so only our own record can say that it was blocked."""
    gate, name = guard.gate, guard.pass_name or "NAME"
    started = last_run.started_at if last_run and not last_run.running else None
    if started and job.monitor_script and started > (job.monitor_changed_at or 0):
        started = None  # its monitor saw no change, so the gate had nothing to do
    if guard.fault:
        yield finding("guard.gone", guard.fault, command=guard.renewal(job))
    elif guard.caveat:
        yield finding("guard.inactive", f"gated, but {guard.caveat}")
    if started and guard.installed_at and started > max(guard.installed_at, gate.at if gate else 0):
        yield finding("guard.silent", f"its gate left no record of the run at {clock(started, now)}")
    elif gate and gate.outcome == "blocked" and not guard.fault:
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
