"""What a running console notices in clones and their remotes, without being asked."""

import threading
from contextlib import contextmanager

import pytest

from holdshort.host import remote as remote_hosts
from holdshort.host import watcher
from holdshort.survey import sweep

from support import codes, until


@contextmanager
def watching(host):
    snapshots = []
    thread = threading.Thread(target=host.watch, args=(snapshots.append,))
    thread.start()
    try:
        until(lambda: snapshots)
        yield lambda: snapshots[-1]
    finally:
        host.close()
        thread.join()


def findings(snapshot, panel_name, row_id):
    """None until the row has been measured."""
    rows = (panel.row(str(row_id)) for panel in snapshot.panels if panel.name == panel_name)
    return next((codes(row) for row in rows if row), None)


@pytest.mark.parametrize("operation", ["cherry-pick", "revert"])
@pytest.mark.parametrize("linked", [False, True])
def test_an_unfinished_operation_is_found_in_any_ref_format(box, operation, linked):
    _, clone = box.site()
    if linked:
        box.git(clone, "worktree", "add", "-q", "../tree")
        clone = box.home / "tree"
    for text in ("one\n", "two\n"):
        box.repos.commit(clone, "Edit", {"README.md": text})
    box.run("git", operation, "HEAD~1", cwd=clone)
    assert f"{operation} in progress" in box.cli("pass", cwd=clone).stdout


def test_a_ref_that_moves_is_noticed_before_the_next_poll(box, monkeypatch):
    monkeypatch.setattr(watcher, "CLONES_EVERY", 3600)
    _, clone = box.site()
    with watching(box.host()) as latest:
        for _ in range(3):  # the first changes may be caught by the start-up
            until(lambda: findings(latest(), "clones", clone) == set())
            commit = box.git(clone, "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Empty")
            box.git(clone, "update-ref", "refs/heads/main", commit)
            until(lambda: findings(latest(), "clones", clone) == {"clone.ahead"})
            box.git(clone, "update-ref", "refs/heads/main", "HEAD~1")


def test_a_remote_that_answered_403_is_asked_again(box, http_git, monkeypatch):
    for module in (sweep, watcher):
        monkeypatch.setattr(module, "AFTER_REFUSAL", 0.5)
    box.config('[clones]\nfetch_every = "1s"')
    remote, clone = box.guarded()
    box.git(clone, "remote", "set-url", "origin", http_git.url(remote, f"bot:{http_git.password}@"))
    box.repos.commit(clone)
    request = box.park(clone)
    http_git.errors[""] = 403
    before = http_git.refusals
    with watching(box.host()) as latest:
        until(lambda: "clone.login_refused" in (findings(latest(), "clones", clone) or ()))
        until(lambda: http_git.refusals >= before + 6)
        box.repos.advance(remote)
        http_git.errors.clear()
        until(lambda: findings(latest(), "queue", request) == {"queue.stale"})
        until(lambda: "clone.login_refused" not in findings(latest(), "clones", clone))


def test_a_host_that_refused_the_login_is_asked_again(box, sshd, monkeypatch):
    monkeypatch.setattr(remote_hosts, "AFTER_REFUSAL", 0.2)
    key = sshd.add("atlas", authorized=False)
    with watching(remote_hosts.remote_host("atlas", ["atlas"], "holdshort", read_only=True)) as latest:
        assert "permission denied" in latest().trouble
        sshd.authorize(key)
        until(lambda: latest().panels)
