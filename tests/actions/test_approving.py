import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from servers import serving
from support import until


@pytest.fixture
def parked(box):
    remote, clone = box.guarded()
    box.repos.commit(clone, "Add a post", {"post.md": "Hello\n"})
    return remote, clone, box.park(clone)


def hook(box, remote, script, name="pre-receive"):
    box.write(remote / "hooks" / name, f"#!/bin/sh\n{script}\n", 0o755)


# The refspec, the ref that it changes, and where that ref then stands. History on the remote is A, B, C.
CLASSES = {
    "create": ("main:refs/heads/new", "refs/heads/new", "main"),
    "fast-forward": ("main:topic", "refs/heads/topic", "main"),
    "rewrite": ("+side:topic", "refs/heads/topic", "side"),
    "delete": (":topic", "refs/heads/topic", None),
    "tag move": ("+main:refs/tags/v1", "refs/tags/v1", "main"),
}


@pytest.mark.parametrize("meanwhile", ["unchanged", "advanced", "rewound", "already there"])
@pytest.mark.parametrize("kind", CLASSES)
def test_each_class_against_each_state_of_the_remote(box, kind, meanwhile):
    refspec, ref, source = CLASSES[kind]
    remote = box.repos.remote("site")
    box.repos.advance(remote, 2)
    for name in ("refs/heads/topic", "refs/tags/v1"):
        box.git(remote, "update-ref", name, "main~1")
    clone = box.repos.clone(remote, "site")
    box.git(clone, "switch", "-qc", "side", "main~2")
    box.repos.commit(clone)
    box.git(clone, "switch", "-q", "main")
    box.repos.commit(clone)
    box.guard(clone)
    request, new = box.park(clone, "origin", refspec), source and box.tip(clone, source)
    digest = box.json("show", request)["digest"]
    if meanwhile == "already there":
        box.git(remote, *(("fetch", "-q", clone, f"+{source}:{ref}") if new else ("update-ref", "-d", ref)))
    elif meanwhile != "unchanged":
        box.git(remote, "update-ref", ref, "main" if meanwhile == "advanced" else "main~2")
    before = box.refs(remote)

    box.cli("approve", request, "--digest", digest, "--confirm", ref.split("/")[-1])
    outcome = box.json("show", request)
    assert outcome["action"]["updates"][0]["kind"] == kind
    if meanwhile == "unchanged":
        assert outcome["state"] == "done" and box.refs(remote) == {
            k: v for k, v in (before | {ref: new}).items() if v
        }
    else:
        assert box.refs(remote) == before
        assert (
            outcome["note"] == "landed outside approval"
            if meanwhile == "already there"
            else outcome["state"] == "stale"
        )


def test_an_approval_is_bound_to_the_whole_id_and_digest(box, parked):
    remote, _, request = parked
    before, digest = box.refs(remote), box.json("show", request)["digest"]
    attempts = [
        (request,),
        (request, "--digest", digest[:-1]),
        (request, "--digest", ""),
        (request[:7], "--digest", digest),
    ]
    assert [box.cli("approve", *each).returncode for each in attempts] == [2, 1, 1, 1] and box.refs(
        remote
    ) == before


def test_a_delete_needs_its_name(box):
    remote, clone = box.guarded()
    box.git(remote, "branch", "old")
    request = box.park(clone, "origin", ":old")
    assert (
        "--confirm" in box.approve(request)["error"]
        and box.approve(request, "--confirm", "old")["state"] == "done"
    )


def test_a_request_that_would_now_publish_more_needs_a_new_review(box):
    remote, clone = box.site()
    box.repos.commit(clone, "Withdrawn later")
    box.git(clone, "push", "-q", "origin", "main:leak")
    box.guard(clone)
    box.repos.commit(clone)
    request = box.park(clone, "origin", "main:topic")
    digest = box.json("show", request)["digest"]
    box.git(remote, "branch", "-D", "leak")
    assert "review it again" in box.json("approve", request, "--digest", digest)["error"]
    assert len(box.json("show", request)["review"]["commits"]["Commits new to the remote"]) == 2
    assert box.approve(request)["state"] == "done"


@pytest.mark.parametrize("trap", ["look-alike", "symref"])
def test_a_remote_that_would_move_another_ref_is_refused(box, trap):
    remote, clone = box.guarded()
    box.repos.commit(clone)
    if trap == "symref":
        box.git(remote, "symbolic-ref", "refs/heads/x", "refs/heads/main")
    request = box.park(clone, "origin", "main:refs/heads/x")
    if trap == "look-alike":
        box.git(remote, "tag", "refs/heads/x")
    before = box.refs(remote)
    assert "cannot be approved" in box.approve(request)["error"] and box.refs(remote) == before


def test_several_refs_land_together_or_not_at_all(box, parked):
    remote, clone, _ = parked
    request, before = box.park(clone, "origin", "main", "main:second"), box.refs(remote)
    hook(box, remote, '[ "$1" != refs/heads/second ]', "update")
    assert box.approve(request)["state"] == "failed" and box.refs(remote) == before


