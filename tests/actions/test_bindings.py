"""A command runs on the files that were reviewed, or not at all."""

import json
import sqlite3
from contextlib import closing

import pytest

from holdshort.actions import bindings
from holdshort.actions.askers import current_asker
from holdshort.actions.executor import Executor
from holdshort.actions.park import park_command
from holdshort.errors import Refused
from holdshort.model.requests import Approval


@pytest.fixture
def clone(box, monkeypatch):
    _, clone = box.site()
    monkeypatch.chdir(clone)
    return clone


def park(box, *argv, verify=None):
    host = box.host()
    return park_command(host.config(), host.store, argv, verify, current_asker()).request


def state_of(box, request):
    return box.host().review(request.id).request.state


@pytest.mark.parametrize(
    ("argv", "verify"),
    [
        (["sh", "ops/deploy.sh"], None),
        (["./ops/deploy.sh"], None),
        (["deploy.sh"], None),
        (["tool", "--script=ops/deploy.sh"], None),
        (["tool", "-fops/deploy.sh"], None),
        (["sh", "-c", "true&&sh <ops/deploy.sh;true"], None),
        (["sh", "-c", "cd ops && sh ./deploy.sh"], None),
        (["sh", "-c", "bash -c '. \"$HOME/ops/deploy.sh\"'"], None),
        (["sh", "-c", "for each in ~/ops/*; do $each; done # it's all"], None),
        (["true"], "sh ops/deploy.sh"),
    ],
)
def test_a_named_script_is_shown_and_an_edit_makes_it_stale(box, monkeypatch, argv, verify):
    script = box.write("ops/deploy.sh", "echo reviewed\n", 0o755)
    if argv == ["deploy.sh"]:
        monkeypatch.setenv("PATH", f"{script.parent}:{box.env['PATH']}")
    request = park(box, *argv, verify=verify)
    assert box.host().review(request.id).scripts == {"~/ops/deploy.sh": "echo reviewed"}
    script.write_text("echo replaced\n")
    with pytest.raises(Refused, match=r"stale: ~/ops/deploy\.sh changed"):
        box.host().approve(Approval(request.id, request.digest))


@pytest.mark.parametrize(
    ("command", "file"),
    [("make", "Makefile"), ("make -C ops all", "ops/Makefile"), ("npm run deploy", "package.json"),
     ("python3 -m ops.deploy", "ops/deploy.py"), ("python3 -u -m ops", "ops/__main__.py"), ("docker compose up", "compose.yaml")],
)  # fmt: skip
def test_so_is_a_file_that_its_program_reads_unasked(box, command, file):
    script = box.write(file, "reviewed")
    request = park(box, *command.split())
    assert box.host().review(request.id).scripts[f"~/{file}"] == "reviewed"
    script.write_text("replaced")
    assert state_of(box, request) == "stale"


def test_the_review_masks_a_script_and_shows_no_other_file(box):
    box.write("deploy", "curl https://me:hunter22@127.0.0.1/\n")
    box.write("password", "bare-word")
    shown = box.cli("show", park(box, "sh", "deploy", "password").id).stdout
    assert "curl https://me:[redacted]@127.0.0.1/" in shown
    assert "~/password" in shown
    assert "bare-word" not in shown


def test_an_edit_between_approval_and_start_is_not_run(box, monkeypatch):
    script = box.write("deploy.sh", "true")
    request, start = park(box, "sh", "deploy.sh"), Executor._start

    def edit_then_start(*arguments):
        script.write_text("touch ran")
        return start(*arguments)

    monkeypatch.setattr(Executor, "_start", edit_then_start)
    box.host().approve(Approval(request.id, request.digest))
    assert box.host().wait(request.id, None, lambda _: None).state == "stale"
    assert not (box.home / "ran").exists()


def test_a_verify_script_that_is_edited_while_the_command_runs_is_not_run(box):
    box.write("verify.sh", "true")
    outcome = box.approve(park(box, "sh", "-c", "echo touch ran > verify.sh", verify="sh verify.sh").id)
    assert "verify was not run" in outcome["note"]
    assert not (box.home / "ran").exists()


@pytest.mark.parametrize("cause", ["its script came later", "an earlier release parked it"])
def test_what_was_not_bound_needs_a_new_review(box, cause):
    request = park(box, "sh", "deploy.sh")
    box.write("deploy.sh", "touch ran")
    if cause == "an earlier release parked it":
        action = {"kind": "command", "argv": ["sh", "deploy.sh"], "cwd": str(box.home)}
        with closing(sqlite3.connect(box.state / "holdshort.db")) as db, db:
            db.execute("UPDATE requests SET action = ?", (json.dumps(action),))
    with pytest.raises(Refused, match="review it again"):
        box.host().approve(Approval(request.id, request.digest))
    assert box.host().review(request.id).scripts == {"~/deploy.sh": "touch ran"}
    assert box.approve(request.id)["state"] == "done"


def test_parking_again_after_an_edit_is_a_new_request(box):
    box.write("deploy.sh", "true")
    first = park(box, "sh", "deploy.sh")
    box.write("deploy.sh", "false")
    second = park(box, "sh", "deploy.sh")
    assert state_of(box, first) == "superseded"
    assert state_of(box, second) == "parked"


def test_a_rejection_outlasts_changes_to_other_files(box, clone):
    request = park(box, "true")
    box.host().reject(request.id, "no")
    box.write(clone / "other", "")
    assert park(box, "true").id == request.id


@pytest.mark.parametrize("name", ["README.md", "draft.md", "new/file.md", "large", "z-past-the-limit"])
def test_an_uncommitted_change_makes_it_stale(box, clone, monkeypatch, name):
    monkeypatch.setattr(bindings, "MOST_CHANGES_READ", 2)
    monkeypatch.setattr(bindings, "LARGEST_READ", 10)
    for each, text in {"draft.md": "Draft", "large": "x" * 20, "z-past-the-limit": ""}.items():
        box.write(clone / each, text)
    request = park(box, "npm", "publish")
    assert state_of(box, request) == "parked"
    box.write(clone / name, "Changed since the review")
    assert state_of(box, request) == "stale"


def test_logs_ignored_files_and_new_times_do_not_make_it_stale(box, clone):
    box.repos.commit(clone, "Ignore", {".gitignore": "cache\n"})
    growing = [box.write(name, "") for name in (clone / "run.log", clone / "cache", "output")]
    request = park(box, "sh", "-c", "cat README.md run.log >> ~/output")
    for path in growing:
        path.write_text("more")
    (clone / "README.md").touch()
    assert state_of(box, request) == "parked"


def test_binding_runs_no_filter_and_writes_nothing(box, clone):
    def contents():
        return {path: path.read_bytes() for path in clone.rglob("*") if path.is_file()}

    box.repos.commit(clone, "Filter", {".gitattributes": "* filter=mine\n"})
    box.git(clone, "config", "filter.mine.clean", "touch ~/filtered; cat")
    box.git(clone, "config", "filter.mine.required", "true")
    box.write(clone / "README.md", "Jello\n")
    before = contents()
    assert dict(box.host().review(park(box, "true").id).facts)["Uncommitted"] == "~/site/README.md"
    assert not (box.home / "filtered").exists()
    assert contents() == before
