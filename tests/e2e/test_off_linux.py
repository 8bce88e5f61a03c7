"""Another system, as far as Linux can play one: its name differs, and only psutil may read /proc."""

import json
import sys

import psutil
import pytest

from holdshort_probes.locks import flocked

from support import fact

ELSEWHERE = """\
import sys, psutil, zoneinfo  # these choose by the platform's real name

def hide_proc(event, args):
    if event in ("open", "os.listdir", "os.scandir") and str(args[0]).startswith("/proc"):
        if not sys._getframe(1).f_globals["__name__"].startswith("psutil"):
            raise FileNotFoundError(2, "No such file or directory", args[0])

sys.addaudithook(hide_proc)
sys.platform = "freebsd14"
"""
HOLDSHORT = "from holdshort.cli.main import main; sys.exit(main())"
MAY_DECIDE = "from holdshort.actions.askers import require_operator; require_operator(read_only=False)"


def elsewhere(box, code, *args, under=(), **options):
    return box.run(*under, sys.executable, "-c", ELSEWHERE + code, *map(str, args), **options)


def test_an_agent_ancestor_is_found(box):
    shedding = ["sh", "-c", 'env -u HERMES_SESSION_ID "$@"; exit $?', "sh"]
    result = elsewhere(box, MAY_DECIDE, under=shedding, env={"HERMES_SESSION_ID": "1"})
    assert "refused: this runs inside an agent" in result.stderr


def hiding(what):
    return f"def denied(_): raise psutil.AccessDenied()\npsutil.Process.{what} = denied\n"


def test_ancestors_that_cannot_be_listed_might_be_agents(box):
    assert (
        "does not show whether this runs inside an agent"
        in elsewhere(box, hiding("ppid") + MAY_DECIDE).stderr
    )


def test_where_environments_are_hidden_an_agent_is_known_by_its_program(box):
    for parent, refused in (("hermes", True), ("terminal", False)):
        program = box.write(f"programs/{parent}", '#!/bin/sh\n"$@"; exit $?', 0o755)
        result = elsewhere(box, hiding("environ") + MAY_DECIDE, under=[program])
        assert (result.returncode, "inside an agent" in result.stderr) == (refused, refused)


def test_a_pass_is_clear_until_another_writer_holds_the_clone(box):
    _, clone = box.site()

    def measured():
        return json.loads(elsewhere(box, HOLDSHORT, "--json", "pass", cwd=clone).stdout)

    assert measured()["ok"]
    with flocked(clone):
        report = measured()
    assert report["blocked"] == ["writer"]
    assert fact(report, "writer")["value"] == "held by another process"


def test_a_live_process_is_seen_with_the_start_time_that_hermes_records_there(box):
    pid = box.spawn(["sleep", "60"]).pid
    code = (
        "from holdshort_probes import kernel, locks\n"
        f"print(locks.run_state({pid}), kernel.read_process({pid}).start_ticks)"
    )
    state, started = elsewhere(box, code).stdout.split()
    assert state == "running"
    assert int(started) / 100 == pytest.approx(psutil.Process(pid).create_time(), abs=2)
