import psutil
import pytest

from holdshort.errors import Refused
from holdshort.verdicts.fixes import offers


def offer(box, panel, row_id, name):
    return next(each for each in offers(panel, box.row(panel, row_id)) if each.name == name)


def apply(box, fix):
    return box.host().wait(box.host().fix(fix).id, 60, lambda _: None)


def test_a_diverged_clone_is_freed_without_losing_its_commits(box):
    remote, clone = box.site()
    box.repos.advance(remote)
    own = box.repos.commit(clone)
    assert apply(box, offer(box, "clones", clone, "reset")).state == "done"
    assert box.tip(clone) == box.tip(clone, "origin/main") == box.tip(remote)
    assert box.tip(clone, f"holdshort-saved-{own[:9]}") == own and box.row("clones", clone).verdict == "ok"
    assert [each["kind"] for each in box.json("log")["events"] if "reset ~/site" in each["summary"]] == [
        "parked",
        "approved",
        "done",
    ]


@pytest.mark.parametrize("meanwhile", ["commit", "edit", "ignored file"])
def test_a_fast_forward_never_touches_work_done_since_it_was_offered(box, meanwhile):
    remote, clone = box.site()
    box.repos.advance(remote)
    fix = offer(box, "clones", clone, "fast-forward")
    box.write(clone / ".git/info/exclude", "news.json" * (meanwhile == "ignored file"))
    mine = box.write(clone / "news.json", "mine")
    if meanwhile == "commit":
        box.repos.commit(clone)
    assert apply(box, fix).state == "failed" and mine.read_text() == "mine"


def test_a_restart_is_read_back_and_gets_a_clean_environment(box, monkeypatch):
    box.profiles.create("writer", api=True)
    (old,) = box.profiles.start("writer")
    monkeypatch.setenv("SSH_AUTH_SOCK", "/the/operators/agent")
    outcome = apply(box, offer(box, "gateways", "writer", "restart"))
    row = box.row("gateways", "writer")
    assert old.wait(5) and outcome.note == f"pid {row.fields['pid']} listens on {row.fields['listeners'][0]}"
    assert "SSH_AUTH_SOCK" not in psutil.Process(row.fields["pid"]).environ()


def test_a_restart_that_cannot_bind_is_refused_and_stops_nothing(box):
    box.profiles.create("scout", API_SERVER_ENABLED="true", API_SERVER_PORT=box.port())
    (gateway,) = box.profiles.start("scout")
    with pytest.raises(Refused, match="no key is set"):
        apply(box, offer(box, "gateways", "scout", "restart"))
    assert gateway.poll() is None


def test_a_gateway_without_an_api_is_restarted(box):
    box.profiles.create("quiet")
    (old,) = box.profiles.start("quiet")
    outcome = apply(box, offer(box, "gateways", "quiet", "restart"))
    assert outcome.note == f"pid {box.row('gateways', 'quiet').fields['pid']} runs, with no API"
    assert old.wait(5)


def unit_without_a_manager(box):
    box.write(".config/systemd/user/agent.service", "[Service]\nExecStart=hermes -p writer gateway run\n")


def broken_install(box):
    box.write(box.bin / "hermes", "#!/gone/python3.10\n", 0o755)


def upgrade_to_one_gateway_for_all(box):
    box.write(".hermes/hermes-agent/hermes_cli/gateway_profile_lifecycle.py", "")


def api_only_in_its_shell(box):
    box.write(box.profiles.home("writer") / ".env", "")


@pytest.mark.parametrize(
    ("shell", "meanwhile", "cause"),
    [
        ({}, unit_without_a_manager, "systemd cannot be asked about agent.service"),
        ({}, broken_install, "needs /gone/python3.10"),
        ({}, upgrade_to_one_gateway_for_all, "it would not come back"),
        ({"TELEGRAM_BOT_TOKEN": "a-dummy-token"}, None, "would lose TELEGRAM_BOT_TOKEN"),
        ({"API_SERVER_KEY": "a-dummy-key-of-some-length"}, api_only_in_its_shell, "would lose 127.0.0.1:"),
    ],
)
def test_a_gateway_that_would_not_come_back_as_it_is_keeps_running(box, shell, meanwhile, cause):
    port = str(box.port())
    box.profiles.create("writer", api=True, API_SERVER_PORT=port)
    box.env |= shell | {"API_SERVER_PORT": port}
    (gateway,) = box.profiles.start("writer")
    if meanwhile:
        meanwhile(box)
    with pytest.raises(Refused, match=cause):
        apply(box, offer(box, "gateways", "writer", "restart"))
    assert gateway.poll() is None


def test_a_hermes_that_exits_0_and_does_nothing_is_a_failure(box):
    key = box.profiles.job("default", "digest")
    box.program("hermes", "echo Job not found")
    assert (
        apply(box, offer(box, "cron", key, "pause")).note
        == "Hermes did not change the job; its output is saved"
    )


def test_read_only_refuses_in_the_executor(box):
    with pytest.raises(Refused, match="read-only"):
        box.host(read_only=True).fix(offer(box, "cron", box.profiles.job("default", "digest"), "pause"))
