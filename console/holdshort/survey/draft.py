"""A first config, drafted from what is on the host."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator

import tomlkit

from holdshort.config.load import Config
from holdshort.survey.hermes import Hermes
from holdshort.text import inert, tilde
from holdshort.verdicts.twins import by_remote
from holdshort_probes.clones import Clone, read_clone
from holdshort_probes.discovery import discover
from holdshort_probes.git import author_if_any, git
from holdshort_probes.runner import pool

MOST_PASSES = 10  # for clones that no job works in

_TOOLS_BY_FILE = {
    "package.json": ["node", "npm"],
    "pyproject.toml": ["python3"],
    "requirements.txt": ["python3"],
    "go.mod": ["go"],
    "Cargo.toml": ["cargo"],
    "Makefile": ["make"],
}


def draft_config(config: Config) -> str:
    hermes = Hermes()
    profiles = {path: job.profile for job in hermes.jobs if (path := hermes.clone_of(job))}
    paths = {*discover([str(config.places.home)], ()).clones, *profiles}
    ranked = sorted(
        (path for path in paths if inert(path) == path),
        key=lambda path: (path not in profiles, path.count("/"), path),
    )
    with pool(4) as threads:
        read = (clone for clone in threads.map(read_clone, ranked) if isinstance(clone, Clone))
        groups = by_remote(clone for clone in read if clone.upstream and not clone.main_worktree).values()
    firsts = [clones[0] for clones in groups]
    chosen = [clone for clone in firsts if clone.path in profiles] or firsts[:MOST_PASSES]
    canonical = [clones[0].path for clones in groups if len(clones) > 1 or clones[0] in chosen]
    lines = [
        "# Holdshort's config. Every key is optional, and described in docs/configuration.md.",
        "",
        "[clones]",
        _setting("search", ["~"], "3 levels deep, skipping hidden and dependency folders"),
        _setting("canonical", list(map(tilde, canonical)), "other clones of these remotes are twins"),
        _setting("ignore", []),
    ]
    names: set[str] = set()
    for clone in chosen:
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", os.path.basename(clone.path)).strip("-") or "clone"
        while name in names:
            name += "-2"
        names.add(name)
        lines += ["", f"[pass.{name}]", *_pass(clone, profiles.get(clone.path))]
    return "\n".join(lines) + "\n"


def _pass(clone: Clone, profile: str | None) -> Iterator[str]:
    def has(name: str) -> bool:
        return os.path.exists(f"{clone.path}/{name}")

    yield "# Identity"
    yield _setting("clone", tilde(clone.path))
    yield _setting("branch", clone.branch)
    remote = clone.upstream.remote if clone.upstream else None
    yield _setting("remote", remote if remote in clone.urls else None)
    yield _setting("author", author_if_any(clone.path))
    warning = "then it blocks for any other caller, your shell included"
    yield "# " + _setting("profile", profile or "NAME", warning)
    yield "# Tip"
    yield _setting("fast_forward", False, "true: pull a clean clone that is only behind")
    yield "# Occupancy"
    yield _setting("absent", [".hold"], "touch this file to stop the job")
    yield '# params = { slug = "[a-z0-9-]+" }  # then add "posts/{slug}.md" to absent'
    yield "# Runtime"
    needed = (tool for file, tools in _TOOLS_BY_FILE.items() if has(file) for tool in tools)
    yield _setting("tools", ["git", *dict.fromkeys(needed)])
    yield _setting("present", [name for name in ("node_modules", ".venv") if has(name)])
    yield _setting("disk_free", "100MB")
    yield "# Completeness"
    yield _setting("census", _largest_collection(clone.path))


def _largest_collection(clone: str) -> str | None:
    files = [name for name in git(clone, "ls-files", "-z").out.split("\0") if re.fullmatch(r"[^{}]+", name)]
    visible = (name for name in files if not os.path.basename(name).startswith(".") and inert(name) == name)
    globs = Counter(
        os.path.join(glob.escape(os.path.dirname(name)), "*" + glob.escape(os.path.splitext(name)[1]))
        for name in visible
    )
    return max(
        globs,
        key=lambda pattern: (pattern.endswith(".md") and globs[pattern] > 2, globs[pattern]),
        default=None,
    )


def _setting(key: str, value: object, comment: str = "") -> str:
    if value is None:
        return f"# {key}: none was found"
    return tomlkit.dumps({key: value}).strip() + (comment and f"  # {comment}")
