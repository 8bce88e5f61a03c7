"""Parking, approving and reading back against a real Gitea."""

import pytest

from real_gitea import USER, Gitea

over_both = pytest.mark.parametrize("over", ["https", "ssh"])


@pytest.fixture
def gitea(box):
    return Gitea(box)


def ready(box, gitea, over, object_format="sha1"):
    """A guarded clone of `site`, with one commit to push."""
    gitea.create("site", object_format)
    clone = gitea.clone("site", over)
    box.guard(clone)
    box.repos.commit(clone, "Add a post")
    return clone


@over_both
@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_branch_a_tag_and_a_note_land_only_on_approval(box, gitea, over, object_format):
    clone = ready(box, gitea, over, object_format)
    box.git(clone, "tag", "-am", "Release", "v1")
    box.git(clone, "notes", "add", "-m", "Checked")
    before = gitea.refs("site")
    refs = ("refs/heads/main", "refs/tags/v1", "refs/notes/commits")
    request = box.park(clone, "origin", *refs)
    assert "Add a post" in box.cli("show", request).stdout
    assert gitea.refs("site") == before
    assert box.approve(request)["state"] == "done"
    assert gitea.refs("site") == {ref: box.tip(clone, ref) for ref in refs}


@over_both
def test_a_protected_branch_fails_in_the_forges_words(box, gitea, over):
    clone = ready(box, gitea, over)
    gitea.api("POST", f"repos/{USER}/site/branch_protections", rule_name="main")
    outcome = box.approve(box.park(clone))
    assert outcome["state"] == "failed"
    assert outcome["note"].startswith("refused: Not allowed to push to protected branch main")


@over_both
def test_a_push_creates_the_repository_only_on_approval(box, gitea, over):
    clone = ready(box, gitea, over)
    box.git(clone, "remote", "set-url", "origin", gitea.url("fresh", over))
    request = box.park(clone, "origin", "main", "main:second")
    review = box.cli("show", request).stdout
    assert "approval asks origin to create the repository" in review
    assert "Commits new to the remote · 2" in review
    assert [each["name"] for each in gitea.api("GET", "user/repos")] == ["site"]
    assert box.approve(request)["state"] == "done"
    assert gitea.tip("fresh") == box.tip(clone)


@over_both
def test_agit_opens_a_pull_request_and_then_updates_it(box, gitea, over):
    clone = ready(box, gitea, over)
    before = gitea.tip("site")
    for _ in range(2):
        commit = box.repos.commit(clone)
        outcome = box.approve(box.park(clone, "origin", "HEAD:refs/for/main", "-o", "topic=post"))
        assert outcome["state"] == "done"
        assert outcome["note"].endswith("as refs/pull/1/head")
        assert gitea.refs("site") == {"refs/heads/main": before, "refs/pull/1/head": commit}


def test_agit_without_a_topic_fails_in_the_forges_words(box, gitea):
    outcome = box.approve(box.park(ready(box, gitea, "https"), "origin", "HEAD:refs/for/main"))
    assert outcome["state"] == "failed"
    assert "topic-branch is not set" in outcome["note"]


def test_a_read_only_token_leaves_it_parked_until_there_is_a_better_one(box, gitea):
    clone = ready(box, gitea, "https")
    gitea.login(token=gitea.new_token("read:repository"))
    request = box.park(clone)
    error = box.approve(request)["error"]
    assert "stays parked: Forbidden" in error
    assert "403" in error
    gitea.login()
    assert box.approve(request)["state"] == "done"


@pytest.mark.parametrize("read_only", [False, True])
def test_a_deploy_key_inside_the_clone(box, gitea, read_only):
    clone = ready(box, gitea, "ssh")
    public = gitea.keygen(clone / ".git/deploy")
    gitea.api("POST", f"repos/{USER}/site/keys", title="deploy", key=public, read_only=read_only)
    box.git(clone, "config", "core.sshCommand", gitea.ssh_command(".git/deploy"))
    outcome = box.approve(box.park(clone))
    assert ("is not authorized to write to bot/site" in outcome.get("error", "")) == read_only
    assert (gitea.tip("site") != box.tip(clone)) == read_only


@over_both
def test_a_push_while_the_forge_is_down_lands_once_it_is_back(box, gitea, over):
    clone = ready(box, gitea, over)
    gitea.stop()
    request = box.park(clone)
    assert "cannot read origin" in box.approve(request)["error"]
    gitea.start()
    assert box.approve(request)["state"] == "done"
    assert gitea.tip("site") == box.tip(clone)


def test_a_treeless_clone_whose_hook_reads_the_forge(box, gitea):
    gitea.create("site")
    gitea.api("POST", f"repos/{USER}/site/contents/posts/a.md", content="SGVsbG8K")
    settings = (f"--config={key}={value}" for key, value in gitea.login().items())
    clone = box.repos.clone(gitea.url("site"), "site", "--filter=tree:0", *settings)
    box.guard(clone)
    box.write(clone / ".git/hooks/pre-push", '#!/bin/sh\ngit ls-remote --exit-code "$2" main\n', 0o755)
    commit = box.repos.commit(clone)
    assert box.approve(box.park(clone))["state"] == "done"
    assert gitea.tip("site") == commit
