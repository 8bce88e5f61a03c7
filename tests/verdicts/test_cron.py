import json
import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from msgspec.structs import replace

from holdshort.survey.hermes import Hermes
from holdshort.text import iso
from holdshort.verdicts.cron import judge_cron
from holdshort.verdicts.jobs import JobRecords
from holdshort.verdicts.schedulers import scheduler_of
from holdshort_probes.crontab import Crontab
from holdshort_probes.ledger import Ledger
from holdshort_probes.times import epoch
from stand_ins import edit, sleeper

from support import codes


@pytest.fixture
def home(box):
    path = box.profiles.create("writer")
    box.profiles.start("writer")
    return path


def ledger(home, key, *statuses, pid=4194000, hours_apart=1, error="boom"):
    with closing(sqlite3.connect(home / "cron/executions.db")) as db, db:
        db.execute(
            "CREATE TABLE executions (job_id, status, claimed_at, finished_at, error, pid, process_started_at)"
        )
        for age, status in enumerate(statuses, 1):
            at = iso(time.time() - age * hours_apart * 3600)
            row = (key.split("/")[1], status, at, None, error if status == "failed" else None, pid, None)
            db.execute("INSERT INTO executions VALUES (?, ?, ?, ?, ?, ?, ?)", row)


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({}, None, "at 05:00 on Monday through Friday (UTC)"),
        ({"schedule": {"kind": "interval", "minutes": 30}}, None, "every 30 min"),
        ({"enabled": False, "state": "paused", "workdir": None, "next_run_at": iso(1e9)}, None, "at 05:00"),
        ({"workdir": None}, "no_workdir", "starts wherever its gateway did"),
        ({"workdir": "/no/such/place"}, "workdir_gone", "has vanished"),
        ({"script": "gone.sh"}, "script_missing", "gone.sh is missing"),
        ({"script": "../config.yaml"}, "script_missing", "leads out"),
        ({"monitor_script": "gone.sh"}, "script_missing", "its monitor script gone.sh is missing"),
        ({"monitor_url": "http://127.0.0.1/feed"}, None, "at 05:00"),
        ({"next_run_at": iso(time.time() - 7300)}, "overdue", "2 h overdue"),
        (
            {"last_status": "error", "last_error": "HTTP 400\nmore", "failure_streak": 4},
            "failing",
            "4 times in a row: HTTP 400",
        ),
        ({"last_status": "blocked_config"}, "failing", "blocked_config"),
        ({"last_delivery_error": "chat not found"}, "undelivered", "ran, not delivered: chat not found"),
        ({"last_dispatch": {"lateness_seconds": 1900.5}}, "late", "31 min late"),
        ({"state": "paused"}, "paused_but_enabled", "still fires"),
        ({"next_run_at": None}, "no_next_run", "no next run is set"),
        ({"schedule": "0 5 * * *", "repeat": None}, "no_next_run", "cannot be read"),
    ],
)
def test_each_state_of_a_job(box, home, fields, code, words):
    row = box.row("cron", box.profiles.job("writer", "publish", **fields))
    assert codes(row) == ({f"cron.{code}"} if code else set()) and words in row.summary


def test_pins_are_shown_as_they_are(box, home):
    row = box.row("cron", box.profiles.job("writer", "publish", model="a/b"))
    assert (row.fields["profile"], row.fields["model"], dict(row.evidence)["Profile pin"]) == (
        None,
        "a/b",
        "unset",
    )


def test_the_ledger_gives_streaks_and_the_detail(box, home):
    key = box.profiles.job("writer", "publish", last_status="error", last_error="boom")
    ledger(home, key, "failed", "failed", "failed", "completed", "failed")
    box.write(home / "cron/output" / key.split("/")[1] / "2027-01-01_05-00-00.md", "## Error\nboom\n")
    assert box.row("cron", key).summary == "failed 3 times in a row: boom"
    runs, output, _ = box.host().detail("cron", key)
    assert runs.lines[0].startswith("✗ ✓ ✗ ✗ ✗") and (len(runs.lines), output.lines) == (
        6,
        ("## Error", "boom"),
    )


@pytest.mark.parametrize(("pid", "expected"), [(None, set()), (4194000, {"cron.abandoned", "cron.overdue"})])
def test_a_run_is_running_only_while_its_process_lives(box, home, pid, expected):
    key = box.profiles.job("writer", "publish", next_run_at=iso(time.time() - 600))
    ledger(home, key, "running", pid=pid or os.getpid())
    row = box.row("cron", key)
    assert (row.fields["running"], codes(row)) == (pid is None, expected)


def test_a_run_that_never_ends_does_not_excuse_the_next(box, home):
    key = box.profiles.job("writer", "publish", next_run_at=iso(time.time() - 600))
    ledger(home, key, "running", pid=os.getpid(), hours_apart=4)
    assert codes(box.row("cron", key)) == {"cron.overdue", "cron.long_run"}


def test_a_failure_that_only_the_ledger_has_is_shown_beside_the_claim(box, home):
    key = box.profiles.job("writer", "publish")
    ledger(home, key, "failed")
    assert box.row("cron", key).summary == "last run failed, by the ledger: boom (jobs.json says ok)"


def test_a_run_that_another_process_took_is_no_failure(box, home):
    key = box.profiles.job("writer", "publish")
    ledger(home, key, "failed", "completed", error="Fire claim lost; execution was not started.")
    assert codes(box.row("cron", key)) == set()