@pytest.mark.parametrize("refused", [False, True])
def test_a_server_without_atomic_needs_a_review_that_says_so(box, parked, refused):
    remote, clone, _ = parked
    request = box.park(clone, "origin", "main", "main:second")
    digest = box.json("show", request)["digest"]
    box.git(remote, "config", "receive.advertiseAtomic", "false")
    assert "review it again" in box.json("approve", request, "--digest", digest)["error"]
    assert "some of these refs may land and others not" in box.cli("show", request).stdout
    if refused:
        hook(box, remote, '[ "$1" != refs/heads/second ]', "update")
    outcome = box.approve(request)
    assert box.tip(remote) == box.tip(clone)
    assert ("refs/heads/second" not in box.refs(remote)) == refused
    assert outcome["state"] == ("failed" if refused else "done")
    assert outcome["note"].startswith("landed in part (main); the rest was refused") == refused


def test_a_push_that_asked_for_atomic_never_lands_in_part(box, parked):
    remote, clone, _ = parked
    box.git(remote, "config", "receive.advertiseAtomic", "false")
    request = box.park(clone, "--atomic", "origin", "main", "main:second")
    assert "pushed with --atomic, which origin does not support" in box.approve(request)["error"]


def test_no_setting_widens_or_redirects_the_push(box, parked):
    remote, clone, request = parked
    decoy = box.root / "remotes/decoy.git"
    shutil.copytree(remote, decoy)
    box.git(clone, "tag", "-am", "Tag", "v1")
    box.git(clone, "remote", "set-url", "origin", decoy)
    box.git(remote, "config", "receive.advertisePushOptions", "true")
    hook(box, remote, '[ "${GIT_PUSH_OPTION_COUNT:-0}" = 0 ]')
    widening = {
        "push.followTags": "true",
        "push.pushOption": "x",
        f"url.{decoy}.insteadOf": remote,
        f"url.{decoy}.pushInsteadOf": remote,
    }
    env = {
        "GIT_CONFIG_COUNT": "4",
        "GIT_CONFIG_PARAMETERS": "'push.pushoption=y'",
        "GIT_NAMESPACE": "elsewhere",
    }
    for index, (key, value) in enumerate(widening.items()):
        box.git(clone, "config", key, value)
        box.git(clone, "config", "--global", key, value)
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": str(value)}
    before = box.refs(decoy)
    assert box.approve(request, env=env)["state"] == "done"
    assert (box.refs(remote), box.refs(decoy)) == ({"refs/heads/main": box.tip(clone)}, before)


def test_a_refusal_by_the_server_is_failed_with_its_words(box, parked):
    remote, _, request = parked
    hook(box, remote, "echo protected branch; exit 1")
    outcome = box.approve(request)
    assert (outcome["exit"], outcome["state"]) == (1, "failed") and "pre-receive hook declined" in outcome[
        "note"
    ]
    assert "protected branch" in outcome["note"]
    assert "protected branch" in box.json("show", request)["review"]["output"]


def test_a_push_that_is_stopped_at_its_deadline_says_so(box, parked):
    remote, _, request = parked
    box.config('[queue]\ntimeout = "1s"')
    hook(box, remote, "sleep 60")
    outcome = box.approve(request)
    assert outcome["state"] == "unknown"
    assert "timed out after 1 s" in outcome["note"]


def test_an_ok_from_the_server_is_not_a_landing(box, parked):
    remote, _, request = parked
    hook(
        box,
        remote,
        "read old new ref; git update-ref refs/for/review $new; git update-ref $ref $old",
        "post-receive",
    )
    assert box.approve(request)["state"] == "unknown"


def test_a_failed_read_back_is_unknown_until_the_remote_answers(box, parked):
    remote, _, request = parked
    hook(box, remote, "mv HEAD HEAD.away", "post-receive")
    assert box.approve(request)["state"] == "unknown"
    (remote / "HEAD.away").rename(remote / "HEAD")
    assert box.requests() == {request: "done"}


def test_a_stale_push_is_merged_reviewed_again_and_its_clone_can_fast_forward(box, parked):
    remote, clone, request = parked
    agents_commit = box.tip(clone)
    box.repos.advance(remote, 2)
    box.write(clone / "node_modules/dependency", "")
    assert box.requests() == {request: "stale"}
    assert "stale" in box.approve(request)["error"]

    box.config('[push."~/site"]\ncheck = ["ls", "post.md", "news.json", "node_modules/dependency"]')
    merged = box.json("merge", request)
    heading, gained = next(iter(merged["review"]["commits"].items()))
    assert (heading, len(gained)) == (f"Since {request}: the remote gained", 2)
    assert "approval runs ls post.md" in merged["review"]["facts"]["Merge"]
    assert box.requests() == {request: "superseded", merged["id"]: "parked"}
    assert box.approve(merged["id"])["state"] == "done" and box.tip(remote, "main^2") == agents_commit
    box.git(clone, "pull", "-q", "--ff-only")


