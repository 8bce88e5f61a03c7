"""What is read only when someone asks: the rest of a row's evidence, and the toolchain."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from holdshort.config.load import Config
from holdshort.model.panels import PanelName, Section
from holdshort.secrets import redact
from holdshort.survey.hermes import Hermes
from holdshort.survey.toolchain import Manifest, check_manifest, measure_manifest
from holdshort.text import clock, how_long, short, tilde
from holdshort_probes.clones import Clone
from holdshort_probes.commits import read_commits
from holdshort_probes.cron import newest_output
from holdshort_probes.files import Unreadable, read_tail
from holdshort_probes.git import GitError, commit_ids
from holdshort_probes.ledger import Run, read_ledger
from holdshort_probes.remotes import Reading

MOST_COMMITS = 50
MOST_RUNS = 10
STRIP_RUNS = 20
TAIL_LINES = 30

_RUN_MARKS = {"completed": "✓", "failed": "✗"}


def read_detail(
    panel: PanelName, row_id: str, hermes: Hermes, reading: Reading | None
) -> tuple[Section, ...]:
    hermes.learn_every_secret()
    readers: dict[PanelName, Callable[[], list[Section]]] = {
        "clones": lambda: _clone(reading) if reading else [],
        "gateways": lambda: _gateway(row_id, hermes),
        "cron": lambda: _job(row_id, hermes),
    }
    try:
        return tuple(section for section in readers.get(panel, list)() if section.lines)
    except (GitError, Unreadable) as error:
        return (Section("Could not read the rest", (str(error),)),)


def _clone(reading: Reading) -> list[Section]:
    clone, answer = reading.clone, reading.answer
    if not (isinstance(clone, Clone) and answer and answer.tip and reading.distance):
        return []
    incoming = commit_ids(clone.path, answer.tip, f"^{clone.head}", objects=answer.objects)
    return [
        _commits("Incoming", clone.path, incoming, answer.objects),
        _commits("Outgoing", clone.path, list(reading.outgoing)),
    ]


def _commits(title: str, path: str, ids: list[str], objects: str | None = None) -> Section:
    now = time.time()
    lines = [
        f"{short(commit.id)}  {commit.subject}  ({commit.author.partition(' <')[0]}, {clock(commit.at, now)})"
        for commit in (read_commits(path, ids[:MOST_COMMITS], objects) if ids else ())
    ]
    more = [f"and {len(ids) - MOST_COMMITS:,} more"] if len(ids) > MOST_COMMITS else []
    return Section(f"{title} · {len(ids):,}", (*lines, *more))


def _gateway(profile: str, hermes: Hermes) -> list[Section]:
    home = hermes.home_of(profile)
    return [_tail("End of", home.path / "logs/gateway.log")] if home else []


def _job(key: str, hermes: Hermes) -> list[Section]:
    job = hermes.job(key)
    if job is None or (home := hermes.home_of(job.profile)) is None:
        return []
    runs = read_ledger(home.path).runs.get(job.id, [])
    latest, output = runs[:MOST_RUNS], newest_output(home.path, job.id)
    return [
        Section(f"Runs · last {len(latest)} of {len(runs):,}", (*_strip(runs), *map(_run, latest))),
        *([_tail("Last output, the end of", output)] if output else []),
        Section("Prompt", _lines(job.prompt)),
    ]


def _strip(runs: list[Run]) -> list[str]:
    marks = ("·" if run.running else _RUN_MARKS.get(run.status, "?") for run in reversed(runs[:STRIP_RUNS]))
    return [f"{' '.join(marks)}  ← newest, as Hermes booked them"] if runs else []


def _run(run: Run) -> str:
    took = f" in {how_long(run.finished_at - run.started_at)}" if run.finished_at and run.started_at else ""
    error = f": {run.error.splitlines()[0]}" if run.error else ""
    return f"{clock(run.started_at, time.time())}  {run.status}{took}{error}"


def _tail(lead: str, path: Path) -> Section:
    return Section(f"{lead} {tilde(path)}", _lines("\n".join(read_tail(path, TAIL_LINES))))


def _lines(text: str) -> tuple[str, ...]:
    """Masked as a whole, since a private key spans lines."""
    return tuple(redact(text).splitlines())


def toolchain_sections(config: Config) -> tuple[Section, ...]:
    """Each configured manifest beside the host as it is; without one, just the host."""
    files = [config.file.toolchain.manifest]
    for spec in config.file.passes.values():
        if file := spec.toolchain:
            files.append(file if file.startswith(("/", "~")) else f"{spec.clone}/{file}")
    sections = []
    for path in sorted({config.expand(file) for file in files if file}):
        check = check_manifest(Path(path), os.environ, hash_required=False)
        sections.append(Section(tilde(path), (check.summary, *_manifest(check.manifest))))
    if not sections:
        now = measure_manifest(config.file.toolchain.tools, os.environ, str(config.places.home))
        hint = "No manifest is configured. Run holdshort toolchain write, and name the file as toolchain.manifest."
        sections.append(Section("This host, measured now", (hint, *_manifest(now))))
    return tuple(sections)


def _manifest(manifest: Manifest | None) -> list[str]:
    if manifest is None:
        return []
    rows = [(tool.name, tilde(tool.path or "absent"), tool.version or "") for tool in manifest.tools]
    names, paths = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    tools = (f"{name:{names}}  {path:{paths}}  {version}".rstrip() for name, path, version in rows)
    return [f"sha256 {manifest.sha256}", "", *tools]
