import threading

from holdshort_probes.kernel import read_process
from holdshort_probes.runner import Scope, run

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