def test_a_conflict_names_the_files_and_changes_nothing(box, parked):
    remote, _, request = parked
    box.repos.advance(remote, [("Theirs", {"post.md": "Other\n"})])
    before = box.refs(remote)
    assert "conflict in post.md" in box.json("merge", request)["error"]
    assert (box.requests(), box.refs(remote)) == ({request: "stale"}, before)


def test_verify_waits_out_its_lag_window(box, parked):
    _, clone, request = parked
    pages = [box.tip(clone).encode(), b"old", b"old"]
    with serving(lambda *_: (200, {}, pages.pop())) as port:
        box.config(
            f'[push."~/site"]\nverify = {{url = "http://127.0.0.1:{port}/", contains = "{{commit}}", within = "3s"}}'
        )
        outcome = box.approve(request)
    assert outcome["state"] == "done" and "verified" in outcome["note"] and not pages


def test_a_failed_verify_is_recorded_beside_the_landing(box, parked):
    box.config('[push."~/site"]\nverify = {command = ["false"]}')
    outcome = box.approve(parked[2])
    assert (
        outcome["state"] == "failed"
        and outcome["note"].startswith("landed")
        and "verify failed" in outcome["note"]
    )


@pytest.mark.parametrize(
    "how", ["read-only", "HERMES_CRON_SESSION", "HERMES_SESSION_ID", "HOLDSHORT_GUARD", "ancestor"]
)
def test_who_may_not_decide(box, parked, how):
    _, clone, request = parked
    digest = box.json("show", request)["digest"]
    prefix = {"read-only": "holdshort --read-only", "ancestor": "env -u HERMES_SESSION_ID holdshort"}.get(
        how, "holdshort"
    )
    env = {} if how == "read-only" else {"HERMES_SESSION_ID" if how == "ancestor" else how: "1"}
    for command in (
        f"approve {request} --digest {digest}",
        f"reject {request} --reason no",
        f"guard clone {clone} --remove",
    ):
        result = box.run("sh", "-c", f"{prefix} {command}; exit $?", env=env)
        assert result.returncode == 1 and "refused" in result.stderr and "approve" not in result.stderr
    assert box.requests() == {request: "parked"} and box.row("clones", clone).fields["guarded"]


def test_the_log_tells_who_did_what_and_cannot_be_edited(box, parked):
    box.approve(parked[2])
    events = box.json("log")["events"]
    assert [each["kind"] for each in events if each["subject"] == parked[2]] == ["parked", "approved", "done"]
    assert os.uname().nodename in next(each for each in events if each["kind"] == "approved")["by"]
    assert box.state.stat().st_mode & 0o777 == 0o700
    with closing(sqlite3.connect(box.state / "holdshort.db")) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        for statement in ("DELETE FROM log", "UPDATE log SET kind = 'x'"):
            with pytest.raises(sqlite3.IntegrityError):
                db.execute(statement)


def test_space_is_not_reclaimed_from_what_still_waits(box, parked):
    _, clone, landed = parked
    box.approve(landed)
    commits = {}
    for name in ("rejected", "waiting"):
        box.git(clone, "switch", "-qc", name, "main")
        commits[name] = box.repos.commit(clone, name)
        request = box.park(clone, "origin", name)
        if name == "rejected":
            box.cli("reject", request, "--reason", "no")
    store = next((box.state / "objects").glob("*.git"))
    box.requests()
    assert sum("parked" in ref for ref in box.refs(store)) == 3
    box.config('[queue]\nkeep_objects = "0s"')
    assert all(box.cli("show", each).returncode == 0 for each in box.requests())
    assert [tip for ref, tip in box.refs(store).items() if "parked" in ref] == [commits["waiting"]]
    assert box.run("git", "cat-file", "-e", commits["rejected"], cwd=store).returncode


def test_wait_blocks_until_the_decision(box, parked):
    assert box.json("wait", parked[2], "--timeout", "0.1s")["state"] == "parked"
    waiter = box.spawn(["holdshort", "wait", parked[2]])
    box.approve(parked[2])
    assert until(lambda: waiter.poll() is not None) and waiter.returncode == 0


def test_once_it_has_landed_the_clones_tracking_refs_say_so(box):
    remote, clone = box.guarded()
    box.git(remote, "branch", "old")
    box.git(remote, "branch", "new")
    box.git(clone, "fetch", "-q")
    box.git(remote, "branch", "-D", "new")
    commit = box.repos.commit(clone)
    assert box.approve(box.park(clone, "origin", "main", "main:new", ":old"), "--confirm", "old")["exit"] == 0
    tracked = {ref: tip for ref, tip in box.refs(clone).items() if ref.startswith("refs/remotes/")}
    assert tracked == {f"refs/remotes/origin/{name}": commit for name in ("HEAD", "main", "new")}
