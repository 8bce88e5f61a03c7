"""What we assume of systemd, against a real one."""

import json
import sys
from pathlib import Path

import pytest

from holdshort.errors import Refused
from holdshort.verdicts.fixes import offers
from holdshort_probes.units import read_units

from real_systemd import CGROUP
from support import fact, until

UNITS = ".config/systemd/user"

AWKWARD_UNIT = {
    f"{UNITS}/hermes-gateway@.service": r"""
[Unit]
Description=Environment=X_NOT=1
[Service]
Type=oneshot
Environment=X_RESET=1
Environment=
Environment=X_A=1 X_B=2 "X_C=two words" X_D='it"s' \
; a comment inside a continuation
    X_E=%i/%I/%p/%N/%j/%%/%h/%t/%u X_F=a\x41\s\\b "X_G=a\"b" X_H=$X_A X_GONE=1 X_FILE=unit
#Environment=X_NOT=1
  Environment = X_SPACED=1
EnvironmentFile=-%h/missing
EnvironmentFile=%h/*.env
UnsetEnvironment=X_GONE X_A=other
ExecStart=/bin/false
""",
    f"{UNITS}/hermes-gateway@.service.d/50-run.conf": """
[Service]
ExecStart=
ExecStart=-%h/report "gateway" run $X_C ${X_C} a${X_A}b $$X_A $X_UNSET 'x y' ""
""",
    f"{UNITS}/hermes-gateway@a-b.service.d/20-same.conf": "[Service]\nEnvironment=X_SAME=instance",
    f"{UNITS}/hermes-.service.d/20-same.conf": "[Service]\nEnvironment=X_SAME=prefix X_HIDDEN=1",
    f"{UNITS}/hermes-.service.d/30-prefix.conf": "[Service]\nEnvironment=X_B=prefix",
    f"{UNITS}/service.d/10-all.conf": "[Service]\nEnvironment=X_ALL=1 X_B=all",
    f"{UNITS}/service.d/90-off.conf.bak": "[Service]\nEnvironment=X_NOT=1",
    ".local/share/systemd/user/service.d/10-all.conf": "[Service]\nEnvironment=X_HIDDEN=1",
    "a.env": r"""
# X_NOT=1
X_FILE = a  b # kept
export X_NOT=1
X_SINGLE='a\n
X_NOT=1'
X_DOUBLE="a\"b\n\$%h"
X_BARE=a\ b\
c"d"
""",
    f"{UNITS}/default.target.wants/hermes-gateway@a-b.service": "",
}


def start_unit(box, systemd, script):
    """As a oneshot service: when it returns, systemd has killed what it left behind."""
    box.write("script", f"#!/bin/sh\nPATH={box.env['PATH']}\n{script}", 0o755)
    box.write(f"{UNITS}/once.service", "[Service]\nType=oneshot\nExecStart=%h/script")
    systemd("start", "once.service")


def fix_gateway(box, profile):
    (offer,) = offers("gateways", box.row("gateways", profile))
    return box.host().wait(box.host().fix(offer).id, 60, lambda _: None)


def test_a_unit_is_read_as_systemd_reads_it(box, systemd):
    for name, text in AWKWARD_UNIT.items():
        box.write(name, text)
    report = "import json, os, sys; json.dump([sys.argv, dict(os.environ)], open('seen', 'w'))"
    box.write("report", f"#!{sys.executable}\n{report}", 0o755)
    systemd("start", "hermes-gateway@a-b.service")
    argv, env = json.loads((box.home / "seen").read_text())
    (unit,) = read_units(box.profiles.root)
    assert list(unit.service.command) == argv
    assert unit.service.env == {name: value for name, value in env.items() if name.startswith("X_")}


def test_pushes_from_a_oneshot_service_all_notify(box, systemd):
    _, clone = box.guarded()
    box.repos.commit(clone)
    box.config('[notify]\ncommand = ["sh", "-c", "until [ -e ~/go ]; do sleep 0.05; done; cat >> ~/told"]')
    start_unit(box, systemd, "cd site; for n in 1 2 3 4 5; do git push origin main:topic-$n; done; true")
    box.write("go", "")
    until(lambda: box.run("cat", "told").stdout.count("is parked") == 5)


