"""The whole job on a drifting host: through the command line, under Pilot, and in a real terminal."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest

from holdshort.demo.drifting import build_drifting_host
from holdshort.host import watcher
from holdshort.model.panels import Snapshot
from holdshort.model.passes import PassReport, PassRequest
from holdshort.model.requests import Review
from holdshort.model.wire import decode, encode

from servers import silent_server
from support import Tmux, console, processes_of, until


@pytest.fixture
def drifted(box):
    build_drifting_host(box)
    return box


def test_the_command_line_shows_each_drift_and_the_pass_blocks_on_it(drifted):
    box, status = drifted, drifted.json("status")
    rows = {
        panel: {row["id"].removeprefix(f"{box.home}/"): row for row in status[panel]}
        for panel in status["headlines"]
    }
    site, twin, notes = (rows["clones"][name] for name in ("site", "projects/site", "notes"))
    assert (status["schema"], status["exit"], status["verdict"]) == (1, 1, "fail")
    assert [(row["behind"], row["cached_behind"], row["dirty"]) for row in (site, twin)] == [
        (8, 2, False),
        (3, 0, False),
    ]
    assert (notes["verdict"], notes["behind"], notes["remote_head"]) == ("unknown", None, None)
    assert "connection refused" in notes["findings"][0]["summary"]
    assert {name for name, row in rows["profiles"].items() if not row["registered"]} == {
        "Writer",
        "content (1)",
        "writer.env.bak",
    }
    scout = rows["gateways"]["scout"]
    assert (scout["verdict"], scout["listeners"], bool(scout["pid"])) == ("fail", [], True)
    assert [(row["verdict"], row["workdir"]) for row in status["cron"] if row["name"] == "publish"] == [
        ("warn", None)
    ]

    assert [box.cli("pass", cwd=row["id"]).returncode for row in (site, twin, notes)] == [1, 1, 1]
    box.git(box.home / "site", "pull", "-q")
    assert box.cli("pass", cwd=site["id"]).returncode == box.cli("pass", "publish").returncode == 0

    (first, second), remotes = status["queue"], box.root / "remotes"
    before = {remote: box.tip(remote) for remote in remotes.iterdir()}
    landed = box.approve(first["id"])["action"]
    box.cli("reject", second["id"], "--reason", "not today")
    assert box.approve(second["id"])["exit"] == 1
    assert {remote: box.tip(remote) for remote in before} == before | {
        Path(landed["url"]): box.tip(Path(landed["clone"]))
    }


async def test_the_console_shows_each_drift_and_walks_from_a_blocked_pass_to_a_clear_one(drifted):
    async with console() as terminal:
        await terminal.see(
            *("8 behind origin (git status says 2)", "3 behind (git status says in sync); twin of ~/site"),
            *("? ~/notes", "fetch failed: connection refused", "15 registered, 18 on disk", "not registered"),
            *("12 processes, 10 listening", "no listener: API enabled, but no key is set", "no workdir"),
            *("3 fail", "1 unknown", "6 warn", "2 parked", "pass publish blocked", "6 more, all ok"),
        )
        await terminal.press("2")
        await terminal.see("Writer", "content (1)", "writer.env.bak")
        await terminal.press("1", "escape")
        for keys, blocked in ((("home",), "on fetch"), (("j", "j"), "on toplevel")):
            await terminal.press(*keys, "p", "enter")
            await terminal.see("Run again", blocked)
            await terminal.press("escape")
        await terminal.press("k", "p", "enter")
        await terminal.see("Run again", "on tip: ~/site is 8 behind")
        assert terminal.text.index("✗ tip") < terminal.text.index("Identity")
        await terminal.press("x", "y")
        await terminal.see("done: HEAD is at")
        await terminal.press("r")
        await terminal.see("pass publish clear")
        await terminal.press("escape")
        await terminal.gone("8 behind")


@pytest.mark.parametrize("decision", ["approve", "reject"])
async def test_a_push_appears_in_the_open_console_and_lands_only_if_approved(box, decision):
    remote, clone = box.guarded()
    before = box.tip(remote)
    async with console() as terminal:
        await terminal.see("Nothing is parked", "all ok")
        commit = box.repos.commit(clone, "Add a post", {"post.md": "First words\n"})
        request = box.park(clone)
        await terminal.see(f"■ {request}", f"parked as {request}", "Parked: ~/site")
        await terminal.press("a")
        await terminal.see("Add a post")
        await terminal.press("end")
        await terminal.see("+First words")
        await terminal.press("enter")  # focus starts on Cancel
        await terminal.see("5 Parked · 1")
        assert box.tip(remote) == before
        await terminal.press("a")
        await terminal.see("Digest")
        if decision == "approve":
            await terminal.press("a", "y")
            await terminal.see("done: landed", "in sync with origin")
        else:
            await terminal.press("r")
            await terminal.type("no")
            await terminal.see("rejected in")
    assert box.tip(remote) == (commit if decision == "approve" else before)


async def test_an_empty_machine_says_where_it_looked_and_what_to_do(box):
    advice = (
        "No clones in ~",
        "holdshort init",
        "No Hermes in ~/.hermes",
        "Set HERMES_HOME",
        "No jobs in ~/.hermes",
        "guard clone",
    )
    result = box.cli()
    assert result.returncode == 0 and all(words in result.stdout for words in advice)
    async with console() as terminal:
        await terminal.see("nothing to watch", *advice)


async def test_it_paints_before_any_answer_and_follows_files(box, monkeypatch):
    # With the polls and the deadline out of reach, only following files and quitting can pass this.
    for poll in ("HERMES_EVERY", "CLONES_EVERY"):
        monkeypatch.setattr(watcher, poll, 3600)
    box.config('[clones]\ntimeout = "1h"')
    (_, good), (_, hung) = box.site("good"), box.site("hung")
    box.profiles.create("writer")
    with silent_server() as port:
        box.git(hung, "remote", "set-url", "origin", f"git://127.0.0.1:{port}/x")
        async with console(size=(160, 45)) as terminal:
            await terminal.see("in sync with origin", "asking origin", "1 measuring")
            assert "✓ all ok" not in terminal.text
            for name in ("first", "second"):
                box.profiles.job("writer", name)
                await terminal.see(f"writer/{name}")
            (gateway,) = box.profiles.start("writer")
            await terminal.see(f"pid {gateway.pid}")
            gateway.kill()
            await terminal.see("down: pid file")
            box.write(good / "draft.md", "")
            box.write(".hermes/profiles/writer/cron/jobs.json", "{")
            await terminal.see("1 uncommitted", "not JSON")
    until(lambda: not processes_of(box.home, "ls-remote"))


def test_what_crosses_the_host_interface_survives_json(drifted):
    host, snapshot = drifted.host(), drifted.snapshot()
    values = {
        Snapshot: snapshot,
        Review: host.review(snapshot.panel("queue").rows[0].id),
        PassReport: host.run_pass(PassRequest("publish"), lambda _: None),
    }
    for kind, value in values.items():
        assert decode(encode(value), kind) == value


@pytest.mark.parametrize("ending", ["quit", "hang-up", "kill"])
def test_the_demo_in_a_real_terminal_leaves_nothing_behind(box, ending):
    (scratch := box.root / "scratch").mkdir()
    own_files = set(box.home.rglob("*"))
    terminal = Tmux(box, f"TMPDIR={scratch} exec holdshort demo")
    terminal.see("8 behind origin (git status says 2)", "2 parked")
    (demo,) = scratch.iterdir()
    if ending == "quit":
        terminal.press("a")
        terminal.see("Digest")
        clone = re.search(r"~/(\w+) →", terminal.text)[1]
        terminal.press("a")
        terminal.see("y Yes")
        terminal.press("y")
        terminal.see("done: landed")
        assert box.tip(demo / f"remotes/{clone}.git") == box.tip(demo / "home" / clone)
        terminal.press("C-c")
    elif ending == "hang-up":
        terminal.server.kill()
    else:
        os.kill(int(terminal("display", "-p", "#{pane_pid}")), signal.SIGKILL)
    until(lambda: not demo.exists() and not processes_of(demo / "home"))
    assert set(box.home.rglob("*")) == own_files


@pytest.mark.parametrize("command", ["pass", "status"])
def test_headless_commands_load_neither_textual_nor_gitpython(box, command):
    _, clone = box.site()
    imported = box.run(sys.executable, "-X", "importtime", "-m", "holdshort", command, cwd=clone).stderr
    assert "holdshort_probes.clones" in imported and not re.search(
        r"\| +(textual|git|watchfiles)$", imported, re.MULTILINE
    )


def test_approve_on_a_terminal_shows_the_review_and_asks(box):
    remote, clone = box.guarded()
    commit = box.repos.commit(clone, "Add a post")
    terminal = Tmux(box, "git -C site push; exec sh", size=(120, 60))
    terminal.see("NOT PUSHED. Parked as", "failed to push")
    assert "holdshort approve" not in terminal.text
    request = re.search(r"Parked as (\w{8})", terminal.text)[1]
    terminal.press(f"holdshort approve {request}", "Enter")
    terminal.see("Add a post", "[y/N]")
    terminal.press("y", "Enter")
    terminal.see("done: landed")
    assert box.tip(remote) == commit
