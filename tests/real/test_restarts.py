"""Starting and restarting real gateways."""

import pytest

from holdshort.verdicts.fixes import offers

from real_hermes import RealHermes
from support import kill, processes_of, until


@pytest.fixture(autouse=True)
def detached_gateways_end(box):
    yield
    kill(processes_of(box.home, "gateway"))


@pytest.fixture
def install(box):
    def install(release):
        hermes = RealHermes(box, release)
        hermes.create("writer")
        return hermes

    return install


def offer(box, profile):
    (only,) = offers("gateways", box.row("gateways", profile))
    return only


def carry_out(box, fix):
    outcome = box.host().wait(box.host().fix(fix).id, 160, lambda _: None)
    assert outcome.state == "done", outcome.note
    return outcome.note


def pid_of(box, profile):
    return box.row("gateways", profile).fields["pid"]


def test_one_gateway_for_all_is_started_restarted_and_unparked(box, install):
    hermes = install("current")
    # A name that no other test uses: `gateway stop` takes any process of that name for this profile's.
    hermes.create("napper")
    hermes.start("default")
    fix = offer(box, "default")
    assert fix.effect.endswith("These profiles go down with it: napper, writer.")
    assert carry_out(box, fix) == f"pid {pid_of(box, 'default')} runs, with no API; it serves napper, writer"

    def park():
        hermes("napper", "gateway", "stop")
        until(lambda: not pid_of(box, "napper"))

    def end_the_gateway():
        kill(processes_of(box.home, "gateway"))
        until(lambda: not pid_of(box, "default"))

    host = pid_of(box, "default")
    park()
    carry_out(box, offer(box, "napper"))
    assert pid_of(box, "napper") == host

    park()
    end_the_gateway()
    carry_out(box, offer(box, "napper"))
    assert box.row("gateways", "napper").fields["served_by"] == "default"

    end_the_gateway()
    carry_out(box, offer(box, "writer"))
    assert box.row("gateways", "writer").fields["served_by"] == "default"


@pytest.mark.parametrize(("release", "setting"), [("0.19", ""), ("current", "gateway: {standalone: true}")])
def test_a_named_profile_with_a_gateway_of_its_own(box, install, release, setting):
    hermes = install(release)
    box.write(hermes.home("writer") / "config.yaml", hermes.config + setting)
    first = carry_out(box, offer(box, "writer"))
    assert carry_out(box, offer(box, "writer")) != first
    assert pid_of(box, "default") is None


def install_unit(box, hermes, profile):
    if hermes.release == "0.19":
        hermes(profile, "gateway", "install", "--no-start-now")
    else:  # it installs none on a machine that it takes for a container, so this one is in its style
        command = f'ExecStart="{hermes.program}" "gateway" "run"'
        text = f'[Service]\n{command}\nEnvironment="HERMES_HOME=%h/agents"\nRestart=always\nKillMode=mixed'
        box.write(".config/systemd/user/hermes-gateway.service", text)
    (unit,) = (box.home / ".config/systemd/user").glob("hermes*.service")
    return unit


@pytest.mark.parametrize(("release", "profile"), [("0.19", "writer"), ("current", "default")])
def test_a_gateway_with_a_unit_is_started_and_restarted_through_it(box, systemd, install, release, profile):
    hermes = install(release)
    systemd("set-environment", *(f"{name}={value}" for name, value in hermes.offline.items()))
    unit = install_unit(box, hermes, profile)

    def main_pid():
        return int(systemd("show", "-P", "MainPID", unit.name))

    carry_out(box, offer(box, "writer"))
    first = main_pid()
    assert pid_of(box, "writer") == first
    carry_out(box, offer(box, profile))
    assert main_pid() != first
    assert pid_of(box, "writer") == main_pid()
