import os
import shutil
import threading
import time

import pytest

from holdshort.survey.details import read_detail
from holdshort.survey.hermes import Hermes
from holdshort.survey.sweep import CloneSweep
from holdshort_probes.remotes import Remotes
from holdshort_probes.urls import identity

from servers import silent_server
from support import codes


def sweeper(box):
    box.state.mkdir(parents=True, exist_ok=True)
    return CloneSweep(Remotes(box.state, 10))


def conflicting(box, remote, clone):
    box.repos.advance(remote, [("Theirs", {"README.md": "theirs\n"})])
    box.repos.commit(clone, "Ours", {"README.md": "ours\n"})
    box.git(clone, "fetch", "-q")


def follow_deleted_branch(box, remote, clone):
    box.git(clone, "switch", "-qc", "topic")
    box.git(clone, "push", "-qu", "origin", "topic")
    box.git(remote, "branch", "-D", "topic")


def old_lock(box, remote, clone):
    os.utime(box.write(clone / ".git/index.lock", ""), (0, time.time() - 7300))


STATES = {
    "in sync": (lambda box, remote, clone: None, "ok", set(), "in sync with origin"),
    "behind": (lambda box, remote, clone: box.repos.advance(remote, 3), "warn", {"behind"}, "3 behind"),
    "ahead": (lambda box, remote, clone: box.repos.commit(clone), "warn", {"ahead"}, "1 ahead"),
    "diverged": (conflicting, "warn", {"diverged"}, "1 ahead, 1 behind"),
    "dirty": (
        lambda box, remote, clone: box.write(clone / "new file", ""),
        "warn",
        {"dirty"},
        "1 uncommitted",
    ),
    "detached": (
        lambda box, remote, clone: box.git(clone, "checkout", "-q", "--detach"),
        "warn",
        {"detached"},
        "detached at",
    ),
    "unborn": (
        lambda box, remote, clone: box.git(clone, "switch", "-q", "--orphan", "new"),
        "warn",
        {"unborn"},
        "no commits",
    ),
    "no upstream": (
        lambda box, remote, clone: box.git(clone, "remote", "remove", "origin"),
        "warn",
        {"no_upstream"},
        "nothing to compare",
    ),
    "other remote": (
        lambda box, remote, clone: box.git(clone, "remote", "rename", "origin", "forge"),
        "ok",
        set(),
        "with forge",
    ),
    "upstream gone": (follow_deleted_branch, "fail", {"upstream_gone"}, "origin/topic is gone"),
    "locked": (old_lock, "warn", {"locked"}, "index.lock for 2 h"),
    "mid-merge": (
        lambda *a: (conflicting(*a), a[0].run("git", "merge", cwd=a[2])),
        "warn",
        {"operation", "diverged", "dirty"},
        "merge in progress",
    ),
    "mid-rebase": (
        lambda *a: (conflicting(*a), a[0].run("git", "rebase", cwd=a[2])),
        "warn",
        {"operation", "detached", "dirty"},
        "rebase in progress",
    ),
    "corrupt": (
        lambda box, remote, clone: box.write(clone / ".git/HEAD", "junk"),
        "unknown",
        {"unreadable"},
        "git cannot read it",
    ),
    "remote gone": (
        lambda box, remote, clone: shutil.rmtree(remote),
        "unknown",
        {"fetch_failed"},
        "no good fetch on record",
    ),
}


@pytest.mark.parametrize("state", STATES)
def test_each_state_of_a_clone(box, state):
    arrange, verdict, expected, words = STATES[state]
    remote, clone = box.site()
    arrange(box, remote, clone)
    row = box.row("clones", clone)
    assert (row.verdict, codes(row)) == (verdict, {f"clone.{code}" for code in expected})
    assert words in row.summary
    if expected & {"no_upstream", "upstream_gone", "fetch_failed", "detached"}:
        assert (row.fields["ahead"], row.fields["behind"]) == (None, None)


