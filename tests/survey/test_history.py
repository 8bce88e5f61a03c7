import json
import shutil
import subprocess
import time

import pytest

from holdshort.model.events import Query
from holdshort.text import iso

from support import codes, console, until

DAY = 86400


@pytest.fixture
def travel(monkeypatch):
    """Sets the clock that measurements are stamped with to so many days ago."""
    real = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: real() - days * DAY)


def edit_jobs(box, change):
    path = box.profiles.root / "cron/jobs.json"
    path.write_text(json.dumps({"jobs": change(json.loads(path.read_text())["jobs"])}))


def told(box, *flags):
    return [
        (each["kind"], each.get("code") or each.get("field") or each["subject"])
        for each in box.json("log", *flags)["events"]
    ]


def test_a_week_of_drift_reads_back(box, travel):
    remote, clone = box.site()
    home = box.profiles.create("default", api=True)
    (gateway,) = box.profiles.start("default")
    job = box.profiles.job(
        "default",
        "digest",
        next_run_at=iso(time.time() + DAY).replace(":00+", ":01+"),
        schedule={"kind": "interval", "minutes": 9000},
    )
    week = {
        7: lambda: None,
        6: lambda: box.repos.advance(remote),
        5: lambda: box.git(clone, "pull", "-q"),
        4: lambda: edit_jobs(
            box, lambda jobs: [jobs[0] | {"prompt": "Other", "schedule": {"kind": "interval", "minutes": 5}}]
        ),
        3: lambda: edit_jobs(box, lambda jobs: []),
        2: lambda: (
            gateway.kill(),
            gateway.wait(),
            box.write(home / "config.yaml", "model: {default: b/c, provider: openrouter}"),
        ),
        1: lambda: box.git(remote, "update-ref", "refs/heads/main", "main~1"),
    }
    for days, event in week.items():
        event()
        travel(days)
        box.snapshot()
        box.snapshot()  # changes, not samples
    travel(0)
    assert sorted(told(box, "--since", "6.5d", "--until", "5.5d")) == [
        ("appeared", "clone.behind"),
        ("changed", "remote_head"),
    ]
    assert told(box, "--row", clone, "--since", "5.5d") == [
        *(("changed", "head"), ("cleared", "clone.behind")),
        *(
            ("changed", "remote_head"),
            ("forced", "remote_head"),
            ("appeared", "clone.force_pushed"),
            ("appeared", "clone.ahead"),
        ),
    ]
    assert told(box, "--row", job) == [
        ("changed", "timing"),
        ("changed", "prompt_digest"),
        ("vanished", job),
        ("appeared", "cron.vanished"),
    ]
    assert told(box, "--row", "default", "--kind", "changed") == [("changed", "pid"), ("changed", "model")]
    (crash,) = box.row("gateways", "default").findings
    assert abs(crash.since - (time.time() - 2 * DAY)) < 60 and "since" in box.cli("status", "gateways").stdout
    assert box.panel("cron").rows == () and told(box, "--limit", "1") == [("cleared", "cron.vanished")]


def test_a_failed_measurement_is_never_things_disappearing(box):
    remote, clone = box.site()
    box.repos.advance(remote)
    home = box.profiles.create("default")
    box.profiles.job("default", "digest")
    box.write(".crontab", "@daily backup\n")
    since = box.snapshot().panel("clones").rows[0].findings[0].since
    files = {
        path: path.read_text()
        for path in (home / "cron/jobs.json", home / "config.yaml", remote / "HEAD", box.bin / "crontab")
    }
    start = time.time()
    for broken in (True, False):
        for path, text in files.items():
            path.write_text("#!/bin/sh\n{" if broken else text)
        box.snapshot()
    events = box.host().log(Query(start)).events
    assert {each.kind for each in events} == {"appeared", "cleared"}
    assert {each.data["code"] for each in events} == {
        "file.malformed",
        "file.unreadable",
        "clone.fetch_failed",
    }
    assert box.row("clones", clone).findings[0].since == since


def test_a_clone_that_is_deleted_vanishes_and_one_that_is_only_ignored_does_not(box):
    (_, gone), _ = box.site("gone"), box.site("ignored")
    box.panel("clones")
    shutil.rmtree(gone)
    box.config('[clones]\nignore = ["ignored"]')
    box.panel("clones")
    assert told(box) == [("vanished", str(gone))]


def test_a_flapping_gateway(box):
    box.profiles.create("writer", api=True)
    seen = []
    for _ in range(5):
        (gateway,) = box.profiles.start("writer")
        seen.append(codes(box.row("gateways", "writer")))
        gateway.kill()
        gateway.wait()
    assert seen == [set()] * 4 + [{"gateway.flapping"}]


def test_an_approved_rewrite_is_no_alarm_and_a_move_without_approval_says_so(box):
    remote, clone = box.guarded()
    box.panel("clones")
    box.git(clone, "commit", "-q", "--amend", "-m", "Rewritten")
    box.approve(box.park(clone, "--force"), "--confirm", "main")
    assert box.row("clones", clone).verdict == "ok"
    box.repos.advance(remote)
    box.panel("clones")
    moves = [each["summary"] for each in box.json("log")["events"] if each.get("field") == "remote_head"]
    assert ["outside approval" in each for each in moves] == [False, True]


