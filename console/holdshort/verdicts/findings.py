"""Making findings from the catalogue in `codes.toml`, and putting them and their rows in order."""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import msgspec

from holdshort.model.panels import STATUSES, Evidence, Finding, Panel, PanelName, Row, Verdict
from holdshort.text import tilde
from holdshort_probes.files import Problem


class Rule(msgspec.Struct, frozen=True, array_like=True):
    verdict: Verdict
    meaning: str
    remedy: str


@cache
def catalogue() -> dict[str, Rule]:
    nouns = tomllib.loads(Path(__file__).with_name("codes.toml").read_text("utf-8"))
    return {
        f"{noun}.{name}": msgspec.convert(rule, Rule)
        for noun, rules in nouns.items()
        for name, rule in rules.items()
    }


def finding(code: str, summary: str, **values: object) -> Finding:
    rule = catalogue()[code]
    return Finding(code, rule.verdict, summary, rule.remedy.format(**values))


def file_finding(problem: Problem) -> Finding:
    code = "file.malformed" if problem.malformed else "file.unreadable"
    return finding(code, f"{problem.path.rpartition('/')[2]}: {problem.cause}", file=tilde(problem.path))


def unmeasured_panel(name: PanelName, cause: str, now: float) -> Panel:
    row = Row(name, (name,), (finding("panel.unmeasured", cause),), "", {})
    return Panel(name, "unknown", ("Panel",), (row,), "", now, lead=1)


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda each: STATUSES.index(each.status)))


def in_order(rows: Iterable[Row]) -> tuple[Row, ...]:
    return tuple(sorted(rows, key=lambda row: (STATUSES.index(row.status), not row.named, row.id)))


def evidence(seen: Mapping[str, object]) -> Evidence:
    """Leaves out the labels that have nothing to say."""
    return tuple((label, str(value)) for label, value in seen.items() if value not in (None, "", False))
