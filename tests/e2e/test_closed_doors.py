"""What this account may not read is unknown: never ok, and never gone."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support import fact

# Root reads everything, unless it gives up the right to.
AS_A_MORTAL = ("setpriv", "--bounding-set", "-dac_override,-dac_read_search") if os.geteuid() == 0 else ()


@pytest.fixture
def behind(box):
    """Run a command while a path is closed."""

    def behind(path, *args, **options):
        mode = path.stat().st_mode
        path.chmod(0)
        try:
            return json.loads(box.run(*AS_A_MORTAL, "holdshort", "--json", *args, **options).stdout)
        finally:
            path.chmod(mode)

    return behind


def codes_by_row(status, panel):
    return {row["id"]: {finding["code"] for finding in row["findings"]} for row in status[panel]}


def test_a_closed_folder_in_a_work_tree_may_hold_changes(box, behind):
    _, clone = box.site()
    drafts = box.write("site/drafts/post.md", "").parent
    assert codes_by_row(behind(drafts, "status", "clones"), "clones") == {str(clone): {"clone.unseen"}}
    assert behind(drafts, "pass", cwd=clone)["blocked"] == ["clean_tree"]


def test_a_clone_behind_a_closed_folder_has_not_gone(box, behind):
    clone = box.repos.clone(box.repos.remote("site"), "projects/site")
    box.cli("status", "clones")
    status = behind(clone.parent, "status", "clones")
    assert codes_by_row(status, "clones") == {str(clone): {"clone.unreadable"}}
    assert box.json("log", "--kind", "vanished")["events"] == []


def test_a_path_behind_a_closed_folder_is_not_free(box, behind):
    box.site()
    box.config('[pass.p]\nclone = "~/site"\nabsent = ["~/out/a.md", "~/out/*.html"]')
    report = behind(box.write("out/a.md", "").parent, "pass", "p")
    assert len(report["blocked"]) == 2 and "denied" in fact(report, "absent:~/out/a.md")["value"]


def test_a_closed_profile_stays_in_every_panel_and_among_the_guards(box, behind):
    home = box.profiles.create("writer")
    box.profiles.job("writer", "publish")
    box.cli("guard", "profile", "writer")
    status = behind(home, "status")
    for panel in ("profiles", "gateways", "cron"):
        assert {row["verdict"] for row in status[panel] if row["id"].startswith("writer")} == {"unknown"}
    (guard,) = behind(home, "guard")["guards"]
    assert guard["id"] == "writer" and guard["verdict"] in ("fail", "unknown")


def test_a_live_gateway_whose_state_is_closed(box, behind):
    home = box.profiles.create("writer", api=True)
    box.profiles.start("writer")
    status = behind(home / "gateway_state.json", "status", "gateways")
    assert codes_by_row(status, "gateways")["writer"] == {"file.unreadable"}


def test_a_job_whose_workdir_is_closed(box, behind):
    box.profiles.create("writer")
    box.profiles.start("writer")
    workdir = box.write("work/a", "").parent
    key = box.profiles.job("writer", "publish", workdir=workdir)
    assert codes_by_row(behind(workdir, "status", "cron"), "cron")[key] == {"file.unreadable"}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_look_under_sudo_leaves_no_file_of_roots(box, owners_home):
    remote, clone = box.site()
    box.repos.advance(remote)
    shutil.copytree(clone, owners_home / "site")
    shutil.copytree(remote, owners_home / "site.git")
    box.git(owners_home / "site", "remote", "set-url", "origin", owners_home / "site.git")
    box.run("chown", "-R", "61000:61000", owners_home)
    sudo = ("env", "-i", f"PATH={os.environ['PATH']}", f"HOME={owners_home}", "SUDO_UID=61000")
    status = json.loads(box.run(*sudo, "holdshort", "--json", "status", "clones").stdout)
    assert status.get("error", "").endswith("use sudo -H") or status["clones"][0]["behind"] == 1
    assert {path.lstat().st_uid for path in owners_home.rglob("*")} == {61000}


@pytest.fixture
def owners_home():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are closed to other accounts
        yield Path(folder)
