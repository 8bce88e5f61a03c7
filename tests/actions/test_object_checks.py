"""Objects are checked as they enter the store."""

import pytest

from holdshort.actions.objects import Objects
from holdshort.errors import Refused
from holdshort.model.requests import Approval, Asker, Push, RefUpdate
from holdshort.store import queue


def commit_entry(box, repository, name, mode="100644", author="A <a@example.com> 1 +0000"):
    """Onto main, written as git itself would refuse to."""

    def write(kind, content):
        written = ("hash-object", "-w", "--literally", "--stdin", "-t", kind)
        bare = ["--git-dir=."] if (repository / "HEAD").exists() else []
        return (
            box.run("git", *bare, *written, cwd=repository, input=content, errors=None)
            .stdout.decode()
            .strip()
        )

    tree = write("tree", f"{mode} {name}\0".encode() + bytes.fromhex(write("blob", b"text")))
    header = f"tree {tree}\nparent {box.tip(repository)}\nauthor {author}\ncommitter {author}"
    commit = write("commit", f"{header}\n\nOdd\n".encode())
    box.git(repository, "update-ref", "refs/heads/main", commit)
    return commit


def is_stored(box, commit):
    (store,) = box.state.glob("objects/*.git")
    return box.run("git", "--git-dir", store, "cat-file", "-e", commit).returncode == 0


@pytest.mark.parametrize("name", [".git", ".GIT", ".."])
def test_a_tree_that_would_escape_a_checkout_is_not_parked(box, name):
    _, clone = box.guarded()
    commit = commit_entry(box, clone, name)
    assert "not parked: git refuses object" in box.push(clone).stderr
    assert not is_stored(box, commit)
    assert not list(box.state.glob("objects/*.git/objects/**/tmp_*"))


def test_nor_is_one_fetched_from_the_remote(box):
    remote, clone = box.guarded()
    box.repos.commit(clone)
    request = box.park(clone)
    commit = commit_entry(box, remote, ".git")
    assert "hasDotgit" in box.host().review(request).obstacle
    assert not is_stored(box, commit)


def test_one_that_an_earlier_release_parked_is_not_sent(box):
    remote, clone = box.site()
    update = RefUpdate("refs/heads/main", box.tip(remote), commit_entry(box, clone, ".git"), "fast-forward")
    push, host = Push(str(clone), "origin", str(remote), (update,)), box.host()
    Objects.of(host.store, push).git("fetch", str(clone), "main:refs/parked/0000abcd/0")
    with host.store.writing() as db:
        request = queue.add(db, "0000abcd", "", push, Asker("me", "here"), [update.new])
    with pytest.raises(Refused, match="hasDotgit"):
        host.approve(Approval(request.id, request.digest))


def test_old_quirks_do_not_stop_an_honest_push(box):
    remote = box.repos.remote("site")
    commit_entry(box, remote, "old", mode="0100644", author="Nobody 1 +051800")
    clone = box.repos.clone(remote, "site")
    box.guard(clone)
    commit_entry(box, remote, "older", mode="100664", author="A<a@example.com> 01 +0000")
    box.git(remote, "branch", "quirky")
    box.git(remote, "update-ref", "refs/heads/main", "main~1")
    commit = box.repos.commit(clone)
    assert box.approve(box.park(clone))["state"] == "done"
    assert box.tip(remote) == commit
