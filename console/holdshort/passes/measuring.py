"""Measuring facts: all at once, each under a deadline, and whatever fails to answer blocks."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from holdshort.config.schema import Pass
from holdshort.model.passes import GROUPS, Fact
from holdshort.passes.context import Outcome, Planned
from holdshort.text import seconds
from holdshort_probes.runner import current_scope

Progress = Callable[[Fact], None]
_MARGIN = 2  # lets a program that hit its own deadline say so


class Measured(NamedTuple):
    facts: tuple[Fact, ...]
    nothing_to_do: bool


def measure(plan: Iterable[Planned], spec: Pass, progress: Progress) -> Measured:
    planned = {each.name: each for each in plan}
    late = TimeoutError(f"timed out after {spec.timeout}")
    outcomes: dict[str, Outcome | Exception] = dict.fromkeys(planned, late)
    for name, outcome in _as_they_come(planned.values(), seconds(spec.timeout) + _MARGIN):
        outcomes[name] = outcome
        progress(_fact(planned[name], outcome, spec))
    facts = [_fact(planned[name], outcome, spec) for name, outcome in outcomes.items()]
    blocked = [fact.name for fact in facts if fact.blocks]
    # "Nothing to do" is a finding, so it needs a measurement that worked and no other trouble.
    quiet = all(_listed(name, spec.silent) and isinstance(outcomes[name], Outcome) for name in blocked)
    return Measured(tuple(sorted(facts, key=lambda fact: GROUPS.index(fact.group))), bool(blocked) and quiet)


def _as_they_come(planned: Collection[Planned], patience: float) -> Iterator[tuple[str, Outcome | Exception]]:
    results: SimpleQueue[tuple[str, Outcome | Exception]] = SimpleQueue()
    scope, give_up = current_scope(), time.monotonic() + patience

    def take(each: Planned) -> None:
        scope.enter()
        try:
            results.put((each.name, each.measure()))
        except Exception as error:  # whatever it was, the fact is not known to hold
            results.put((each.name, error))

    for each in planned:  # daemons, because a hung file system cannot be cancelled
        threading.Thread(target=take, args=(each,), daemon=True).start()
    with suppress(Empty):
        for _ in planned:
            yield results.get(timeout=max(0, give_up - time.monotonic()))


def _fact(planned: Planned, outcome: Outcome | Exception, spec: Pass) -> Fact:
    if isinstance(outcome, Exception):
        cause = str(outcome).strip() or type(outcome).__name__
        remedy = "Fix the cause; it blocks until it can be measured."
        outcome = Outcome(False, f"could not be measured: {cause.splitlines()[-1]}", cause, remedy)
    return outcome.as_fact(planned.name, planned.group, optional=_listed(planned.name, spec.optional))


def _listed(name: str, names: Sequence[str]) -> bool:
    return name in names or name.partition(":")[0] in names
