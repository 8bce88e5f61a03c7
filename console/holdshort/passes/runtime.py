"""Runtime and completeness: can the job be finished here, and is the count whole?"""

import operator
import os
import shlex
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from holdshort.config.schema import DISK, TOOL
from holdshort.passes.context import NOT_APPLYING, Context, Outcome, Planned
from holdshort.secrets import redact
from holdshort.text import count, size
from holdshort_probes.census import list_files
from holdshort_probes.runner import run as run_program
from holdshort_probes.toolchain import read_tool, version_number

_COMPARISONS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, "<": operator.lt, ">": operator.gt}


def plan(run: Context) -> Iterator[Planned]:
    spec = run.spec
    listed = (
        ("present", _present, spec.present),
        ("tool", _tool, spec.tools),
        ("credential", _credential, spec.credentials),
        ("http", _http, spec.http),
        ("command", _command, spec.commands),
    )
    for kind, measure, subjects in listed:
        for subject in subjects:
            yield Planned(f"{kind}:{subject}", "runtime", partial(measure, run, subject))
    if spec.disk_free:
        yield Planned("disk", "runtime", partial(_disk, run, spec.disk_free))
    if spec.toolchain:
        yield Planned("toolchain", "runtime", partial(_toolchain, run, spec.toolchain))
    if spec.census:
        yield Planned("census", "completeness", partial(_census, run, spec.census))


def _present(run: Context, template: str) -> Outcome:
    path, name = run.locate(template), run.fill(template)
    exists = any(map(os.path.exists, run.occupants(template)))
    return Outcome(
        exists, f"{name} is {'there' if exists else 'missing'}", f"stat {path}", f"Create or install {name}."
    )


def _tool(run: Context, requirement: str) -> Outcome:
    wanted = TOOL.fullmatch(requirement)
    assert wanted  # the config was validated
    tool = read_tool(wanted["name"], run.env, cwd=run.path, deadline=run.deadline)
    remedy = f"Install {requirement}, or put it on the job's PATH."
    if tool.path is None:
        return Outcome(False, f"{tool.name}: {tool.fault}", f"PATH={run.env.get('PATH')}", remedy)
    value = tool.version or f"{tool.name} is there, of no known version"
    if wanted["version"]:
        bound = tuple(map(int, wanted["version"].split(".")))
        have = version_number(tool.version)
        if not (have and _COMPARISONS[wanted["comparison"]]((*have, 0, 0, 0)[: len(bound)], bound)):
            return Outcome(False, f"{value}, which is not {requirement}", tool.path, remedy)
    return Outcome(True, value, tool.path)


def _credential(run: Context, name: str) -> Outcome:
    if run.caller is None:
        return NOT_APPLYING
    is_set = bool(run.caller.env.get(name, "").strip())
    value = f"{name} is {'set' if is_set else 'unset or empty'}"
    return Outcome(is_set, value, f"the environment of {run.caller.label}", f"Set {name} for the job.")


def _disk(run: Context, minimum: str) -> Outcome:
    wanted = DISK.fullmatch(minimum)
    assert wanted  # the config was validated
    free = shutil.disk_usage(run.path).free
    ok = free >= float(wanted[1]) * 1000 ** (1 + "KMGT".index(wanted[2].upper()))
    value = f"{size(free)} free" if ok else f"{size(free)} free, under {minimum}"
    return Outcome(ok, value, f"statvfs {run.path}", "Free some space.")


def _http(run: Context, template: str) -> Outcome:
    from urllib.parse import quote

    from holdshort_probes.web import get

    url = template.format_map({name: quote(value, safe="") for name, value in run.values.items()})
    reply = get(url, run.deadline)
    return Outcome(
        reply.body is not None, f"{url} {reply.outcome}", "GET, expecting 2xx", "Bring the service up."
    )


def _toolchain(run: Context, template: str) -> Outcome:
    from holdshort.survey.toolchain import MATCHES, check_manifest

    path = run.locate(template)
    check = check_manifest(Path(path), run.env, hash_required=False)
    remedy = f"Restore the tools, or accept them: holdshort toolchain write {shlex.quote(path)}"
    return Outcome(check.code == MATCHES, check.summary, path, remedy)


def _command(run: Context, name: str) -> Outcome:
    argv = [run.fill_argument(word) for word in run.spec.commands[name]]
    result = run_program(argv, cwd=run.path, env=run.env, deadline=run.deadline)
    # A command can print the very credentials that the pass names.
    said = redact(result.err.strip() or result.out.strip()).splitlines()[-1:]
    value = result.err if result.code is None else ": ".join([f"exited {result.code}", *said])
    return Outcome(result.ok, value[:300], shlex.join(argv), f"Make it pass in the clone: {shlex.join(argv)}")


def _census(run: Context, template: str) -> Outcome:
    glob, declared = run.fill(template), run.spec.census_total
    total = len(list_files(run.path, glob))
    evidence, value = f"a complete listing of {glob}", f"{count(total, 'file matches', 'files match')} {glob}"
    if declared is not None and total != declared:
        return Outcome(
            False, f"{value}, but {declared:,} are declared", evidence, "Find the difference; pick neither."
        )
    if not total and declared is None:
        from holdshort.survey.census import wider_words

        wider = wider_words(run.path, glob)
        return Outcome(False, value + wider, evidence, "Correct the pattern, or declare census_total = 0.")
    return Outcome(True, value, evidence)
