"""The probes against profiles, jobs and gateways that Hermes 0.19.0 itself made."""

import json
import signal
import socket

import psutil
from msgspec.structs import replace

from holdshort.verdicts.fixes import offers
from holdshort_probes import api

from real_hermes import RealHermes
from support import codes, until


def test_a_healthy_host_has_no_finding_and_measuring_it_changes_nothing(box, monkeypatch):
    hermes = RealHermes(box, "0.19")
    _, clone = box.site()
    hermes.create("writer", **hermes.api())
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


def test_without_a_key_and_with_its_port_taken(box):
    hermes = RealHermes(box, "0.19")
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        hermes.set_env("default", API_SERVER_ENABLED="true", API_SERVER_PORT=box.port())
        hermes.create("late", **hermes.api() | {"API_SERVER_PORT": port})
        keyless, late = hermes.start("default", "late")
        assert late.wait(30) == 78
        panel = box.panel("gateways")
    assert panel.headline == "1 process, 0 listening" and panel.row("default").fields["pid"] == keyless.pid
    assert panel.row("default").summary == "no listener: API enabled, but no key is set"
    assert f"failed to start: port {port} is held by pid" in panel.row("late").summary


def test_a_multiplexer_serves_a_profile_without_ticking_it(box):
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
