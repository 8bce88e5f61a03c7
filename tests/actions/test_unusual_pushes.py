"""Pushes that are less common, each from parking to the read-back."""

import shutil
from contextlib import contextmanager

import pytest

NEW = "Commits new to the remote"


def reviewed(box, request):
    return [commit["id"] for commit in box.json("show", request)["review"]["commits"][NEW]]


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_either_object_format(box, object_format):
    box.env["GIT_DEFAULT_HASH"] = object_format
    remote, clone = box.guarded()
    box.repos.commit(clone, "Add a post", {"post.md": "Hello\n"})
    box.git(clone, "tag", "-am", "Release notes", "v1")
    request = box.park(clone, "--follow-tags")
    review = box.json("show", request)["review"]
    assert "+Hello" in review["diff"]
    assert review["facts"]["Tag v1"] == "Release notes"
    box.repos.advance(remote)
    assert box.approve(box.json("merge", request)["id"])["state"] == "done"
    assert box.tip(remote, "main^2") == box.tip(clone)


def test_a_remote_in_the_other_object_format_is_named(box):
    box.env["GIT_DEFAULT_HASH"] = "sha1"
    other = box.repos.remote("other")
    box.env["GIT_DEFAULT_HASH"] = "sha256"
    assert "uses sha256, and the remote sha1" in box.push(box.guarded()[1], other, "main").stderr


def test_a_treeless_clone_pushes_to_its_remote_and_to_an_empty_fork(box):
    remote = box.repos.remote("site", [(f"Post {n}", {f"posts/{n}/a.md": f"{n}\n"}) for n in range(3)])
    box.git(remote, "config", "uploadpack.allowFilter", "true")
    clone = box.repos.clone(f"file://{remote}", "site", "--filter=tree:0")
    box.guard(clone)
    for _ in range(2):
        commits = [box.repos.commit(clone), box.repos.commit(clone)]
        request = box.park(clone)
        assert reviewed(box, request) == commits[::-1]
        assert box.approve(request)["state"] == "done"
        box.repos.advance(remote, 2)
        box.git(clone, "pull", "-q", "--ff-only")
    box.git(box.root, "init", "-q", "--bare", fork := box.root / "fork.git")
    assert box.approve(box.park(clone, fork, "main"))["state"] == "done"


def test_a_bare_clone(box, sshd):
    remote, clone = box.site()
    commit = box.repos.commit(clone)
    bare = box.repos.clone(clone, "bare.git", "--bare")
    box.cli("guard", "run", "--", "git", "--git-dir", bare, "push", f"forge:{remote}", "main")
    (request,) = box.requests()
    assert box.approve(request)["state"] == "done"
    assert box.tip(remote) == commit


def test_a_pre_push_hook_can_read_the_address_that_it_is_given(box):
    remote, clone = box.guarded()
    box.git(remote, "tag", "-am", "Release", "v1", "main")
    box.repos.advance(remote)
    box.git(remote, "branch", "-m", "main", "theirs")
    box.git(remote, "branch", "main", "theirs~1")
    script = """#!/bin/sh -e
        git ls-remote --symref "$2" > ~/listed
        git fetch -q "$2" theirs
        git rev-parse FETCH_HEAD^{commit} > ~/fetched
    """
    box.write(clone / ".git/hooks/pre-push", script, 0o755)
    box.repos.commit(clone)
    request = box.park(clone)
    assert (box.home / "listed").read_text().strip() == box.git(clone, "ls-remote", "--symref", remote)
    assert (box.home / "fetched").read_text().strip() == box.tip(remote, "theirs")
    assert box.approve(request)["state"] == "done"


def test_notes_land_and_never_erase_a_colleagues(box):
    remote, clone = box.guarded()
    for text in ("First note", "Second note"):
        box.git(clone, "notes", "append", "-m", text)
        request = box.park(clone, "origin", "refs/notes/*")
        assert reviewed(box, request) == [box.tip(clone, "refs/notes/commits")]
        assert f"+{text}" in box.json("show", request)["review"]["diff"]
        assert box.approve(request)["note"].startswith("landed: origin has notes/commits at")
    box.git(remote, "notes", "append", "-m", "Theirs", "main")
    box.git(clone, "notes", "append", "-m", "Third note")
    assert "pull first" in box.push(clone, "origin", "refs/notes/commits").stderr


