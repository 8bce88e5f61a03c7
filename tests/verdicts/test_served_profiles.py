"""One gateway for every profile: a stand-in process, with the files that Hermes 0.22 writes."""

import os
import signal
import time

import pytest

from holdshort.text import iso
from holdshort_probes.kernel import read_process
from stand_ins import edit

from support import codes, until

PROFILES = ("default", "alpha", "beta")


class Host:
    def __init__(self, box, *, api=False):
        self.box, self.home = box, box.profiles.home
        box.profiles.create("default", api=api)
        for name in PROFILES[1:]:  # for a served profile, a key is a credential and asks for no port
            box.profiles.create(name, API_SERVER_KEY=os.urandom(16).hex())
        self.jobs = {name: box.profiles.job(name, f"job of {name}") for name in PROFILES}
        (self.process,) = box.profiles.start("default")
        self.claim(hermes_home=str(self.home("default")), code_version=None, served_profiles=PROFILES)
        self.tick(*PROFILES)

    def claim(self, **state):
        edit(self.box, "default", "gateway_state.json", **state)

    def platform(self, key, state, ago=0, **more):
        entry = {"state": state, "writer_pid": self.process.pid, "updated_at": iso(time.time() + 1 - ago)}
        self.claim(platforms={key: entry | more})

    def tick(self, *names, ago=0):
        for name in names:
            beat = f"{time.time() - ago} {self.process.pid}"
            self.box.write(self.home(name) / "cron/ticker_heartbeat", beat)

    def end(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.end()
        self.claim(gateway_state="stopped")
        (self.home("default") / "gateway.pid").unlink()

    def row(self, name):
        return self.box.row("gateways", name)

    def job(self, name):
        return self.box.row("cron", self.jobs[name])

    def findings(self, panel):
        """By profile, for those that have any."""
        return {row.id.partition("/")[0]: codes(row) for row in self.box.panel(panel).rows if row.findings}


@pytest.fixture
def host(box):
    return Host(box)


@pytest.fixture
def later(monkeypatch):
    real = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: real() + seconds)


@pytest.mark.parametrize("api", [False, True])
def test_a_healthy_host_has_no_finding(box, api):
    host = Host(box, api=api)
    assert [row.summary for row in box.snapshot().rows if row.findings] == []
    assert host.row("alpha").summary == f"served by default, pid {host.process.pid}"


@pytest.mark.parametrize(
    ("state", "code", "summary"),
    [
        ("fatal", "gateway.platform_down", "sms gave up: no luck"),
        ("paused", "gateway.platform_down", "sms gave up: no luck"),
        ("disabled", "gateway.platform_down", "sms did not start: no luck"),
        ("retrying", "gateway.platform_retrying", "sms is retrying: no luck"),
    ],
)
def test_a_platform_fault_is_on_the_row_of_its_profile(host, state, code, summary):
    host.platform("alpha:sms", state, error_message="no luck")
    assert host.findings("gateways") == {"alpha": {code}}
    assert host.row("alpha").summary == summary


def test_a_served_platform_that_polls_needs_a_connection_of_the_host(host):
    host.platform("alpha:telegram", "connected")
    assert host.findings("gateways") == {"alpha": {"gateway.deaf"}}


def test_a_killed_host_fails_every_profile_and_job_at_once(host):
    host.end()
    assert host.findings("gateways") == {name: {"gateway.crashed"} for name in PROFILES}
    assert host.findings("cron") == {name: {"cron.not_ticked"} for name in PROFILES}
    assert "hermes -p default gateway start" in host.row("alpha").findings[0].remedy
    assert host.job("alpha").summary == "nothing ticks it: its host, default, is down"
    assert "the gateway of default" in host.job("alpha").findings[0].remedy


def test_a_stopped_host_fails_only_the_profiles_that_have_jobs(host):
    host.stop()
    (host.home("beta") / "cron/jobs.json").unlink()
    assert host.row("alpha").summary == "its host default: stopped, with 1 job waiting on it"
    assert host.row("beta").summary == "its host default was stopped on purpose"


def test_a_suspended_host_fails_every_profile_and_job(host):
    host.process.send_signal(signal.SIGSTOP)
    until(lambda: read_process(host.process.pid).frozen)
    assert host.findings("gateways") == {name: {"gateway.unresponsive"} for name in PROFILES}
    assert host.findings("cron") == {name: {"cron.not_ticked"} for name in PROFILES}


def test_a_stalled_host_fails_every_profile_and_its_jobs_unless_it_still_ticks(host, later):
    later(150)
    assert host.findings("gateways") == {name: {"gateway.stalled"} for name in PROFILES}
    assert host.findings("cron") == {name: {"cron.not_ticked"} for name in PROFILES}
    host.tick(*PROFILES)
    assert host.findings("cron") == {}