def test_a_failed_fetch_gives_the_time_of_the_last_good_one(box):
    remote, clone = box.site()
    good = box.row("clones", clone).fields["fetched_at"]
    shutil.rmtree(remote)
    row = box.row("clones", clone)
    assert f"last good {good[11:16]}" in row.summary and row.fields["fetched_at"] == good


def test_a_setting_cannot_hide_untracked_files(box):
    _, clone = box.site()
    box.git(clone, "config", "status.showUntrackedFiles", "no")
    box.write(clone / "draft.md", "")
    assert box.row("clones", clone).fields["dirty"]


def test_a_worktree_is_not_a_twin_and_has_its_own_lock(box):
    _, clone = box.site()
    box.config('[clones]\ncanonical = ["~/site"]')
    box.git(clone, "worktree", "add", "-q", "--track", "-b", "topic", "../tree", "origin/main")
    assert box.row("clones", box.home / "tree").summary == "in sync with origin; worktree of ~/site"
    box.write(clone / ".git/worktrees/tree/index.lock", "")
    assert codes(box.row("clones", box.home / "tree")) == {"clone.locked"} and not codes(
        box.row("clones", clone)
    )


def test_a_shallow_clone_is_never_deepened_and_gets_no_invented_distance(box):
    remote = box.repos.remote("site")
    box.repos.advance(remote, 3)
    clone = box.repos.clone(f"file://{remote}", "site", "--depth=1")
    assert box.row("clones", clone).verdict == "ok"
    box.repos.advance(remote, 3)
    before = box.git(clone, "count-objects", "-v")
    assert (
        "distance unknown" in box.row("clones", clone).summary
        and box.git(clone, "count-objects", "-v") == before
    )
    box.git(clone, "fetch", "-q", "--depth=1")
    row = box.row("clones", clone)
    assert (codes(row), row.fields["behind"], row.fields["cached_behind"]) == ({"clone.differs"}, None, 1)


def test_a_branch_outside_the_refspec_is_still_measured(box):
    remote = box.repos.remote("site")
    clone = box.repos.clone(remote, "site", "--single-branch")
    box.git(clone, "switch", "-qc", "topic")
    box.git(clone, "push", "-qu", "origin", "topic")
    box.repos.advance(remote, 2, branch="topic")
    row = box.row("clones", clone)
    assert (row.fields["behind"], row.fields["cached_behind"]) == (2, None)


@pytest.mark.parametrize(
    "spelling",
    [
        "git@Forge.test:team/site.git",
        "ssh://git@forge.test:22/team/site",
        "https://me:pw@forge.test/Team/site.git/",
    ],
)
def test_one_remote_however_it_is_spelled(spelling):
    assert (
        identity(spelling, "/")
        == identity("https://forge.test/team/site", "/")
        != identity("https://forge.test/team/site2", "/")
    )


def test_twins_and_vanished_clones(box):
    remote, _ = box.site()
    box.repos.clone(f"file://{remote}/", "by-url")
    box.git(box.repos.clone(remote, "by-alias"), "remote", "set-url", "origin", "r:site")
    box.git(box.home, "config", "--global", f"url.{remote.parent}/.insteadOf", "r:")
    box.config('[clones]\ncanonical = ["~/site", "~/gone"]')
    assert {row.cells[0]: row.summary for row in box.panel("clones").rows} == {
        "~/gone": "expected clone is missing: no such folder",
        "~/by-alias": "twin of ~/site",
        "~/by-url": "twin of ~/site",
        "~/site": "in sync with origin",
    }


def test_discovery_and_order(box):
    remote = box.repos.remote("site")
    for name in ("a", "b/c/d", "b/c/e/too-deep", ".hidden/x", "node_modules/y", "old/z", "zz", ".hidden/job"):
        box.repos.clone(remote, name)
    box.config('[clones]\nignore = ["~/old"]\n[pass.p]\nclone = "~/zz"')
    box.profiles.job("default", "j", workdir=box.write(".hidden/job/.git/../docs/.keep", "").parent)
    rows = box.panel("clones").rows
    assert [row.cells[0] for row in rows] == ["~/.hidden/job", "~/zz", "~/a", "~/b/c/d"]
    assert [link.panel for link in rows[0].links] == ["cron"]


