"""A pass's facts."""

from collections.abc import Iterator, Sequence

from holdshort.model.passes import GROUPS, Fact, PassReport
from holdshort.show.lines import BLANK, Line, line, mark, span
from holdshort.text import clock


def verdict_line(report: PassReport, now: float) -> Line:
    word, _, rest = report.outcome.partition(" ")
    words = f"pass {report.title} {word} at {clock(report.at, now)} {rest}".rstrip()
    return line(mark("fail" if not report.ok else "pending" if report.pending else "ok"), words, hang=2)


def report_lines(report: PassReport, now: float, *, brief: bool = False) -> list[Line]:
    if brief:
        return [verdict_line(report, now), *_facts(report.blocked, evidence=False)]
    lines = [
        verdict_line(report, now),
        *(line("  ", note, hang=2) for note in report.notes),
        *fact_lines(report.facts),
    ]
    if report.unmeasured and report.clone:
        lines += [BLANK, line(span(f"Nothing was measured in: {', '.join(report.unmeasured)}", "warn"))]
    return lines


def fact_lines(facts: Sequence[Fact]) -> Iterator[Line]:
    """Under the five groups, with blocked groups and blocked facts first."""
    ranked = sorted(facts, key=lambda fact: (not fact.blocks, GROUPS.index(fact.group)))
    width = _name_width(facts)
    for group in dict.fromkeys(fact.group for fact in ranked):
        yield line(span(group.capitalize(), "heading"))
        yield from _facts([fact for fact in ranked if fact.group == group], evidence=True, width=width)


def _name_width(facts: Sequence[Fact]) -> int:
    return max((len(fact.name.partition(":")[0]) for fact in facts), default=0) + 2


def _facts(facts: Sequence[Fact], *, evidence: bool, width: int = 0) -> Iterator[Line]:
    width = width or _name_width(facts)
    for fact in facts:
        status = "pending" if fact.ok is None else "ok" if fact.ok else "fail" if fact.required else "warn"
        kind, _, subject = fact.name.partition(":")
        value = f"{subject}: {fact.value}" if kind in ("tool", "command") else fact.value
        optional = " (not required)" if fact.ok is False and not fact.required else ""
        indent = " " * (width + 4)
        said = span(value + optional, "strong" if fact.blocks else "")
        yield line("  ", mark(status), kind.ljust(width), said, hang=width + 4)
        if fact.ok is False and evidence and fact.evidence:
            yield line(indent, span(" ".join(fact.evidence.split()), "muted"), hang=width + 4)
        if fact.remedy:
            yield line(indent, f"→ {fact.remedy}", hang=width + 6)
