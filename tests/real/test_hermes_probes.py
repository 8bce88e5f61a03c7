"""The probes against profiles, jobs and gateways that Hermes itself made."""

import json
import signal
import socket

import psutil
import pytest
from msgspec.structs import replace

from holdshort.verdicts.fixes import offers
from holdshort_probes import api

from real_hermes import RELEASES, RealHermes
from servers import serving
from support import codes, until

SERVED = ("alpha", "beta")

on_each_release = pytest.mark.parametrize("release", RELEASES)


def findings(box):
    rows = (*box.panel("gateways").rows, *box.panel("cron").rows)
    return {row.id: codes(row) for row in rows if row.findings}


@on_each_release
def test_a_healthy_host_has_no_finding_and_measuring_it_changes_nothing(box, release, monkeypatch):
    hermes = RealHermes(box, release)
    _, clone = box.site()
    hermes.create("writer", **hermes.api())
    box.write(hermes.home("writer") / "config.yaml", hermes.config + "gateway: {standalone: true}\n")
    box.write(hermes.home("writer") / "scripts/report.sh", "echo all quiet\n")
    job = hermes.job("writer", "report", "--script", "report.sh", "--no-agent", "--workdir", clone)
    hermes("writer", "cron", "run", job)
    (gateway,) = hermes.start("writer")

    status = box.json("status")
    assert (status["exit"], status["verdict"]) == (0, "ok"), status
    assert [(row["id"], row["model"]) for row in status["profiles"]] == [
        ("default", "scripted"),
        ("writer", "scripted"),
    ]
    assert [(row["pid"], len(row["listeners"])) for row in status["gateways"]] == [
        (None, 0),
        (gateway.pid, 1),
    ]
    assert [(row["id"], row["workdir"]) for row in status["cron"]] == [(f"writer/{job}", str(clone))]
    runs, output, _ = box.host().detail("cron", f"writer/{job}")
    assert "completed" in runs.lines[1] and "all quiet" in output.lines

    version = box.host().traits().host["hermes"]
    assert f"v{version} " in hermes("default", "--version")

    def home():
        return {
            path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
            for path in hermes.home("default").rglob("*")
        }

    monkeypatch.setattr(api, "HEALTH_DEADLINE", 0.1)
    gateway.send_signal(signal.SIGSTOP)  # so that any write is ours
    until(lambda: psutil.Process(gateway.pid).status() == psutil.STATUS_STOPPED)
    before = home()
    box.snapshot()
    for panel, row in (("cron", f"writer/{job}"), ("gateways", "writer")):
        box.host().detail(panel, row)
    assert home() == before

    gateway.kill()
    gateway.wait()
    assert box.row("gateways", "writer").summary == f"down: pid file names {gateway.pid}, which is gone"
    assert codes(box.row("cron", f"writer/{job}")) == {"cron.not_ticked"}


@on_each_release
def test_a_gateway_that_finds_its_port_taken(box, release):
    hermes = RealHermes(box, release)
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        hermes.set_env("default", **hermes.api() | {"API_SERVER_PORT": port})
        (gateway,) = hermes.start("default")
        assert gateway.wait(30) == 78
        assert f"failed to start: port {port} is held by pid" in box.row("gateways", "default").summary


@on_each_release
def test_an_api_that_is_enabled_without_a_key(box, release):
    hermes = RealHermes(box, release)
    hermes.set_env("default", API_SERVER_ENABLED="true", API_SERVER_PORT=box.port())
    (keyless,) = hermes.start("default")
    panel = box.panel("gateways")
    assert panel.headline == "1 process, 0 listening"
    assert panel.row("default").fields["pid"] == keyless.pid
    assert panel.row("default").summary == "no listener: API enabled, but no key is set"


@on_each_release
def test_a_changed_model_is_a_finding_only_where_the_run_is_refused(box, release):
    models_asked = set()

    def note_the_model(request, body):
        if request.path != "/v1/chat/completions":
            return 404, {}, b""
        models_asked.add(json.loads(body)["model"])
        return 400, {}, b""  # which ends the run at once

    with serving(note_the_model) as port:
        RealHermes(box, release, port)  # it settles where the home is
        old = RealHermes(box, "0.19", port)  # only this release takes a snapshot
        job = old.job("default", "digest", "--workdir", box.home)
        hermes = RealHermes(box, release, port)
        box.write(hermes.home("default") / "config.yaml", hermes.config.replace("scripted", "another"))
        hermes.start("default")
        foreseen = codes(box.row("cron", f"default/{job}"))
        hermes("default", "cron", "run", job)
    if release == "0.19":
        assert foreseen == {"cron.model_changed"}
        assert "drift" in hermes.jobs("default")[0]["last_error"]
    else:
        assert foreseen == set()
        assert models_asked == {"another"}