def test_hermes_own_checkout_is_only_listed_and_its_cache_is_only_a_claim(box):
    remote = box.repos.remote("hermes")
    checkout = box.repos.clone(remote, ".hermes/hermes-agent")
    box.write(".hermes/.update_check", '{"ts": 1, "behind": 0}')
    box.repos.advance(remote, 3)
    row = box.row("clones", checkout)
    assert (
        codes(row) == {"clone.hermes_outdated"}
        and 'differs from origin (Hermes says "Up to date"' in row.summary
    )
    assert box.run("git", "cat-file", "-e", box.tip(remote), cwd=checkout).returncode != 0
    shutil.rmtree(remote)
    assert box.row("clones", checkout).verdict == "unknown"


def test_a_hung_remote_and_a_prompt_spoil_only_their_rows(box):
    box.config('[clones]\ntimeout = "4s"')
    clones = [box.site(name)[1] for name in ("good", "hung", "prompts")]
    box.git(clones[2], "remote", "set-url", "origin", "ssh://127.0.0.1/x")
    box.git(
        clones[2],
        "config",
        "core.sshCommand",
        "sh -c 'read x </dev/tty || echo Permission denied \\(password\\) >&2' --",
    )
    with silent_server() as port:
        box.git(clones[1], "remote", "set-url", "origin", f"git://127.0.0.1:{port}/x")
        panel = box.panel("clones")
    assert [codes(panel.row(str(clone))) for clone in clones] == [
        set(),
        {"clone.fetch_failed"},
        {"clone.login_refused"},
    ]
    assert "timed out after 4 s" in panel.row(str(clones[1])).summary


def test_a_refused_login_is_not_retried_until_the_operator_asks(box, http_git):
    remote, clone = box.site()
    box.git(clone, "remote", "set-url", "origin", http_git.url(remote))
    sweep = sweeper(box)
    for step in (
        lambda: sweep.read([str(clone)]),
        lambda: sweep.ask_when_due(0),
        lambda: sweep.read([str(clone)]),
    ):
        step()
        sweep.wait()
        assert http_git.refusals == 1
    sweep.ask_again()
    sweep.wait()
    sweep.close()
    assert http_git.refusals == 2


def test_a_clone_made_later_does_not_get_an_older_listing(box):
    remote, first = box.site()
    sweep = sweeper(box)
    sweep.read([str(first)])
    sweep.wait()
    box.repos.advance(remote)
    later = str(box.repos.clone(remote, "later"))
    sweep.read([later])
    sweep.wait()
    sweep.close()
    assert sweep.readings[later].answer.tip == box.tip(remote)


def test_the_detail_lists_incoming_and_outgoing_commits(box):
    remote, clone = box.site()
    conflicting(box, remote, clone)
    sweep = sweeper(box)
    sweep.read([str(clone)])
    sweep.wait()
    sweep.close()
    incoming, outgoing = read_detail("clones", str(clone), Hermes(), sweep.readings[str(clone)])
    assert (incoming.title, outgoing.title) == ("Incoming · 1", "Outgoing · 1")
    assert "Theirs" in incoming.lines[0] and "Ours" in outgoing.lines[0]


def test_a_lease_still_protects_a_colleague_after_we_have_fetched(box):
    remote, clone = box.site()
    box.repos.advance(remote)
    box.repos.commit(clone)
    assert codes(box.row("clones", clone)) == {"clone.diverged"}
    assert "stale info" in box.push(clone, "--force-with-lease").stderr


def test_our_own_fetches_take_turns(box):
    remote, clone = box.site()
    counts = []
    for behind in (1, 2, 3):
        box.repos.advance(remote)
        threads = [
            threading.Thread(target=lambda: counts.append(box.row("clones", clone).fields["behind"]))
            for _ in range(4)
        ]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        assert counts[-4:] == [behind] * 4