@pytest.mark.parametrize(
    ("fields", "refused"),
    [
        ({"model_snapshot": "Nous/Hermes-4-70B", "provider_snapshot": "openrouter"}, False),
        ({"model_snapshot": "old/model"}, True),
        ({"model_snapshot": "old/model", "model": "pinned/model"}, False),
        ({"provider_snapshot": "anthropic"}, True),
        ({"provider_snapshot": "custom"}, False),
    ],
)
def test_only_0_19_refuses_a_job_whose_model_has_changed(box, home, fields, refused):
    key = box.profiles.job("writer", "publish", **fields)
    assert codes(box.row("cron", key)) == ({"cron.model_changed"} if refused else set())
    edit(box, "writer", "gateway_state.json", hermes_home=str(home))
    assert codes(box.row("cron", key)) == set()


def test_jobs_in_a_profile_that_nothing_ticks_fail_before_they_are_due(box, home):
    assert (
        box.row("cron", box.profiles.job("default", "digest")).summary
        == "nothing ticks it: its gateway is down"
    )


def test_a_dead_ticker_beside_a_live_gateway(box, home):
    box.profiles.job("writer", "publish")
    hermes = Hermes()
    scheduler = scheduler_of(hermes.job_stores[-1], Ledger(), None, hermes.gateways, time.time() + 7200)
    assert scheduler.idle_because.startswith("its scheduler stalled")


def test_a_fresh_heartbeat_without_any_gateway_means_that_something_else_ticks(box):
    desktop_app = sleeper(box)
    box.write(box.profiles.create("default") / "cron/ticker_heartbeat", f"{time.time()} {desktop_app.pid}")
    key = box.profiles.job("default", "digest")
    assert box.row("cron", key).verdict == "ok"
    desktop_app.kill()
    desktop_app.wait()
    assert codes(box.row("cron", key)) == {"cron.not_ticked"}


def test_a_store_that_the_gateways_account_cannot_read(box, home):
    box.profiles.job("writer", "publish")
    hermes = Hermes()
    gateway = hermes.gateways.of("writer")
    other_account = replace(gateway, processes=(replace(gateway.process, uid=os.getuid() + 1),))
    gateways = replace(hermes.gateways, gateways=(other_account,))
    scheduler = scheduler_of(hermes.job_stores[-1], Ledger(), None, gateways, time.time())
    panel = judge_cron(hermes.listing, [scheduler], Crontab(False), JobRecords({}, {}), time.time())
    assert codes(panel.row("writer/jobs.json")) == {"cron.store_denied"}


def test_a_copied_store_warns_and_then_fails_once_both_are_ticked(box, home):
    key = box.profiles.job("writer", "publish")
    box.write(box.profiles.create("copy") / "cron/jobs.json", (home / "cron/jobs.json").read_text())
    assert codes(box.row("cron", key)) == {"cron.copied"}
    box.profiles.start("copy")
    assert [codes(row) for row in box.panel("cron").rows] == [{"cron.fires_twice"}] * 2


def test_jobs_and_prompts_lost_in_an_update(box, home):
    for number in range(18):
        box.profiles.job("writer", f"job {number}")
    text = (home / "cron/jobs.json").read_text()
    box.write(home / "state-snapshots/20270101-pre-update/cron/jobs.json", text)
    assert box.panel("cron").row("writer/jobs.json") is None
    box.write(home / "cron/jobs.json", json.dumps([json.loads(text)["jobs"][0] | {"prompt": "job 0"}]))
    summary = box.row("cron", "writer/jobs.json").summary
    assert "17 jobs gone" in summary and "1 prompt replaced" in summary


@pytest.mark.parametrize(("stored", "fault"), [("06:00", False), ("08:00", True)])
def test_a_next_run_at_the_wrong_hour_of_the_profiles_zone(box, home, stored, fault):
    box.write(home / "config.yaml", "timezone: Africa/Cairo")
    row = box.row(
        "cron",
        box.profiles.job("writer", "publish", "0 8 * * *", next_run_at=f"2099-01-05T{stored}:00+00:00"),
    )
    assert row.summary == (
        "fires at 10:00 EET, which is not in 0 8 * * *" if fault else "at 08:00 every day (Africa/Cairo)"
    )


def test_a_script_that_restarts_its_own_gateway(box, home):
    box.write(home / "scripts/heal.sh", "systemctl --user restart hermes-gateway-writer\n")
    assert codes(box.row("cron", box.profiles.job("writer", "heal", script="heal.sh"))) == {
        "cron.restarts_gateway"
    }


def test_the_crontab(box):
    box.program("crond", "# reads CRON_TZ")
    box.write(
        ".crontab",
        "MAILTO=me\n# note\n*/5 * * * *  backup --all\n@reboot start\nCRON_TZ=Asia/Tokyo\n@daily d\n61 * * * * bad\n",
    )
    rows = {row.fields["name"]: row for row in box.panel("cron").rows}
    assert all(row.id.startswith("crontab/") for row in rows.values()) and "cron.bad_line" in codes(
        rows["bad"]
    )
    assert time.time() < epoch(rows["backup --all"].fields["next_run_at"]) <= time.time() + 300
    assert (
        rows["d"].fields["next_run_at"].endswith("T15:00:00+00:00")
        and rows["start"].fields["next_run_at"] is None
    )
    shutil.copy(shutil.which("sleep"), box.bin / "cron")
    sleeper(box, "cron")
    assert box.row("cron", rows["d"].id).verdict == "ok"


def test_an_unreadable_crontab_is_unknown_and_no_cron_is_no_fault(box, monkeypatch):
    box.program("crontab", "echo 'You are not allowed to use this program' >&2; exit 1")
    assert [row.verdict for row in box.panel("cron").rows] == ["unknown"]
    monkeypatch.setenv("PATH", str(box.home))
    panel = box.panel("cron")
    assert not panel.rows and "cron is not installed" in panel.empty
