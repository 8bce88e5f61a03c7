"""Asking for a pass, and what it found."""

from typing import Literal, get_args

from msgspec import Struct

Group = Literal["identity", "tip", "occupancy", "runtime", "completeness"]
GROUPS: tuple[Group, ...] = get_args(Group)


class PassRequest(Struct, frozen=True):
    name: str | None = None  # None: the bare pass
    params: dict[str, str] = {}
    clone: str | None = None
    gateway: str | None = None
    by_operator: bool = False  # from a console: the caller is not the one who will write


class Fact(Struct, frozen=True):
    name: str
    group: Group
    ok: bool | None  # None: it does not apply to this caller, and was not measured
    value: str
    evidence: str = ""
    remedy: str = ""
    required: bool = True

    @property
    def blocks(self) -> bool:
        return self.required and self.ok is not True


class PassReport(Struct, frozen=True):
    title: str
    request: PassRequest
    clone: str | None
    at: float
    facts: tuple[Fact, ...]
    nothing_to_do: bool = False
    notes: tuple[str, ...] = ()
    pending: tuple[str, ...] = ()  # keys left for later, whose params the agent has yet to choose
    job: str | None = None  # whose run it was made for

    @property
    def blocked(self) -> list[Fact]:
        return [fact for fact in self.facts if fact.blocks]

    @property
    def ok(self) -> bool:
        return bool(self.facts) and not self.blocked

    @property
    def unmeasured(self) -> list[Group]:
        measured = {fact.group for fact in self.facts if fact.ok is not None}
        return [group for group in GROUPS if group not in measured]

    @property
    def outcome(self) -> str:
        if self.ok:
            return f"waiting for its params to measure {', '.join(self.pending)}" if self.pending else "clear"
        first, *others = self.blocked
        return f"blocked on {first.name}{f' and {len(others)} more' if others else ''}: {first.value}"


class Gate(Struct, frozen=True):
    """What our gate did at the start of a job's latest run."""

    name: str
    at: float
    run: float | None  # the job's last_run_at then, which stays the same until this run ends
    outcome: Literal["clear", "partial", "idle", "blocked"]
    summary: str
    remedy: str = ""
    announced_at: float = 0  # when the operator was last told of this block


class PassInfo(Struct, frozen=True):
    name: str
    clone: str
    params: dict[str, str]  # the pattern of each
    last: PassReport | None
