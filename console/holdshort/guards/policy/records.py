"""The policy's slower questions, for git and for our store. Ordinary calls never get this far."""

import os
import shutil
from pathlib import Path

from holdshort.guards.policy.simple import clone_above
from holdshort.store import guards, measurements
from holdshort.store.database import Store
from holdshort.variables import stating_job
from holdshort_probes.guards import wrapper_name
from holdshort_probes.times import epoch


def gate_denial(state: str, profile: str, job: dict[str, object], launcher: str) -> str | None:
    """Hermes starts the agent when our script has gone, so a gated job must show a record of this very run."""
    key = f"{profile}/{job['id']}"
    with Store(Path(state)).reading() as db:
        if job.get("script") != wrapper_name(str(job["id"])) and key not in guards.installed(db, "job"):
            return None
        gate = guards.gates(db).get(key)
        if gate is None or gate.run != epoch(job.get("last_run_at")) or gate.outcome in ("blocked", "idle"):
            return "this job is gated, and this run has no clear pass. Write nothing: report that, and stop."
        if gate.outcome == "partial" and not measurements.stands_clear(db, gate.name, key, gate.at):
            command = f"{stating_job(key)} {launcher} pass {gate.name} --set KEY=VALUE"
            return f"pass {gate.name} is not yet clear, so nothing may be written. Run it first, by itself: {command}"
    return None


def has_guards(state: str, profile: str) -> bool:
    with Store(Path(state)).reading() as db:
        gated = any(key.startswith(f"{profile}/") for key in guards.installed(db, "job"))
        return gated or profile in guards.installed(db, "profile")


def backend_denial(home: str) -> str | None:
    """A container or another machine never gets the push rule."""
    if not (backend := os.getenv("TERMINAL_ENV")):  # Hermes may set it only at the first command
        from holdshort_probes.settings import read_settings

        backend = read_settings(Path(home)).terminal_backend
    if backend == "local":
        return None
    return f"a push from the {backend} backend would not wait for an operator. Report that, and stop."


def escape_denial(folder: str, operands: list[str]) -> str | None:
    """A `pushurl` is out of reach of the push rule in a profile's environment."""
    from holdshort_probes.git import git
    from holdshort_probes.push_rule import escaping_remotes
    from holdshort_probes.urls import server

    escapes = [name for name, url in escaping_remotes(folder).items() if server(url)]
    if escapes:
        remotes = git(folder, "remote").out.split()
        of_this_branch = "--format=%(if)%(HEAD)%(then)%(push:remotename)%(end)"
        implied = git(folder, "for-each-ref", of_this_branch, "refs/heads").out.split()
        named = (
            set(remotes).intersection(operands) or implied or (["origin"] if "origin" in remotes else remotes)
        )
        escapes = [name for name in escapes if name in named]
    if not escapes:
        return None
    return (
        f"a push from {folder} to {escapes[0]} would not wait for an operator. "
        "Report that this clone needs a guard of its own, and stop."
    )


def twin_denial(path: str, canonical: list[str]) -> str | None:
    from holdshort.verdicts.twins import by_remote, twin_of
    from holdshort_probes.clones import Clone, read_clone

    if (top := clone_above(path)) is None or not isinstance(clone := read_clone(top), Clone):
        return None
    if right := twin_of(clone, by_remote(map(read_clone, canonical))):
        instead = os.path.normpath(os.path.join(right, os.path.relpath(path, top)))
        return f"{top} is a twin of {right}, and nothing is written there. Use {instead}"
    return None


def still_absent(name: str, cwd: str) -> bool:
    from holdshort_probes.toolchain import login_path

    # An earlier call may have activated one of these, which a hook cannot see.
    local = [f"{cwd}/{folder}" for folder in (".venv/bin", "venv/bin", "node_modules/.bin")]
    search = os.pathsep.join([*local, login_path(os.environ), os.getenv("PATH", "")])
    return not shutil.which(name, path=search)