@pytest.mark.parametrize("with_api", [False, True])
def test_a_host_for_three_profiles_from_its_start_to_its_death(box, with_api):
    hermes = RealHermes(box, "current")
    hermes.set_env("default", **hermes.api() if with_api else {})
    for name in SERVED:
        hermes.create(name, API_SERVER_KEY=hermes.api()["API_SERVER_KEY"])
    jobs = [f"{name}/{hermes.job(name, name, '--workdir', box.home)}" for name in SERVED]
    host = box.spawn(["hermes", "-p", "default", "gateway", "run"], cwd=box.home)
    until(lambda: hermes.state("default"), patience=90)

    def has_ticked_without_an_alarm():
        assert findings(box) in ({}, {"default": {"gateway.starting"}})
        return (hermes.home("beta") / "cron/ticker_last_success").exists()

    until(has_ticked_without_an_alarm, patience=90)
    assert [row.summary for row in box.snapshot().rows if row.findings] == []

    def all_fail(code):
        return {name: {code} for name in ("default", *SERVED)} | {job: {"cron.not_ticked"} for job in jobs}

    host.send_signal(signal.SIGSTOP)
    until(lambda: psutil.Process(host.pid).status() == psutil.STATUS_STOPPED)
    assert findings(box) == all_fail("gateway.unresponsive")
    host.kill()
    host.wait()
    assert findings(box) == all_fail("gateway.crashed")


def test_a_served_profile_is_edited_paused_and_parked(box):
    hermes = RealHermes(box, "current")
    sms = {"TWILIO_ACCOUNT_SID": "AC1", "TWILIO_AUTH_TOKEN": "dummy", "SMS_WEBHOOK_URL": "http://127.0.0.1/"}
    hermes.set_env("default", **hermes.api())
    hermes.create("alpha", **sms, TWILIO_PHONE_NUMBER="+15550100")
    hermes.create("beta", **sms | {"TWILIO_ACCOUNT_SID": "AC2", "TWILIO_AUTH_TOKEN": "other"})
    job = f"alpha/{hermes.job('alpha', 'digest', '--workdir', box.home)}"
    hermes.start("default")
    assert findings(box) == {"beta": {"gateway.platform_down"}}
    hermes("beta", "gateway", "stop")
    until(lambda: findings(box) == {})

    hermes.set_env("alpha", **sms, TWILIO_PHONE_NUMBER="+15550101")
    assert box.row("gateways", "alpha").summary == ".env changed since sms connected"
    hermes("alpha", "gateway", "restart")
    until(lambda: "sms reports connected" in dict(box.row("gateways", "alpha").evidence).values())
    assert findings(box) == {}

    hermes("alpha", "pause")
    assert findings(box) == {row: {"gateway.paused"} for row in ("alpha", job)}
    hermes("alpha", "resume")
    hermes("default", "pause")
    assert findings(box) == {row: {"gateway.paused"} for row in ("default", "alpha", job)}
    hermes("default", "resume")

    hermes("alpha", "gateway", "stop")
    until(lambda: findings(box) == {"alpha": {"gateway.jobs_waiting"}, job: {"cron.not_ticked"}})
    hermes("alpha", "gateway", "start")
    assert findings(box) == {}


def test_a_0_19_multiplexer_serves_a_profile_without_ticking_it(box):
    hermes = RealHermes(box, "0.19")
    hermes.create("alpha")
    hermes.set_env("default", **hermes.api())
    box.write(".hermes/config.yaml", hermes.config + "gateway: {multiplex_profiles: true}\n")
    job = hermes.job("alpha", "digest", "--workdir", box.home)
    (host,) = hermes.start("default")
    assert box.row("gateways", "alpha").summary == f"served by default, pid {host.pid}"
    assert "default serves this profile but does not tick it" in box.row("cron", f"alpha/{job}").summary
    assert box.json("pass", "--gateway", "alpha")["ok"] is False


def test_fixes_go_through_hermes_and_are_read_back(box):
    hermes = RealHermes(box, "0.19")
    hermes.set_env("default", **hermes.api())
    key = f"default/{hermes.job('default', 'digest')}"
    (old,) = hermes.start("default")

    def fix(panel, row_id, name, **values):
        offer = next(each for each in offers(panel, box.row(panel, row_id)) if each.name == name)
        request = box.host().fix(replace(offer, **values))
        return box.host().wait(request.id, 100, lambda _: None)

    assert fix("cron", key, "workdir", value="~").note == "jobs.json says enabled, workdir ~"
    assert fix("cron", key, "pause").state == "done" and hermes.jobs("default")[0]["enabled"] is False
    try:
        restarted = fix("gateways", "default", "restart")
    finally:
        new = json.loads((hermes.home("default") / "gateway.pid").read_text())["pid"]
        psutil.Process(new).kill()
    assert old.wait(5) is not None and restarted.note.startswith(f"pid {new} listens on 127.0.0.1:")
