"""Looking changes not one byte, runs no code of the clone's, and gets nobody locked out."""

import os
import shutil
import threading
import time

import pytest

from holdshort.host import watcher
from holdshort.survey import sweep
from holdshort.survey.hermes import read_listing
from holdshort.verdicts.fixes import offers
from holdshort_probes import object_cache, remotes
from holdshort_probes.files import modified

from support import codes, console, until

TRAP = "touch ~/ran; cat"


def everything_in(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


def cached_bytes(box):
    return sum(path.stat().st_size for path in box.state.glob("cache/*/pack/*"))


def noise(size):
    return [("Add a film", {f"film-{time.time_ns()}": os.urandom(size).hex()})]


@pytest.mark.parametrize("flags", [(), ("--filter=blob:none",), ("--filter=tree:0",)])
def test_no_look_writes_in_a_clone_or_runs_anything_of_it(box, flags):
    remote = box.repos.remote(
        "site", [("Start", {"README.md": "Hello\n", ".gitattributes": "*.md filter=a=b\n"})]
    )
    box.git(remote, "config", "uploadpack.allowFilter", "true")
    clone = box.repos.clone(f"file://{remote}", "site", *flags)
    box.git(clone, "remote", "set-head", "origin", "--delete")
    box.repos.advance(remote, 2)
    box.git(remote, "tag", "v1")
    hook = box.write(clone / ".git/hooks/reference-transaction", f"#!/bin/sh\n{TRAP}\n", 0o755)
    settings = {
        **{"core.fsmonitor": hook, "core.alternateRefsCommand": TRAP, "filter.a=b.clean": TRAP, "filter.a=b.required": "true"},
        **{"hook.mine.command": TRAP, "hook.mine.event": "reference-transaction"},
        **{"fetch.writeCommitGraph": "true", "core.logAllRefUpdates": "always", "fetch.bundleURI": box.home / "bundle"},
    }  # fmt: skip
    box.git(remote, "bundle", "create", box.home / "bundle", "main")
    for key, value in settings.items():
        box.git(clone, "config", key, value)
    os.utime(clone / "README.md", (1, 1))  # an ordinary git status would now filter it, and rewrite the index

    before = everything_in(clone)
    assert box.json("--read-only", "status", "clones")["clones"][0]["behind"] == 2
    box.repos.advance(remote)
    assert "3 behind" in box.cli("pass", cwd=clone).stdout
    assert everything_in(clone) == before
    assert not (box.home / "ran").exists()


@pytest.mark.parametrize(
    ("driver", "text", "expected"),
    [("rot13", None, set()), ("rot13", "Hello\n", {"clone.unseen"}), ("rot13", "Longer now\n", {"clone.dirty"}),
     ("lfs", "Hello\n", set()), ("lfs", "Hullo\n", {"clone.dirty"})],
)  # fmt: skip
def test_a_filtered_file_is_judged_without_its_filter(box, driver, text, expected):
    if driver == "lfs" and not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs")
    _, clone = box.site()
    box.git(
        clone,
        "config",
        f"filter.{driver}.clean",
        "git-lfs clean -- %f" if driver == "lfs" else "tr a-z n-za-m",
    )
    os.utime(box.write(clone / "a.txt", "Hello\n"), (1000, 1000))
    box.repos.commit(clone, files={".gitattributes": f"*.txt filter={driver}\n"})
    box.git(clone, "push", "-q", "--no-verify")
    if text:
        box.write(clone / "a.txt", text)
    else:
        os.utime(
            clone / ".git/index", (1000, 1000)
        )  # written in the same instant, so git reads the file again
    assert codes(box.row("clones", clone)) == expected


def test_a_submodules_filter_does_not_run_either(box):
    _, clone = box.site()
    library = box.repos.remote("library", [("Start", {"a.md": "a", ".gitattributes": "*.md filter=own\n"})])
    box.git(clone, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library)
    box.git(clone / "library", "config", "filter.own.clean", TRAP)
    os.utime(clone / "library/a.md", (1, 1))
    assert "clone.dirty" in codes(box.row("clones", clone))
    assert not (box.home / "ran").exists()


def test_a_purged_commit_is_not_kept_alive_in_the_clone(box):
    remote, clone = box.site()
    box.repos.advance(remote)
    purged = box.tip(remote)
    assert box.row("clones", clone).fields["behind"] == 1
    assert box.run("git", "cat-file", "-e", purged, cwd=clone).returncode != 0


@pytest.fixture
def behind_a_login(box, http_git):
    def make(count, password):
        box.git(box.home, "config", "--global", "credential.helper", "store")
        remote = box.repos.remote("site")
        first = box.repos.clone(remote, "site0")
        for number in range(count):
            (remote.parent / f"site{number}.git").symlink_to(remote)
            clone = box.home / f"site{number}"
            if number:
                shutil.copytree(first, clone)
            box.git(clone, "remote", "set-url", "origin", http_git.url(remote.with_name(f"site{number}.git")))
        return box.write(".git-credentials", f"http://bot:{password}@127.0.0.1:{http_git.port}\n")

    return make


def test_a_dead_token_is_kept_and_tried_only_twice(box, http_git, behind_a_login):
    saved = behind_a_login(20, "revoked-token")
    before = saved.read_text()
    rows = box.panel("clones").rows
    assert {code for row in rows for code in codes(row)} == {"clone.login_refused"}
    assert sum("not asked, since" in row.summary for row in rows) >= 17
    assert http_git.refusals <= 6  # each try is one 401 without the login and one with it
    box.config('[pass.p]\nclone = "~/site0"\nbranches_free = ["new"]')
    box.cli("pass", "p")
    box.guard(box.home / "site0")
    box.repos.commit(box.home / "site0")
    box.cli("show", box.park(box.home / "site0"))
    assert saved.read_text() == before


def test_one_clones_dead_token_costs_no_other_its_answer(box, http_git, behind_a_login):
    saved = behind_a_login(8, http_git.password)
    written_at = modified(saved)
    for name in ("site0", "site1", "site2"):
        url = box.git(box.home / name, "remote", "get-url", "origin")
        box.git(box.home / name, "remote", "set-url", "origin", url.replace("://", "://bot:revoked-token@"))
    assert sorted(row.verdict for row in box.panel("clones").rows) == ["ok"] * 5 + ["unknown"] * 3
    assert modified(saved) == written_at


def test_a_fetch_that_is_too_slow_leaves_nothing_and_still_says_that_the_tips_differ(box):
    remote, clone = box.site()
    box.repos.advance(remote, noise(300_000))
    box.git(clone, "remote", "set-url", "origin", f"file://{remote}")
    box.git(
        clone,
        "config",
        "--global",
        "uploadpack.packObjectsHook",
        box.program("slow", '"$@" | head -c 200000; sleep 60'),
    )
    box.config('[clones]\ntimeout = "3s"')
    before = everything_in(clone)
    row = box.row("clones", clone)
    assert row.summary.startswith("differs from origin, distance unknown: timed out after 3 s")
    assert row.fields["remote_head"] == box.tip(remote)
    assert (everything_in(clone), cached_bytes(box)) == (before, 0)


def test_the_cache_takes_only_what_is_new_keeps_to_its_size_and_survives_damage(box, monkeypatch):
    (first, one), (second, two) = box.site("one"), box.site("two")
    box.repos.advance(first, noise(50_000))
    box.panel("clones")
    once = cached_bytes(box)
    box.repos.advance(first)
    assert box.row("clones", one).fields["behind"] == 2
    assert 50_000 < once < cached_bytes(box) < once + 5_000

    monkeypatch.setattr(object_cache, "MOST_BYTES", 100_000)
    box.repos.advance(second, noise(50_000))
    assert box.row("clones", two).fields["behind"] == 1
    assert 50_000 < cached_bytes(box) < 100_000

    box.panel("clones")
    for pack in box.state.glob("cache/*/pack/*"):
        pack.unlink()
    until(lambda: [row.fields["behind"] for row in box.panel("clones").rows] == [2, 1])


def test_unrelated_history_is_named_and_no_reset_is_offered(box):
    _, clone = box.site()
    box.git(
        clone, "remote", "set-url", "origin", box.repos.remote("other", [("Another project", {"a": "a"})])
    )
    row = box.row("clones", clone)
    assert (codes(row), list(offers("clones", row))) == ({"clone.unrelated"}, [])
    assert "shares no history" in box.cli("pass", cwd=clone).stdout


@pytest.fixture
def without_polls(monkeypatch):
    for poll in ("HERMES_EVERY", "CLONES_EVERY"):
        monkeypatch.setattr(watcher, poll, 3600)


@pytest.mark.parametrize(
    ("module", "function"), [(sweep, "read_clone"), (sweep, "compare"), (remotes.Remotes, "list_tip"), (remotes.Remotes, "with_history")]
)  # fmt: skip
async def test_an_exception_in_a_sweep_is_shown_and_r_recovers(
    box, monkeypatch, without_polls, module, function
):
    box.site()

    def broken(*_):
        raise RuntimeError("a slip")

    async with console(size=(160, 45)) as terminal:
        await terminal.see("in sync with origin")
        with monkeypatch.context() as patch:
            patch.setattr(module, function, broken)
            await terminal.press("r")
            await terminal.see("RuntimeError: a slip")
        await terminal.press("r")
        await terminal.see("in sync with origin")


async def test_a_panel_whose_measurement_hangs_stops_being_green(box, monkeypatch):
    box.profiles.create("writer")
    for name in ("HUNG_AFTER", "CLONES_EVERY", "HERMES_EVERY"):
        monkeypatch.setattr(watcher, name, 0.5)
    async with console(size=(160, 45)) as terminal:
        await terminal.see("2 registered")
        released = threading.Event()

        def hung(*arguments):
            released.wait(60)
            return read_listing(*arguments)

        monkeypatch.setattr("holdshort.survey.hermes.read_listing", hung)
        try:
            await terminal.see("2 Profiles · unknown", "not measured since")
        finally:
            released.set()
        await terminal.see("2 registered")


async def test_the_console_learns_what_any_other_look_finds(box, without_polls):
    remote, clone = box.site()
    async with console(size=(160, 45)) as terminal:
        await terminal.see("in sync with origin")
        for behind, look in enumerate(("pass", "status"), 1):
            box.repos.advance(remote)
            box.cli(look, cwd=clone)
            await terminal.wait(
                lambda behind=behind: f"{behind} behind (git" in terminal.text.splitlines()[2]
            )
        shutil.rmtree(remote)
        box.cli("pass", cwd=clone)
        await terminal.wait(lambda: "fetch failed" in terminal.text.splitlines()[2])


async def test_edits_to_the_clone_settings_need_no_restart(box, without_polls):
    box.site()
    host = box.host()
    async with console(host) as terminal:
        await terminal.see("in sync with origin")
        asking = host._watcher.survey.clones.sweep.remotes
        box.config('[clones]\ntimeout = "7s"\nshare_ssh = false')
        await terminal.wait(lambda: (asking.deadline, asking.connections.share) == (7, False))


@pytest.mark.parametrize(
    ("gone", "guard"),
    [(".local", "clone"), (".local", "profile"), (".local/state/holdshort", "clone out of sight"), (".local/state/holdshort/holdshort.db", "clone")],
)  # fmt: skip
def test_a_store_that_has_gone_under_guards_is_not_made_again_in_silence(box, gone, guard):
    clone = box.repos.clone(box.repos.remote("site"), ".hidden/site" if "sight" in guard else "site")
    box.profiles.create("writer")
    what = ("profile", "writer") if guard == "profile" else ("clone", clone)
    box.cli("guard", *what)
    box.run("rm", "-r", gone)

    result = box.cli("queue")
    assert (result.returncode, "it has gone" in result.stderr) == (1, True)
    assert box.cli("status").returncode == 1
    assert "sight" in guard or "its store has gone" in box.cli("status", f"{guard}s").stdout
    assert not (box.state / "holdshort.db").exists()
    assert "a new one is started" in box.cli("guard", *what).stderr
    assert box.cli("queue").returncode == 0


def test_without_guards_a_store_is_simply_made_again(box):
    _, clone = box.site()
    box.cli("guard", "clone", clone)
    box.cli("guard", "clone", clone, "--remove")
    shutil.rmtree(box.state)
    assert box.cli("queue").returncode == 0
