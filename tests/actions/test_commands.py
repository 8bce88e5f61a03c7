import shutil

import pytest


def park(box, *args, **options):
    result = box.json("park", *args, **options)
    assert result["exit"] == 1
    return result["id"]


def test_it_runs_exactly_once_as_parked_in_the_approvers_environment(box):
    _, clone = box.site()
    argv = ["sh", "-c", 'echo "$PWD|$WHO|$1" | tee -a ~/runs', "-", "a b; $HOME"]
    request = park(box, "--reason", "why not", "--", *argv, cwd=clone, env={"WHO": "the-agent"})
    assert park(box, "--", *argv, cwd=clone) == request and not (box.home / "runs").exists()
    assert b"the-agent" not in b"".join(path.read_bytes() for path in box.state.glob("*.db*"))
    assert box.approve(request, env={"WHO": "operator"})["note"] == "exited 0, not verified"
    assert box.approve(request)["exit"] == 1
    assert (
        (box.home / "runs").read_text()
        == box.json("show", request)["review"]["output"] + "\n"
        == f"{clone}|operator|a b; $HOME\n"
    )


@pytest.mark.parametrize(
    ("args", "state", "words"),
    [
        (("--verify", "test -f 'a b'", "--", "touch", "a b"), "done", "verified by"),
        (("--verify", "echo 1.4 | grep -q 1.5", "--", "true"), "failed", "verify failed"),
        (("--verify", "false", "--", "true"), "failed", "verify failed"),
        (("--", "sh", "-c", "exit 4"), "failed", "exited 4"),
        (("--", "no-such-program"), "failed", "No such file"),
        (("--", "sleep", "60"), "unknown", "timed out after 1 s"),
    ],
)
def test_outcomes(box, args, state, words):
    box.config('[queue]\ntimeout = "1s"')
    outcome = box.approve(park(box, *args))
    assert outcome["state"] == state and words in outcome["note"]


def test_the_review_warns_when_the_same_command_has_run_before(box):
    box.approve(first := park(box, "--", "true"))
    checks = box.json("show", park(box, "--", "true"))["review"]["checks"]
    assert checks[0]["verdict"] == "warn" and f"already run, as {first}" in checks[0]["text"]


@pytest.mark.parametrize(
    "argv",
    [
        ("curl", "https://me:hunter22@127.0.0.1/"),
        ("login", "--token", "abc123def"),
        ("echo", "from-the-environment"),
    ],
)
def test_an_argv_with_a_secret_is_refused(box, argv):
    result = box.cli("park", "--", *argv, env={"MY_TOKEN": "from-the-environment"})
    assert "holds a secret" in result.stderr and argv[-1] not in result.stderr and box.requests() == {}


@pytest.mark.parametrize("change", ["commit", "switch", "delete", "age"])
def test_it_goes_stale_or_expires(box, change):
    _, clone = box.site()
    request = park(box, "--", "touch", box.home / "ran", cwd=clone)
    digest = box.json("show", request)["digest"]
    {
        "commit": lambda: box.repos.commit(clone),
        "switch": lambda: box.git(clone, "switch", "-qc", "other"),
        "delete": lambda: shutil.rmtree(clone),
        "age": lambda: box.config('[queue]\nexpire_commands = "0s"'),
    }[change]()
    assert box.cli("approve", request, "--digest", digest).returncode == 1 and not (box.home / "ran").exists()
    assert box.requests() == {request: "expired" if change == "age" else "stale"}
