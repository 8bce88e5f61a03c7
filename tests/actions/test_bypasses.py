"""What reaches a remote without approval fails its row until it is acknowledged, and nothing else does."""

import pytest

from support import codes, console, until


@pytest.fixture
def site(box):
    box.config('[notify]\ncommand = ["sh", "-c", "cat >> ~/told"]')
    return box.guarded()


def sneak(box, remote, clone, refspec="HEAD:refs/heads/main"):
    box.git(clone, "send-pack", remote, refspec)


def told(box):
    return (box.home / "told").read_text() if (box.home / "told").exists() else ""


def failing(box):
    return {row.id: row.summary for row in box.panel("queue").rows if row.verdict == "fail"}


@pytest.mark.parametrize("branch", ["main", "elsewhere"])
@pytest.mark.parametrize("before", ["parked", "rejected"])
def test_a_waiting_or_rejected_commit_that_lands_fails_until_it_is_acknowledged(box, site, before, branch):
    remote, clone = site
    box.repos.commit(clone)
    request = box.park(clone)
    if before == "rejected":
        box.host().reject(request, "wrong date")
    sneak(box, remote, clone, f"HEAD:refs/heads/{branch}")
    box.repos.advance(remote, branch=branch)

    assert list(failing(box)) == [request]
    assert "clone.bypassed" in codes(box.row("clones", clone))
    assert box.host().wait(request, 0, print).state == "bypassed"
    assert "inside an agent" in box.cli("acknowledge", request, env={"HERMES_SESSION_ID": "1"}).stderr
    until(lambda: f"push {request} got round its guard" in told(box))

    closed = box.json("acknowledge", request)
    assert closed["state"] == ("done" if (before, branch) == ("parked", "main") else before)
    assert (closed["note"] == "wrong date (it reached origin all the same)") == (before == "rejected")
    assert failing(box) == {}
    assert "clone.bypassed" not in codes(box.row("clones", clone))
    assert told(box).count("got round") == 1


def test_each_part_of_a_request_that_lands_is_reported(box, site):
    remote, clone = site
    commits = [box.repos.commit(clone) for _ in range(2)]
    request = box.park(clone)
    for commit, words in zip(commits, ("the rest still waits", "landed outside approval"), strict=True):
        sneak(box, remote, clone, f"{commit}:refs/heads/main")
        assert words in failing(box)[request]
        box.host().acknowledge(request)
    assert box.requests() == {request: "done"}


def test_a_parked_delete_that_is_made_anyway_is_reported(box, site):
    remote, clone = site
    box.git(remote, "branch", "old")
    request = box.park(clone, "origin", ":old")
    box.git(remote, "branch", "-D", "old")
    assert list(failing(box)) == [request]


@pytest.mark.parametrize("way", ["send-pack", "pushurl", "pushurl, then guarded again"])
async def test_a_push_that_no_request_covers_can_be_reviewed_and_acknowledged(box, site, way):
    remote, clone = site
    box.repos.commit(clone, "Add a post", {"post.md": "Unreviewed words\n"})
    if way == "send-pack":
        sneak(box, remote, clone)
    else:
        box.git(clone, "-c", f"remote.origin.pushurl={remote}", "push", "-q")
    if way.endswith("again"):
        box.git(clone, "config", "remote.origin.pushurl", remote)
        box.cli("guard", "clone", clone)
    box.repos.advance(remote)
    assert "clone.bypassed" in codes(box.row("clones", clone))
    until(lambda: "got round its guard" in told(box))

    async with console(size=(100, 40)) as terminal:
        await terminal.see("1 bypassed")
        await terminal.press("a")
        await terminal.see("+Unreviewed words", "x Acknowledge")
        await terminal.press("x")
        await terminal.see("Nothing is parked")
    assert list(box.requests().values()) == ["done"]


def test_approved_work_a_colleagues_and_what_came_before_the_guard_raise_no_alarm(box):
    remote, clone = box.site()
    box.repos.commit(clone)
    box.git(clone, "push", "-q")
    box.cli("guard", "clone", clone)

    box.repos.commit(clone)
    box.git(clone, "commit", "-q", "--amend", "-m", "Amended")
    box.host().reject(box.park(clone), "not yet")
    box.repos.commit(clone)
    beneath = box.park(clone, "origin", "HEAD^:refs/heads/draft")
    box.approve(box.park(clone))
    assert box.push(clone).returncode == 0
    box.repos.advance(remote)
    box.git(clone, "pull", "-q")
    box.repos.commit(clone)

    assert failing(box) == {}
    assert box.requests()[beneath] == "parked"
    assert "needs no acknowledgement" in box.cli("acknowledge", beneath).stderr


def test_a_commit_approved_for_one_branch_is_not_thereby_approved_for_another(box, site):
    remote, clone = site
    box.repos.commit(clone)
    box.approve(box.park(clone, "origin", "HEAD:refs/heads/draft"))
    assert failing(box) == {}
    box.git(clone, "-c", f"remote.origin.pushurl={remote}", "push", "-q")
    assert len(failing(box)) == 1
