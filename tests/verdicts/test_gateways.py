"""With stand-in processes that hold real locks and sockets. Formats newer than 0.19 are written as files."""

import json
import os
import signal
import socket
import time

import psutil
import pytest

from holdshort.survey.hermes import Hermes
from holdshort.text import iso
from holdshort.verdicts.gateways import judge_gateways, reach
from holdshort_probes import api, units
from holdshort_probes.kernel import Listener, read_process
from stand_ins import edit, sleeper

from support import Box, codes, until


def running(box, name="writer", **env):
    box.profiles.create(name, **env or {"api": True})
    return box.profiles.start(name)[0]


def judged_later(name, seconds):
    return judge_gateways(Hermes().gateways, {}, (), "", time.time() + seconds).row(name)


def test_a_listening_gateway_is_ok_however_old_its_state_file(box):
    gateway = running(box)
    os.utime(box.profiles.home("writer") / "gateway_state.json", (1, 1))
    edit(box, "writer", "gateway_state.json", pid=1, updated_at="2020-01-01T00:00:00+00:00")
    panel = box.panel("gateways")
    row = panel.row("writer")
    assert (row.verdict, row.fields["pid"], panel.headline) == ("ok", gateway.pid, "1 process, 1 listening")
    assert (
        row.summary == f"{row.fields['listeners'][0]} (loopback)"
        and "answered 200" in dict(row.evidence)["/health"]
    )


def test_a_gateway_is_found_by_its_lock_when_its_files_are_gone_and_a_second_is_a_duplicate(box):
    first = running(box)
    for file in box.profiles.home("writer").glob("gateway*"):
        file.unlink()
    assert box.row("gateways", "writer").fields["pid"] == first.pid
    (second,) = box.profiles.start("writer")
    assert f"duplicate: pids {first.pid} and {second.pid}" in box.row("gateways", "writer").summary


def test_a_gateway_of_another_root_is_not_ours(box):
    box.profiles.create("writer")
    with Box() as other:
        running(other)
        panel = box.panel("gateways")
    assert panel.headline == "0 processes, 0 listening" and panel.row("writer").fields["pid"] is None


@pytest.mark.parametrize(
    ("key", "cause"), [("", "no key is set"), ("short", "its key is under 16 characters")]
)
def test_enabled_but_without_a_usable_key(box, key, cause):
    running(box, API_SERVER_ENABLED="true", API_SERVER_KEY=key, API_SERVER_PORT=box.port())
    row = box.row("gateways", "writer")
    assert (row.verdict, row.summary, row.fields["listeners"]) == (
        "fail",
        f"no listener: API enabled, but {cause}",
        [],
    )


def test_a_port_clash_names_the_sibling_that_holds_it(box):
    port = box.port()
    holder = running(box, "first", api=True, API_SERVER_PORT=port)
    running(box, "second", api=True, API_SERVER_PORT=port)
    assert codes(box.row("gateways", "first")) == {"gateway.port_shared"}
    row = box.row("gateways", "second")
    assert row.verdict == "fail" and f"port {port} is held by first (pid {holder.pid})" in row.summary


def test_a_stranger_on_the_port_is_named_and_never_probed(box):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        box.profiles.create("writer", api=True, API_SERVER_PORT=stranger.getsockname()[1])
        assert f"pid {os.getpid()}" in box.row("gateways", "writer").summary
        box.profiles.start("writer")
        assert f"is held by pid {os.getpid()}" in box.row("gateways", "writer").summary
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()


def test_no_api_warns_only_where_most_listen_and_it_is_not_declared(box):
    running(box, "quiet", X=1)
    row = box.row("gateways", "quiet")
    assert row.verdict == "ok" and "a restart will not bind one" in row.summary
    running(box, "a")
    running(box, "b")
    assert codes(box.row("gateways", "quiet")) == {"gateway.no_api"}
    box.config('[gateways]\nno_api = ["quiet"]')
    assert box.row("gateways", "quiet").verdict == "ok"


def test_a_port_with_the_api_off(box):
    running(box, API_SERVER_PORT=box.port())
    assert codes(box.row("gateways", "writer")) == {"gateway.api_off"}


def test_a_frozen_gateway_keeps_its_socket_and_fails(box, monkeypatch):
    monkeypatch.setattr(api, "HEALTH_DEADLINE", 0.2)
    gateway = running(box)
    gateway.send_signal(signal.SIGSTOP)
    until(lambda: read_process(gateway.pid).frozen)
    row = box.row("gateways", "writer")
    assert codes(row) == {"gateway.unresponsive"} and "no answer in 0.2 s" in dict(row.evidence)["/health"]


def test_heartbeats(box):
    running(box)
    assert judged_later("writer", 60).verdict == "ok"
    assert "stalled: no heartbeat since" in judged_later("writer", 7200).summary
    edit(box, "writer", "state/gateway.heartbeat", pid=1, updated_at=iso(time.time() + 300))
    assert judged_later("writer", 300).summary == "stalled: its heartbeat dates from an earlier process"
    box.write(box.profiles.home("writer") / "state/gateway.heartbeat", "{")
    assert judged_later("writer", 300).verdict == "unknown"


