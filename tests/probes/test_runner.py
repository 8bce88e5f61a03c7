import errno
import os
import threading

import pytest

from holdshort_probes.kernel import read_process
from holdshort_probes.runner import Scope, detach, run

from support import until


def gone(pid):
    return (process := read_process(pid)) is None or process.zombie


def test_a_deadline_ends_the_whole_group_even_if_it_ignores_sigterm():
    result = run(["sh", "-c", "trap '' TERM; sleep 60 & echo $!; wait"], deadline=0.3)
    assert (result.code, result.err) == (None, "timed out after 0.3 s")
    until(lambda: gone(int(result.out)))


def test_a_program_has_no_terminal_to_prompt_on():
    assert not run(["sh", "-c", "read answer < /dev/tty"]).ok


def test_a_missing_program_is_a_result():
    assert run(["/no/such/program"]).complaint == "/no/such/program: No such file or directory"


def test_cancelling_a_scope_stops_its_programs_and_no_others():
    scope, results = Scope(), []
    thread = threading.Thread(target=lambda: (scope.enter(), results.append(run(["sleep", "60"]))))
    thread.start()
    until(lambda: scope.running)
    scope.cancel()
    thread.join()
    assert results[0].err == "cancelled"
    assert run(["true"]).ok


def forbidden(_):
    raise OSError(errno.EPERM, os.strerror(errno.EPERM))


@pytest.mark.parametrize("memfd_create", [None, forbidden], ids=["not built", "forbidden"])
def test_programs_run_without_memfd_create(monkeypatch, memfd_create):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    if memfd_create:
        monkeypatch.setattr(os, "memfd_create", memfd_create, raising=False)
    assert run(["cat"], stdin="fed").out == "fed"


def test_a_detached_program_runs_though_systemd_does_not_answer(box):
    (box.root / "bus").touch()
    with (box.home / "log").open("wb") as log:
        assert detach(["sh", "-c", 'cat; echo "$0"', "$HOME"], log=log, env=box.env).wait(10) == 0
    assert (box.home / "log").read_text() == "$HOME\n"