def test_history_is_pruned_and_the_approval_log_is_not(box, travel):
    _, clone = box.site()
    box.write(clone / "draft", "")
    travel(500)
    request = box.json("park", "--", "true")["id"]
    box.panel("clones")
    box.host().reject(request, "long ago")
    travel(0)
    (clone / "draft").unlink()
    box.panel("clones")
    assert told(box) == [("rejected", request), ("parked", request), ("cleared", "clone.dirty")]


def test_a_changed_tool_is_recorded(box):
    box.config('[toolchain]\ntools = ["mine"]')
    for version in ("1.0", "2.0"):
        box.program("mine", f"echo mine {version}")
        box.cli("toolchain", "write")
    assert "tool mine  version mine 1.0 → mine 2.0" in box.cli("log").stdout


def test_a_snoozed_finding_stays_visible_expires_and_never_unblocks_a_pass(box, travel):
    remote, clone = box.site()
    shutil.rmtree(remote)
    assert box.cli("status").returncode == 1
    assert box.cli("snooze", clone, "clone.dirty", "--for", "1d", "--reason", "x").returncode == 1
    assert (
        box.json("snooze", clone, "clone.fetch_failed", "--for", "1d", "--reason", "moving")["snoozes"][0][
            "reason"
        ]
        == "moving"
    )
    status = box.json("status")
    assert (
        status["exit"],
        status["clones"][0]["verdict"],
        status["clones"][0]["findings"][0]["verdict"],
    ) == (0, "warn", "unknown")
    assert "z ~/site" in box.cli("status").stdout and box.cli("pass", cwd=clone).returncode == 1
    travel(-2)
    assert box.row("clones", clone).status == "unknown"
    assert box.json("snooze", clone, "clone.fetch_failed", "--remove")["snoozes"] == []


def test_compare_shows_only_what_differs_and_secrets_only_as_set(box):
    box.config("[toolchain]\ntools = []")
    for name in ("default", "a", "b"):
        box.profiles.create(name, "x/odd" if name == "b" else "x/usual", TOKEN=f"secret-of-{name}")
    box.write(
        ".hermes/profiles/a/config.yaml",
        "model: {default: x/usual, provider: openrouter, api_key: short}\nagent: {max_turns: 9}",
    )
    rows = {row["key"]: (row["values"], row["odd"]) for row in box.json("compare")["rows"]}
    assert rows == {
        "model": ({"default": "x/usual", "a": "x/usual", "b": "x/odd"}, ["b"]),
        "model.api_key": ({"default": "unset", "a": "set", "b": "unset"}, ["a"]),
        "agent.max_turns": ({"default": "unset", "a": "9", "b": "unset"}, ["a"]),
    }
    assert "! x/odd" in box.cli("compare").stdout and box.cli("compare", "a", "B").returncode == 1


def test_watch_notifies_of_a_change_of_verdict_and_ends_on_sigterm(box):
    _, clone = box.site()
    box.config('[toolchain]\ntools = []\n[notify]\ncommand = ["sh", "-c", "cat >> ~/told"]')
    box.write(clone / "draft", "")
    watcher = box.spawn(["holdshort", "watch"], stdout=subprocess.PIPE)
    assert b"1 uncommitted change" in watcher.stdout.readline()
    (clone / "draft").unlink()
    until(lambda: "~/site: warn → ok" in box.run("cat", "told").stdout)
    watcher.terminate()
    assert watcher.wait(5) == 143


def test_prometheus_text(box):
    remote, clone = box.site('a "b"')
    box.repos.advance(remote, 2)
    lines = box.cli("status", "--format", "prometheus").stdout.splitlines()
    escaped = str(clone).replace('"', '\\"')
    assert any(
        each.startswith("holdshort_clone_behind_commits{") and each.endswith(f'id="{escaped}"}} 2')
        for each in lines
    )
    assert any('panel="clones",verdict="warn"} 1' in each for each in lines) and len(set(lines)) == len(lines)


async def test_the_console_opens_with_what_changed_and_leads_to_history_snooze_and_compare(box):
    box.config("[toolchain]\ntools = []")
    remote, _ = box.site()
    box.site("other")
    box.profiles.create("writer")
    async with console() as terminal:
        await terminal.settled()
    box.repos.advance(remote)
    box.cli("park", "--", "true")
    async with console() as terminal:
        await terminal.see("2 new (h)")
        await terminal.press("h")
        await terminal.see("remote tip", "parked")
        await terminal.press("o")
        await terminal.see("History · ~/site")
        await terminal.gone("true (in ~)")
        await terminal.press("escape", "z")
        await terminal.type("later")
        await terminal.see("z ~/site", "1 snoozed")
        await terminal.press("c")
        await terminal.see("2 profiles", "nous/hermes-4-70b")