def test_an_approved_command_outlives_its_approvers_unit_and_keeps_the_lock(box, systemd):
    work = "touch began; until [ -e go ]; do sleep 0.05; done; echo ran >> runs"
    request = box.json("park", "--", "sh", "-c", work)["id"]
    approve = f"holdshort approve {request} --digest {box.json('show', request)['digest']}"
    start_unit(box, systemd, f"{approve} & until [ -e began ]; do sleep 0.05; done")
    assert box.requests()[request] == "running"
    box.write("go", "")
    assert box.host().wait(request, 20, lambda _: None).state == "done"
    assert (box.home / "runs").read_text() == "ran\n"


def test_a_gateway_that_we_start_outlives_our_unit(box, systemd):
    box.profiles.create("writer")
    code = """
from holdshort.config.places import find_places
from holdshort.host.local import LocalHost
from holdshort.model.requests import Fix
host = LocalHost(find_places())
assert host.wait(host.fix(Fix("start", "writer", "", "")).id, 60, print).state == "done"
"""
    start_unit(box, systemd, f"{sys.executable} -c '{code}'")
    assert box.row("gateways", "writer").fields["pid"]


def test_work_stays_in_a_login_that_would_outlast_the_manager(box, systemd):
    (login := Path(CGROUP, f"session-{box.root.name}.scope")).mkdir()
    code = (
        "import os, sys; from holdshort_probes.runner import detach\n"
        "detach(['cat', '/proc/self/cgroup'], log=sys.stdout.buffer, env=os.environ).wait()"
    )
    joining = 'echo $$ > "$0/cgroup.procs" && exec "$@"'
    assert login.name in box.run("sh", "-c", joining, login, sys.executable, "-c", code).stdout


@pytest.fixture
def unit(box, systemd):
    """A stand-in gateway, running in its unit."""
    box.profiles.create("writer")
    text = f"[Service]\nExecStart={box.bin}/hermes -p writer gateway run\n"
    file = box.write(f"{UNITS}/agent.service", text)
    systemd("start", file.name)
    until(lambda: box.row("gateways", "writer").fields["pid"])
    return file


@pytest.mark.parametrize(
    ("setting", "reloaded", "cause"),
    [
        ("Environment=A=1", False, "agent.service changed since systemd read it"),
        ("EnvironmentFile=%h/gone", True, "gone is missing"),
        ("ExecStart=\nExecStart=/gone/hermes -p writer gateway run", True, "/gone/hermes is missing"),
        ("ExecStart=hermes gateway", True, "systemd has not loaded agent.service"),
        ("ExecStart=\nExecStart=/bin/true", True, "it runs as agent.service"),
        ("Environment=A=1 API_SERVER_KEY=short", True, "its key is under 16 characters"),
    ],
)
def test_a_unit_that_would_not_come_back_keeps_running(box, systemd, unit, setting, reloaded, cause):
    pid = box.row("gateways", "writer").fields["pid"]
    box.write(f"{unit}.d/override.conf", f"[Service]\n{setting}")
    if reloaded:
        systemd("daemon-reload")
    with pytest.raises(Refused, match=cause):
        fix_gateway(box, "writer")
    assert box.row("gateways", "writer").fields["pid"] == pid


def test_a_gateway_started_by_hand_is_handed_to_its_unit(box, systemd, unit):
    systemd("stop", unit.name)
    (old,) = box.profiles.start("writer")
    assert fact(box.json("pass", "--gateway", "writer"), "launch")["value"] == "through agent.service"
    outcome = fix_gateway(box, "writer")
    assert outcome.note == f"pid {systemd('show', '-P', 'MainPID', unit.name)} runs, with no API"
    assert old.wait(5)


def test_a_unit_that_fails_is_reported_at_once(box, systemd):
    box.profiles.create("writer")
    box.write(f"{UNITS}/hermes.service", "[Service]\nExecStart=/bin/false -p writer gateway run")
    assert fix_gateway(box, "writer").note == "hermes.service failed; see its journal"