def test_a_zombie_a_dead_pid_and_a_reused_pid_are_each_named(box):
    gateway = running(box)
    gateway.kill()
    until(lambda: read_process(gateway.pid).zombie and psutil.Process(gateway.pid).num_threads() == 1)
    assert box.row("gateways", "writer").summary.endswith("which is a zombie")
    gateway.wait()
    row = box.row("gateways", "writer")
    assert (row.verdict, row.summary, row.fields["pid"]) == (
        "fail",
        f"down: pid file names {gateway.pid}, which is gone",
        None,
    )
    edit(box, "writer", "gateway.pid", pid=sleeper(box).pid, start_time=0)
    assert box.row("gateways", "writer").summary.endswith("which is now sleep")


def test_a_clock_step_does_not_make_it_another_process(box, monkeypatch):
    box.profiles.create("writer")
    process = read_process(sleeper(box).pid)
    box.write(
        ".hermes/profiles/writer/gateway.pid",
        json.dumps({"pid": process.pid, "start_time": process.start_ticks}),
    )
    monkeypatch.setattr(psutil.Process, "create_time", lambda _: process.started_at + 3600)
    assert box.row("gateways", "writer").fields["pid"] == process.pid


def test_stopped_on_purpose_is_ok_unless_jobs_wait(box):
    box.write(
        box.profiles.create("writer") / "gateway_state.json", '{"pid": 4194000, "gateway_state": "stopped"}'
    )
    assert box.row("gateways", "writer").summary == "stopped on purpose"
    box.profiles.job("writer", "publish")
    assert codes(box.row("gateways", "writer")) == {"gateway.jobs_waiting"}


def test_served_profiles_count_on_newer_releases_but_need_the_flag_on_0_19(box):
    host = running(box, "default")
    box.profiles.create("alpha")
    edit(box, "default", "gateway_state.json", served_profiles=["default", "alpha"])
    assert box.row("gateways", "alpha").fields["pid"] is None
    edit(box, "default", "gateway_state.json", code_version="0.21.1")
    assert box.row("gateways", "alpha").summary == f"served by default, pid {host.pid}"


def test_platform_entries_count_only_if_this_process_wrote_them(box):
    running(box)
    for state, at, expected in [
        ("fatal", 1e9, set()),
        ("fatal", time.time(), {"gateway.platform_down"}),
        ("retrying", time.time(), {"gateway.platform_retrying"}),
        ("connected", time.time(), {"gateway.deaf"}),
    ]:
        edit(
            box,
            "writer",
            "gateway_state.json",
            platforms={"telegram": {"state": state, "updated_at": iso(at)}},
        )
        assert codes(box.row("gateways", "writer")) == expected
    assert "unproven" in dict(box.row("gateways", "writer").evidence)["Intake"]


def test_settings_saved_after_the_start(box):
    gateway = running(box)
    locked_at = (box.profiles.home("writer") / "gateway.lock").stat().st_mtime
    until(lambda: time.time() > max(read_process(gateway.pid).started_at + 1, locked_at) + 0.1)
    (box.profiles.home("writer") / "config.yaml").touch()
    assert box.row("gateways", "writer").summary == "config.yaml changed since it started"


@pytest.mark.parametrize("newer", [False, True])
def test_code_updated_after_the_start(box, newer):
    checkout = box.repos.clone(box.repos.remote("hermes"), ".hermes/hermes-agent")
    running(box)
    if newer:
        edit(box, "writer", "gateway_state.json", code_sha=box.tip(checkout))
    else:
        edit(box, "writer", "gateway.pid", argv=[f"{checkout}/venv/bin/hermes"])
    assert box.row("gateways", "writer").verdict == "ok"
    box.run(
        "git",
        "commit",
        "--allow-empty",
        "-m",
        "Update",
        cwd=checkout,
        env={"GIT_COMMITTER_DATE": iso(time.time() + 5)},
    )
    assert codes(box.row("gateways", "writer")) == {"gateway.old_code"}


def test_a_shared_bot_token_is_found_and_never_shown(box):
    running(box, "a", TELEGRAM_BOT_TOKEN="a-shared-dummy")
    box.profiles.create("b", TELEGRAM_BOT_TOKEN="a-shared-dummy")
    assert codes(box.row("gateways", "a")) == {"gateway.token_shared"}
    box.profiles.start("b")
    row = box.row("gateways", "b")
    assert (row.verdict, row.summary) == ("fail", "shares TELEGRAM_BOT_TOKEN with a")
    assert "a-shared-dummy" not in repr(Hermes().gateways)


def test_two_units_for_one_home_and_no_lingering(box, monkeypatch):
    monkeypatch.setattr(units, "LINGER", box.root)
    running(box)
    for name in ("hermes-gateway-writer", "hermes-legacy"):
        box.write(
            f".config/systemd/user/{name}.service",
            "[Service]\nExecStart=python -m hermes_cli.main --profile writer gateway run\n",
        )
        box.write(f".config/systemd/user/default.target.wants/{name}.service", "")
    row = box.row("gateways", "writer")
    assert codes(row) == {"gateway.duplicate", "gateway.no_linger"} and "hermes-legacy.service" in row.summary


@pytest.mark.parametrize(
    ("host", "label"),
    [
        ("::1", "loopback"),
        ("0.0.0.0", "all interfaces"),
        ("::", "all interfaces"),
        ("100.101.1.2", "tailnet"),
        ("192.168.1.5", "private"),
    ],
)
def test_the_reach_of_a_bind(host, label):
    assert reach(Listener(host, 1, None)) == label


def test_the_detail_has_the_end_of_the_log(box):
    box.write(
        box.profiles.create("writer") / "logs/gateway.log", "".join(f"line {n}\n" for n in range(100_000))
    )
    assert box.host().detail("gateways", "writer")[0].lines[-2:] == ("line 99998", "line 99999")
