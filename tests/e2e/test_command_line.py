"""Slips at the prompt get a cause, the right exit code, and lose nothing."""

import pytest


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (("status", "--colour"), "unrecognized arguments: --colour"),
        (("statsu", "pass"), "status"),
        (("log", "--kind", "pass,passes"), "no kind of event is called passes"),
        (("census", ".", "--host", "atlas"), "census works only on this host"),
        (("park", "npm", "publish"), "a command to run goes after --"),
        (("park", "--verify", "test 'a", "--", "true"), "--verify:"),
    ],
)
def test_bad_usage_is_exit_2_and_still_json(box, args, words):
    answer = box.json(*args)
    assert answer["exit"] == 2 and words in answer["error"]


def test_a_closed_output_or_a_deleted_folder_is_no_crash(box):
    for script in ("holdshort --help | true", "holdshort queue >&-"):
        assert box.run("sh", "-c", script).stderr == ""
    gone = box.run("sh", "-c", "mkdir x; cd x; rmdir ../x; holdshort park -- true")
    assert gone.stderr.endswith("holdshort: the current folder has gone\n") and box.requests() == {}


@pytest.mark.parametrize("runner", [("pass",), ("guard", "run")])
def test_a_command_that_cannot_start_exits_as_in_a_shell(box, runner):
    _, clone = box.site()
    exits = [box.cli(*runner, "--", program, cwd=clone).returncode for program in ("phantom", "./README.md")]
    assert exits == [127, 126]


def test_a_clone_is_the_same_row_however_its_path_is_typed(box):
    _, clone = box.site()
    box.cli("pass", cwd=clone)
    assert [box.json("log", "--row", row, cwd=clone)["total"] for row in (".", "~/site/", clone)] == [1] * 3


def test_toolchain_write_leaves_another_file_alone(box):
    package = box.write("package.json", '{"name": "site"}')
    assert "is not a manifest" in box.cli("toolchain", "write", package).stderr
    assert package.read_text() == '{"name": "site"}'
