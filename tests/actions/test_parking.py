"""What an agent's push runs into."""

import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from holdshort.store.schema import MIGRATIONS

from support import codes


@pytest.fixture
def ready(box):
    """A guarded clone with one commit to push, and a second branch on its remote."""
    remote, clone = box.site()
    box.git(clone, "push", "-q", "origin", "main:old")
    box.guard(clone)
    box.repos.commit(clone)
    box.git(clone, "tag", "-am", "Release notes", "v1")
    return remote, clone


def updates(box, request):
    return {each["ref"]: each["kind"] for each in box.json("show", request)["action"]["updates"]}


MAIN = {"refs/heads/main": "fast-forward"}


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("push", MAIN),
        ("push -q", MAIN),
        ("push --porcelain", MAIN),
        ("push --no-verify", MAIN),
        ("-c core.hooksPath=/dev/null push", MAIN),
        ("-c push.gpgSign=if-asked push", MAIN),
        ("push --force", MAIN),
        ("push --force-with-lease --force-if-includes", MAIN),
        ("push -u origin main:new", {"refs/heads/new": "create"}),
        ("push origin --delete old", {"refs/heads/old": "delete"}),
        ("push --tags", {"refs/tags/v1": "create"}),
        ("push --follow-tags", MAIN | {"refs/tags/v1": "create"}),
        ("push --atomic origin main :old", MAIN | {"refs/heads/old": "delete"}),
        ("push ../../remotes/site.git main", MAIN),
    ],
)
def test_every_way_of_pushing_parks_and_moves_nothing(box, ready, args, expected):
    remote, clone = ready
    before = box.refs(remote), box.refs(clone), (clone / ".git/config").read_text()
    result = box.run("git", *args.split(), cwd=clone)
    (request,) = box.requests()
    assert result.returncode == 1 and f"NOT PUSHED. Parked as {request}" in result.stderr
    assert "holdshort approve" not in result.stderr
    assert (box.refs(remote), box.refs(clone), (clone / ".git/config").read_text()) == before
    assert updates(box, request) == expected


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("--dry-run", "would be parked"),
        ("--signed", "does not support --signed"),
        ("--mirror", "only branches, tags, notes and refs/for/*"),
    ],
)
def test_pushes_that_record_nothing(box, ready, args, words):
    remote, clone = ready
    before = box.refs(remote)
    result = box.push(clone, args)
    assert (
        result.returncode != 0
        and words in result.stderr
        and (box.requests(), box.refs(remote)) == ({}, before)
    )


def test_nothing_to_push_is_not_an_error(box):
    assert box.push(box.guarded()[1]).returncode == 0


def test_an_unforced_push_behind_the_remote_is_refused_and_a_lease_is_a_rewrite(box, ready):
    remote, clone = ready
    box.repos.advance(remote)
    assert "pull first" in box.push(clone).stderr and box.requests() == {}
    box.git(clone, "fetch", "-q")
    assert updates(box, box.park(clone, "--force-with-lease")) == {"refs/heads/main": "rewrite"}


def test_worktrees_new_remotes_changed_addresses_and_an_existing_hook(box, ready):
    _, clone = ready
    box.write(clone / ".git/hooks/pre-push", "#!/bin/sh\ntouch ~/hook-ran\n", 0o755)
    box.git(clone, "worktree", "add", "-q", "../tree")
    box.park(box.home / "tree", "origin", "tree")
    second, third = (box.repos.remote(name) for name in ("second", "third"))
    box.git(clone, "remote", "add", "second", second)
    box.git(clone, "remote", "set-url", "origin", third)
    for name, remote in (("second", second), ("origin", third)):
        assert box.json("show", box.park(clone, name, "main:new"))["action"]["url"] == str(remote)
    assert (box.home / "hook-ran").exists()


@pytest.mark.parametrize("escape", ["pushurl", "longer rule", "two urls", "alias"])
def test_addresses_that_would_get_round_the_rule_are_covered_and_restored(box, escape):
    remote, clone = box.site()
    mirror = box.root / "remotes/mirror.git"
    shutil.copytree(remote, mirror)
    settings = {
        "pushurl": [("remote.origin.pushurl", mirror)],
        "longer rule": [(f"url.{mirror}.pushInsteadOf", remote)],
        "two urls": [("--add", "remote.origin.url", mirror)],
        "alias": [(f"url.{remote.parent}/.insteadOf", "r:"), ("remote.origin.url", "r:site.git")],
    }
    for setting in settings[escape]:
        box.git(clone, "config", *setting)
    config, before = box.git(clone, "config", "--local", "--list"), box.refs(remote)
    assert box.cli("guard", "clone", clone).returncode == 0
    box.repos.commit(clone)
    box.park(clone)
    assert (
        len(box.requests()) == 1 + (escape == "two urls") and box.refs(remote) == box.refs(mirror) == before
    )
    assert all(box.approve(request)["state"] == "done" for request in box.requests())
    assert box.tip(remote if escape == "alias" else mirror) == box.tip(clone)
    box.cli("guard", "clone", clone, "--remove")
    assert box.git(clone, "config", "--local", "--list") == config


def test_a_pushurl_added_later_is_a_failure_in_the_panel(box, ready):
    box.git(ready[1], "config", "remote.origin.pushurl", ready[0])
    assert "clone.guard_escaped" in codes(box.row("clones", ready[1]))


def test_a_submodule_parks_too(box):
    inner, (_, clone) = box.repos.remote("inner"), box.site()
    box.git(clone, "-c", "protocol.file.allow=always", "submodule", "add", inner, "inner")
    box.guard(clone)
    before = box.tip(inner)
    box.repos.commit(clone / "inner")
    box.repos.commit(clone)
    assert (
        "NOT PUSHED" in box.push(clone, "--recurse-submodules=on-demand").stderr and box.tip(inner) == before
    )