def test_nothing_alarms_before_the_first_tick_but_that_excuse_runs_out(box, host, later):
    host.claim(gateway_state="starting", served_profiles=None)
    host.tick(*PROFILES, ago=3600)
    box.profiles.job("alpha", "missed while it was down", next_run_at=iso(time.time() - 1800))
    assert host.findings("gateways") == {}
    assert host.findings("cron") == {}
    assert host.row("alpha").summary == "not yet served by default"
    later(300)
    assert host.findings("cron").keys() == set(PROFILES)


def test_what_hermes_writes_to_its_config_before_it_has_its_lock_is_no_change(host):
    until(lambda: time.time() > read_process(host.process.pid).started_at + 1.1)
    (host.home("default") / "gateway.lock").unlink()
    (host.home("default") / "config.yaml").touch()
    assert host.findings("gateways") == {}


def test_a_new_profile_has_a_round_in_which_to_be_ticked(box, host, later):
    later(300)
    edit(box, "default", "state/gateway.heartbeat", updated_at=iso(time.time()))
    host.tick("default", "beta")
    assert host.job("alpha").summary == "nothing ticks it: default serves this profile but does not tick it"
    os.utime(host.home("alpha"), (time.time(), time.time()))
    assert host.findings("cron") == {}


def test_a_parked_profile_is_not_ticked_however_fresh_its_heartbeat(box, host):
    box.write(host.home("alpha") / "gateway.parked", "")
    box.write(host.home("beta") / "gateway.parked", "")
    host.claim(served_profiles=["default"])
    assert host.findings("gateways") == {name: {"gateway.jobs_waiting"} for name in ("alpha", "beta")}
    assert host.row("alpha").summary == "parked, with 1 job waiting on it"
    assert host.job("alpha").summary == "nothing ticks it: its profile is parked"


def test_the_host_itself_cannot_be_parked(box, host):
    box.write(host.home("default") / "gateway.parked", "")
    host.end()
    assert codes(host.row("default")) == {"gateway.crashed"}


def test_a_standalone_profile_needs_a_gateway_of_its_own_and_outlives_the_host(box, host):
    box.write(box.profiles.create("alpha") / "config.yaml", "gateway: {standalone: true}")
    host.claim(served_profiles=["default", "beta"])
    assert host.job("alpha").summary == "nothing ticks it: its gateway is down"
    assert "hermes -p alpha gateway start" in host.row("alpha").findings[0].remedy
    box.profiles.start("alpha")
    host.end()
    assert host.findings("gateways").keys() == {"default", "beta"}
    assert host.findings("cron").keys() == {"default", "beta"}


def test_a_gateway_that_serves_no_other_profile_still_ticks_them_while_it_lives(host):
    host.claim(served_profiles=[])
    assert host.findings("cron") == {}
    host.end()
    assert host.job("alpha").summary == "nothing ticks it: its gateway is down"


def test_edited_settings_matter_only_to_a_platform_that_is_already_connected(host):
    (host.home("alpha") / "config.yaml").touch()
    os.utime(host.home("alpha") / ".env", (1, 1))
    assert host.findings("gateways") == {}
    host.platform("alpha:sms", None, ago=60, ingress_url="http://127.0.0.1/p/alpha/webhooks/twilio")
    (changed,) = host.row("alpha").findings
    assert changed.summary == "config.yaml changed since sms connected"
    assert changed.remedy.endswith("hermes -p alpha gateway restart")
    host.platform("alpha:sms", "connected")
    assert host.findings("gateways") == {}


@pytest.mark.parametrize(("paused", "held"), [("default", PROFILES), ("alpha", ["alpha"])])
def test_a_pause_is_named_in_place_of_overdue_jobs(box, host, paused, held):
    box.write(host.home(paused) / "ESTOP", '{"reason": "audit"}')
    late = box.profiles.job("alpha", "late", next_run_at=iso(time.time() - 1800))
    assert host.findings("gateways") == {name: {"gateway.paused"} for name in held}
    assert host.findings("cron").keys() == set(held)
    (pause,) = box.row("cron", late).findings
    assert pause.summary.endswith(": audit")
    assert pause.remedy.endswith(f"hermes -p {paused} resume")


def test_an_empty_file_pauses_too_but_not_on_0_19(box, host):
    box.write(host.home("default") / "ESTOP", "")
    assert codes(host.job("default")) == {"gateway.paused"}
    host.claim(hermes_home=None)
    assert codes(host.job("default")) == set()