@pytest.fixture
def reviewing(box):
    """A remote that files each push to refs/for/* under a name of its own."""
    remote, clone = box.guarded()
    script = "#!/bin/sh\nread old new ref; git update-ref refs/changes/$new $new; git update-ref -d $ref\n"
    box.write(remote / "hooks/post-receive", script, 0o755)
    return remote, clone


@pytest.mark.parametrize(("hidden", "words"), [(False, "as refs/changes/"), (True, "does not list")])
def test_a_proposal_is_done_once_the_remote_has_its_commit(box, reviewing, hidden, words):
    remote, clone = reviewing
    if hidden:
        box.git(remote, "config", "transfer.hideRefs", "refs/changes")
    commit = box.repos.commit(clone)
    request = box.park(clone, "origin", "HEAD:refs/for/main")
    assert reviewed(box, request) == [commit]
    outcome = box.approve(request)
    assert outcome["state"] == "done"
    assert words in outcome["note"]
    assert f"landed already, as {request}" in box.push(clone, "origin", "HEAD:refs/for/main").stderr


def test_a_proposal_that_the_remote_accepts_and_drops_is_not_done(box, reviewing):
    remote, clone = reviewing
    script = "#!/bin/sh\nread old new ref; git update-ref -d $ref; git prune --expire=now\n"
    box.write(remote / "hooks/post-receive", script, 0o755)
    box.repos.commit(clone)
    assert box.approve(box.park(clone, "origin", "HEAD:refs/for/main"))["state"] == "unknown"


def test_a_proposal_supersedes_only_one_that_it_builds_on(box, reviewing):
    _, clone = reviewing
    requests = []
    for base in ("origin/main", "HEAD", "origin/main"):
        box.git(clone, "reset", "-q", "--hard", base)
        box.repos.commit(clone)
        requests.append(box.park(clone, "origin", "HEAD:refs/for/main"))
    assert box.requests() == dict(zip(requests, ("superseded", "parked", "parked"), strict=True))


@contextmanager
def down(remote):
    away = remote.rename(remote.with_suffix(".away"))
    yield
    shutil.move(away, remote)


def test_a_push_while_the_remote_is_down_waits_for_it(box):
    remote, clone = box.guarded()
    commit = box.repos.commit(clone)
    with down(remote):
        request = box.park(clone)
        assert reviewed(box, request) == [commit]
        assert "cannot read origin" in box.approve(request)["error"]
    assert box.park(clone) == request
    assert box.approve(request)["state"] == "done"
    assert box.tip(remote) == commit


def test_nothing_is_up_to_date_with_a_remote_that_is_down(box):
    remote, clone = box.guarded()
    with down(remote):
        result = box.push(clone)
    assert result.returncode == 1
    assert "the remote could not be read" in result.stderr


@pytest.mark.parametrize("tracked", [True, False])
@pytest.mark.parametrize("flags", [(), ("--force",)])
def test_a_push_made_blind_never_erases_what_the_remote_had_gained(box, tracked, flags):
    remote, clone = box.guarded()
    box.repos.advance(remote)
    theirs = box.tip(remote)
    box.repos.commit(clone)
    if not tracked:
        box.git(clone, "update-ref", "-d", "refs/remotes/origin/main")
    with down(remote):
        request = box.park(clone, *flags)
    assert "it is stale" in box.approve(request)["error"]
    assert box.approve(box.json("merge", request)["id"])["state"] == "done"
    assert box.tip(remote, "main^1") == theirs


def test_a_guess_at_the_remote_is_corrected_when_it_answers(box):
    remote, clone = box.guarded()
    published, commit = box.tip(remote), box.repos.commit(clone)
    box.git(clone, "update-ref", "-d", "refs/remotes/origin/main")
    with down(remote):
        request = box.park(clone)
        guess = box.json("show", request)["digest"]
    assert "review it again" in box.json("approve", request, "--digest", guess)["error"]
    (update,) = box.json("show", request)["action"]["updates"]
    assert (update["kind"], update["old"]) == ("fast-forward", published)
    assert box.approve(request)["state"] == "done"
    assert reviewed(box, request) == [commit]


def test_a_shallow_clone_says_why_it_cannot_park_without_its_remote(box):
    remote = box.repos.remote("site")
    box.repos.advance(remote)
    clone = box.repos.clone(f"file://{remote}", "site", "--depth=1")
    box.guard(clone)
    box.repos.commit(clone)
    with down(remote):
        assert "not parked: this clone lacks part of its history" in box.push(clone).stderr
    assert box.approve(box.park(clone))["state"] == "done"