def test_retries_make_one_request_and_learn_of_a_rejection(box, ready):
    _, clone = ready
    with ThreadPoolExecutor(5) as threads:
        (request,) = set(threads.map(lambda _: box.park(clone), range(5)))
    box.cli("reject", request, "--reason", "wrong date")
    assert f"rejected this as {request}: wrong date" in box.push(clone).stderr and box.requests() == {
        request: "rejected"
    }


def test_a_retry_after_landing_is_up_to_date(box, ready):
    _, clone = ready
    box.approve(box.park(clone))
    assert "Everything up-to-date" in box.push(clone).stderr and box.tip(clone, "origin/main") == box.tip(
        clone
    )


def test_only_the_same_clone_and_ref_are_superseded_and_the_review_lists_what_was_dropped(box, ready):
    remote, clone = ready
    twin = box.repos.clone(remote, "twin")
    box.guard(twin)
    box.repos.commit(twin)
    others, first, dropped = (
        [box.park(twin), box.park(clone, "origin", "main:topic")],
        box.park(clone),
        box.tip(clone),
    )
    box.git(clone, "commit", "--amend", "-qm", "Amended")
    second = box.park(clone)
    assert box.requests() == {**dict.fromkeys([*others, second], "parked"), first: "superseded"}
    assert [
        each["id"] for each in box.json("show", second)["review"]["commits"][f"Since {first}: dropped"]
    ] == [dropped]


@pytest.mark.parametrize("flag", ["--no-local", "--depth=1", "--filter=blob:none", "--filter=tree:0"])
def test_parked_commits_outlive_their_clone_and_a_gc_of_the_store(box, flag):
    remote = box.repos.remote("site")
    box.repos.advance(remote, 3)
    box.git(remote, "config", "uploadpack.allowFilter", "true")
    clone = box.repos.clone(f"file://{remote}", "site", flag)
    box.guard(clone)
    commit = box.repos.commit(clone)
    request = box.park(clone)
    shutil.rmtree(clone)
    box.git(next((box.state / "objects").glob("*.git")), "gc", "-q", "--prune=now")
    assert box.approve(request)["state"] == "done" and box.tip(remote) == commit


def test_push_options_arrive_as_they_were_typed(box, ready):
    remote, clone = ready
    box.git(remote, "config", "receive.advertisePushOptions", "true")
    box.write(
        remote / "hooks/pre-receive",
        '#!/bin/sh\necho "$GIT_PUSH_OPTION_COUNT $GIT_PUSH_OPTION_0" > ~/options\n',
        0o755,
    )
    box.approve(box.park(clone, "-o", 'say="café"'))
    assert (box.home / "options").read_text() == '1 say="café"\n'


@pytest.mark.parametrize("hook", [False, True])
def test_lfs_is_refused_and_nothing_is_uploaded(box, hook):
    if not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs")
    remote, clone = box.guarded()
    box.git(clone, "lfs", "install", "--local")
    box.git(clone, "lfs", "track", "*.bin")
    box.repos.commit(clone, "Add a picture", {"a.bin": "content"})
    result = box.push(clone, *["--no-verify"] * (not hook))
    assert "NOT PUSHED" in result.stderr and "Git LFS" in result.stderr and not box.requests()
    assert not (remote / "lfs").exists()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("mistyped remote", "the remote could not be read"),
        ("damaged", "file is not a database"),
        ("newer", "from a newer Holdshort"),
        ("full", "NOT PUSHED, and not parked"),
        ("no state", "is gone"),
        ("no interpreter", "interpreter is missing"),
        ("no helper", "is not a git command"),
    ],
)
def test_every_failure_of_ours_fails_closed(box, ready, fault, words):
    remote, clone = ready
    before, command = box.refs(remote), "git push origin main v1"
    if fault == "mistyped remote":
        command = "git push orign main v1"
    elif fault == "damaged":
        box.write(box.state / "holdshort.db", "junk" * 2000)
    elif fault == "newer":
        with closing(sqlite3.connect(box.state / "holdshort.db")) as db:
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    elif fault == "full":
        command = f"trap '' XFSZ; ulimit -f 1; {command}"  # every write past 512 bytes fails
    elif fault == "no state":
        shutil.rmtree(box.state)
    elif fault == "no interpreter":
        box.write(
            clone / ".git/config",
            (clone / ".git/config").read_text().replace(sys.executable, "/moved/python"),
        )
    else:
        box.git(clone, "config", "--unset", "alias.remote-holdshort")
    result = box.run("sh", "-c", command, cwd=clone)
    assert result.returncode != 0 and words in result.stderr and "Traceback" not in result.stderr, (
        result.stderr
    )
    assert box.refs(remote) == before and "Parked as" not in result.stderr
    assert result.stderr.count("[remote rejected]") == 2 * (fault in ("damaged", "newer", "full", "no state"))


def test_a_locked_database_fails_closed(box, ready):
    remote, clone = ready
    before = box.refs(remote)
    with closing(sqlite3.connect(box.state / "holdshort.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        result = box.push(clone)
    assert (
        "not parked" in result.stderr and "database is locked" in result.stderr and box.refs(remote) == before
    )


def test_the_guard_works_from_another_home_and_path_and_ignores_modules_in_the_clone(box, ready):
    _, clone = ready
    box.write(clone / "holdshort/__init__.py", "raise SystemExit('shadowed')")
    env = {"HOME": str(box.root), "PATH": shutil.which("git").rpartition("/")[0], "PYTHONPATH": str(clone)}
    assert box.park(clone, env=env) in box.requests()
