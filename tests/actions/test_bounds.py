"""Nothing hangs, and nothing grows without bound."""

import signal
import time

import pytest

from holdshort.actions import objects, reclaiming
from holdshort_probes import log_keeper, runner
from holdshort_probes.locks import taking_turns

from support import until

FLOOD = "echo first; yes 0123456789abcdefghijklmnopqrstuvwxyz | head -c 20000000; echo; echo last"
GIT_THAT_WAITS = """#!/bin/sh
case "$*" in *ls-remote*) mkdir ~/asked 2>/dev/null && touch ~/asking;; esac
while [ -e ~/asking ]; do sleep 0.02; done
PATH=${PATH#*:} exec git "$@"
"""


@pytest.mark.parametrize("command", ["show", "approve"])
def test_a_suspended_operator_holds_up_no_push_and_no_approval(box, command):
    _, clone = box.guarded()
    box.repos.commit(clone)
    first = box.park(clone, "origin", "main:first")
    slow_git = box.write("slow/git", GIT_THAT_WAITS, 0o755)
    slow_path = f"{slow_git.parent}:{box.env['PATH']}"
    flags = ["--digest", box.host().review(first).request.digest] if command == "approve" else []
    review = box.spawn(["holdshort", command, first, *flags], env=box.env | {"PATH": slow_path})
    until((box.home / "asking").exists)
    review.send_signal(signal.SIGSTOP)
    (box.home / "asking").unlink()

    box.repos.commit(clone)
    box.park(clone, timeout=objects.TURN_PATIENCE - 1)
    assert box.approve(first)["state"] == "done"
    review.send_signal(signal.SIGCONT)
    assert review.wait(30) == (1 if command == "approve" else 0)
    assert box.requests()[first] == "done"


def test_a_turn_that_never_ends_is_waited_for_and_then_passed_over(box):
    started = time.monotonic()
    with taking_turns(str(box.home), 60), taking_turns(str(box.home), 0.2):
        assert 0.2 <= time.monotonic() - started < 30


def test_every_closed_request_is_reclaimed(box):
    remote, clone = box.guarded()
    superseded = box.repos.commit(clone)
    box.park(clone)
    box.git(clone, "commit", "-q", "--amend", "-m", "Amended")
    box.write(remote / "hooks/pre-receive", "#!/bin/sh\nexit 1", 0o755)
    assert box.approve(box.park(clone))["state"] == "failed"
    (store,) = box.state.glob("objects/*.git")
    box.config('[queue]\nkeep_objects = "0s"')
    box.requests()
    assert not [ref for ref in box.refs(store) if "parked" in ref]
    assert box.run("git", "--git-dir", store, "cat-file", "-e", superseded).returncode
    assert not list(box.state.glob("runs/*"))


def test_what_refused_pushes_leave_is_reclaimed(box, monkeypatch):
    remote, clone = box.guarded()
    refused = box.repos.commit(clone)
    box.repos.advance(remote)
    assert "pull first" in box.push(clone).stderr
    monkeypatch.setattr(reclaiming, "MOST_PACKS", 0)
    box.config('[queue]\nkeep_objects = "0s"')
    box.host().queue(False)
    (store,) = box.state.glob("objects/*.git")
    assert box.run("git", "--git-dir", store, "cat-file", "-e", refused).returncode


@pytest.mark.parametrize("printer", ["command", "push", "verify"])
def test_saved_output_keeps_its_start_and_its_end(box, printer):
    if printer == "command":
        request = box.json("park", "--", "sh", "-c", FLOOD)["id"]
    else:
        remote, clone = box.guarded()
        box.repos.commit(clone)
        request = box.park(clone)
    if printer == "push":
        box.write(remote / "hooks/pre-receive", f"#!/bin/sh\n{FLOOD}", 0o755)
    if printer == "verify":
        box.config(f'[push."~/site"]\nverify = {{command = ["sh", "-c", "{FLOOD}"]}}')
    assert box.approve(request)["state"] == "done"
    saved = (box.state / f"runs/{request}.out").read_bytes()
    assert len(saved) <= log_keeper.LARGEST
    assert b"first" in saved
    assert log_keeper.CUT in saved
    assert b"last" in saved


def test_a_daemon_goes_on_writing_to_a_bounded_log(box):
    log, script = box.home / "log", f"until [ -e go ]; do sleep 0.02; done; {FLOOD}"
    with runner.bounded_log(log) as pipe:
        box.spawn(["sh", "-c", script], cwd=box.home, stdout=pipe)
    box.write("go", "")
    until(lambda: log.read_bytes().endswith(b"last\n"))
    assert log.stat().st_size <= log_keeper.LARGEST


def test_a_program_whose_output_is_held_in_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(runner, "MOST_CAPTURED", 2**20)
    assert runner.run(["sh", "-c", "head -c 2000000 /dev/zero; sleep 60"]).err == "printed more than 1 MB"
