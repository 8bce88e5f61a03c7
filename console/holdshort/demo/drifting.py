"""The demo: a host that has drifted overnight. Only its causes are planted; the probes find the rest."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from holdshort.config.load import load_config
from holdshort.config.places import find_places
from holdshort.demo.history import record_a_day
from holdshort.demo.profiles import Profiles
from holdshort.demo.repositories import NewCommit, Repositories
from holdshort.demo.sandbox import AUTHOR, Sandbox
from holdshort.guards.clone import plan_install
from holdshort.host.local import LocalHost
from holdshort.model.passes import PassRequest
from holdshort.passes.run import run_pass
from holdshort.store import measurements
from holdshort.store.database import Store
from holdshort.text import iso
from holdshort_probes.runner import pool

CONFIG = f"""\
[clones]
canonical = ["~/site"]

[gateways]
no_api = ["courier"]

[toolchain]
tools = ["git", "make", "node", "python3", "hugo"]

[pass.publish]
clone = "~/site"
branch = "main"
author = "{AUTHOR}"
no_post = {{ date = "{{today}}", author = "writer" }}
silent = ["no_post"]
present = ["content/blog"]
tools = ["git"]
census = "content/blog/*.md"

[pass.post]
clone = "~/blog"
params = {{ slug = "[a-z0-9-]+" }}
absent = ["posts/{{slug}}.md"]
disk_free = "10MB"
census = "posts/*.md"
"""
LISTENING = (
    "default",
    "writer",
    "analyst",
    "editor",
    "librarian",
    "planner",
    "reviewer",
    "sentry",
    "support",
    "translator",
)
POST = """\
---
title: Reading a deploy back
date: {date}
author: writer
---

A green pipeline says that a command exited 0.
Only the live page can say that the step arrived.

1. Push the commit.
2. Ask the remote for its tip.
3. Fetch the page, and look for the new title.
"""


def build_drifting_host(sandbox: Sandbox) -> None:
    """The caller's environment must already be the sandbox's."""
    sandbox.write(".config/holdshort/config.toml", CONFIG)
    repos, store = Repositories(sandbox), Store(find_places().state)
    with store.writing() as db:
        measurements.record_fetches(db, {str(sandbox.home / "notes"): time.time() - 40800})
    steps: list[Callable[[], object]] = [
        partial(
            _parked, sandbox, "blog", "writer", "Add a post on reading a deploy back", "posts/read-back.md"
        ),
        partial(_parked, sandbox, "handbook", "editor", "Add the release checklist", "release.md"),
        partial(_agents, sandbox),
        partial(_site, repos, store),
        *(partial(_healthy, repos, name) for name in ("api", "infra", "projects/metrics", "research")),
        lambda: repos.git(
            _healthy(repos, "notes"), "remote", "set-url", "origin", f"git://127.0.0.1:{sandbox.port()}/notes"
        ),
    ]
    with pool(4) as threads:
        for step in [threads.submit(step) for step in steps]:
            step.result()
    record_a_day(LocalHost(find_places()))


def _healthy(repos: Repositories, name: str) -> Path:
    return repos.clone(repos.remote(Path(name).name), name)


def _post(number: int) -> NewCommit:
    text = f"---\ntitle: Field note {number}\ndate: 2025-03-{number:02}\nauthor: writer\n---\n"
    return f"Publish field note {number}", {f"content/blog/field-note-{number}.md": text}


def _site(repos: Repositories, store: Store) -> None:
    remote = repos.remote("site", [_post(number) for number in range(1, 13)])
    site = repos.clone(remote, "site")
    repos.advance(remote, [_post(13), _post(14)])
    repos.git(site, "fetch", "--quiet")
    repos.advance(remote, 3)
    repos.clone(remote, "projects/site")
    repos.advance(remote, [_post(15), _post(16), _post(17)])
    run_pass(PassRequest("publish"), load_config(find_places()), store)


def _parked(sandbox: Sandbox, name: str, profile: str, message: str, file: str) -> None:
    repos = Repositories(sandbox)
    clone = _healthy(repos, name)
    for step in list(plan_install(str(clone), find_places())):
        step.apply()
    repos.commit(clone, message, {file: POST.format(date=time.strftime("%Y-%m-%d"))})
    sandbox.run("git", "push", cwd=clone, env={"HERMES_HOME": str(Profiles(sandbox).home(profile))})


def _agents(sandbox: Sandbox) -> None:
    profiles, home, now = Profiles(sandbox), sandbox.home, time.time()
    for name in (*LISTENING, "triage"):
        profiles.create(
            name, "deepseek/deepseek-v4-flash" if name == "sentry" else "nous/hermes-4-70b", api=True
        )
    profiles.create("scout", API_SERVER_ENABLED="true", API_SERVER_PORT=sandbox.port())
    for name in ("courier", "archivist", "tutor"):
        profiles.create(name)
    for name in ("archivist", "tutor"):
        sandbox.write(profiles.home(name) / "gateway_state.json", json.dumps({"gateway_state": "stopped"}))
    sandbox.write(profiles.home("content (1)"), "-" * 334_000)
    sandbox.write(profiles.home("writer.env.bak"), "OPENROUTER_API_KEY=not-a-real-key\n", 0o600)
    sandbox.write(profiles.home("Writer") / "SOUL.md", "You write.\n")

    crashed, *_ = profiles.start("triage", "scout", "courier", *LISTENING)
    crashed.kill()
    crashed.wait()
    twice_a_day = {"kind": "interval", "minutes": 720}
    profiles.job(
        "triage", "digest", workdir=home / "notes", schedule=twice_a_day, next_run_at=iso(now - 40800)
    )
    profiles.job(
        "writer", "publish", workdir=None, prompt="Run holdshort pass publish, then write today's post."
    )
    profiles.job("writer", "weekly-post", "0 6 * * 1", workdir=home / "blog")
    profiles.job("editor", "proofread", "30 7 * * *", workdir=home / "handbook")
    profiles.job("analyst", "report", "0 9 * * 1", workdir=home / "projects/metrics")
    profiles.job("sentry", "link-check", "0 */6 * * *", workdir=home / "site")
    profiles.job("librarian", "reindex", "0 3 * * 0", enabled=False, state="paused")
