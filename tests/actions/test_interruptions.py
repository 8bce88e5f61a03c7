"""At most once, whoever races and whatever is killed. `make soak` runs these at full length."""

import os
import random
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from support import kill, processes_with, until

LONG = bool(os.getenv("HOLDSHORT_SOAK"))
RACES, KILLS = (50, 100) if LONG else (3, 12)
pytestmark = pytest.mark.timeout(1800 if LONG else 240)


@pytest.fixture
def counted(box):
    """A guarded clone whose remote writes down every push that reaches it."""
    remote, clone = box.guarded()
    script = '#!/bin/sh\ncut -d" " -f3 >> ~/pushes\nwhile [ -e ~/hold ]; do sleep 0.02; done\n'
    box.write(remote / "hooks/pre-receive", script, 0o755)
    box.write("pushes", "")
    return remote, clone, lambda: (box.home / "pushes").read_text().split()


def marked(marker, *words):
    """Only processes that this test started carry its marker, detached ones included."""
    return processes_with("TEST_RUN", marker, *words)


def test_eight_approvers_give_one_execution(box, counted):
    _, clone, pushes = counted
    for race in range(RACES):
        box.repos.commit(clone)
        command = ("park", "--", "sh", "-c", f"echo {race} >> ~/pushes")
        request = box.json(*command)["id"] if race % 2 else box.park(clone)
        argv = ("approve", request, "--digest", box.json("show", request)["digest"])
        with ThreadPoolExecutor(8) as threads:
            exits = sorted(threads.map(lambda argv: box.cli(*argv).returncode, [argv] * 8))
        assert exits == [0] + [1] * 7 and len(pushes()) == race + 1


@pytest.mark.parametrize("rival", ["reject", "supersede"])
def test_an_approval_races_another_decision(box, counted, rival):
    remote, clone, _ = counted
    for delay in (0, 0.1, 0.25):
        commit, request = box.repos.commit(clone), box.park(clone)
        box.repos.commit(clone)
        approver = box.spawn(
            ["holdshort", "approve", request, "--digest", box.json("show", request)["digest"]]
        )
        time.sleep(delay)  # moves the point of collision
        box.cli("reject", request, "--reason", "no") if rival == "reject" else box.push(clone)
        landed = approver.wait() == 0
        assert (box.tip(remote) == commit) == landed == (box.requests()[request] == "done")


@pytest.mark.parametrize("victims", ["hang-up", "approver", "worker", "all of ours"])
def test_an_interruption_while_the_server_is_deciding(box, counted, victims):
    remote, clone, pushes = counted
    commit, request, marker = box.repos.commit(clone), box.park(clone), str(box.root)
    hold = box.write("hold", "")
    argv = ["holdshort", "approve", request, "--digest", box.json("show", request)["digest"]]
    approver = box.spawn(argv, env=box.env | {"TEST_RUN": marker})
    until(pushes)
    os.killpg(approver.pid, signal.SIGHUP if victims == "hang-up" else signal.SIGKILL)
    approver.wait()
    words = {
        "worker": {"holdshort.actions.worker"},
        "all of ours": {"holdshort.actions.worker", "--porcelain"},
    }
    if victims in words:
        kill(marked(marker, *words[victims]))
    assert box.requests()[request] in ("running", "unknown") and box.cli(*argv[1:]).returncode == 1
    hold.unlink()
    until(lambda: not marked(marker))
    # With its client gone, the server may or may not finish; the record follows the remote.
    assert (
        box.requests()[request] == ("done" if box.tip(remote) == commit else "unknown") and len(pushes()) == 1
    )
    assert box.tip(remote) == commit or victims == "all of ours"


def test_kill_9_at_random_points_loses_and_repeats_nothing(box, counted):
    remote, clone, pushes = counted
    chance, acknowledged = random.Random(7), {}

    def interrupted(argv, longest):
        marker = f"{box.root} {chance.random()}"
        process = box.spawn(argv, cwd=clone, env=box.env | {"TEST_RUN": marker}, stderr=subprocess.PIPE)
        with suppress(subprocess.TimeoutExpired):
            process.wait(chance.uniform(0.2, 1) * longest)
        while victims := marked(marker):
            kill(victims)
        with process:
            return process.stderr.read().decode()

    box.repos.commit(clone)
    started = time.monotonic()
    first = box.park(clone, "origin", "main:timing")
    parking, digest = time.monotonic() - started, box.json("show", first)["digest"]
    started = time.monotonic()
    box.cli("approve", first, "--digest", digest)
    approving = time.monotonic() - started

    for number in range(KILLS // 2):
        commit, ref = box.repos.commit(clone), f"refs/heads/b{number}"
        said = re.search(r"Parked as (\w{8})", interrupted(["git", "push", "origin", f"main:{ref}"], parking))
        request = box.park(clone, "origin", f"main:{ref}")
        assert said is None or said[1] == request
        acknowledged[request] = ref, commit
        argv = ["holdshort", "approve", request, "--digest", box.json("show", request)["digest"]]
        interrupted(argv, approving)
        box.run(*argv)  # the operator tries again

    states, tips = box.requests(), box.refs(remote)
    assert len(pushes()) == len(set(pushes())) and len(states) == len(acknowledged) + 1
    for request, (ref, commit) in acknowledged.items():
        assert states[request] == ("done" if tips.get(ref) == commit else "unknown")
    print({state: list(states.values()).count(state) for state in set(states.values())})
