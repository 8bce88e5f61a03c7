import pytest

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def clone(box):
    return box.guarded()[1]


def review(box, clone, *args):
    return box.json("show", box.park(clone, *args))["review"]


def warnings(seen):
    return "\n".join(check["text"] for check in seen["checks"] if check["verdict"] == "warn")


def test_six_ways_of_hiding_a_line_all_fail(box, clone):
    commit = box.repos.commit
    commit(clone, "Add", {"gone.txt": "MARK-removed\n"})
    commit(clone, "Remove", {"gone.txt": ""})
    box.git(clone, "config", "diff.blank.textconv", "true")
    files = {
        ".gitattributes": "a -diff\nb diff=blank\n",
        "a": "MARK-attribute\n",
        "b": "MARK-textconv\n",
        "c": "\0MARK-nul\n",
    }
    commit(clone, "Attributes", files)
    box.git(clone, "switch", "-qc", "side", "origin/main")
    commit(clone)
    box.git(clone, "switch", "-q", "main")
    box.git(clone, "merge", "-q", "--no-commit", "side")
    innocent = commit(clone, "Merge", {"m": "MARK-merge\n"})
    box.git(
        clone,
        "replace",
        commit(clone, "Replaced", {"r": "MARK-replace\n"}),
        box.git(clone, "commit-tree", f"{innocent}^{{tree}}", "-p", innocent, "-m", "x"),
    )
    diff = review(box, clone)["diff"]
    assert all(
        f"MARK-{way}" in diff for way in ("removed", "attribute", "textconv", "nul", "merge", "replace")
    )


def test_commits_under_a_new_branch_or_tag_are_listed_even_if_parked_elsewhere(box, clone):
    ids = [box.repos.commit(clone)]
    box.park(clone)
    ids.insert(0, box.repos.commit(clone))
    box.git(clone, "tag", "-am", "Read me first", "v1")
    seen = review(box, clone, "origin", "v1")
    assert [each["id"] for each in seen["commits"]["Commits new to the remote"]] == ids
    assert "Read me first" in seen["facts"]["Tag v1"]


def test_extra_objects_in_the_store_stay_behind(box):
    remote, clone = box.guarded()
    box.repos.commit(clone)
    request = box.park(clone)
    extra = box.repos.commit(clone, "Not approved")
    box.park(clone, "origin", "main:other")
    box.approve(request)
    assert box.run("git", "cat-file", "-e", extra, cwd=remote).returncode


def test_what_a_rewrite_discards(box):
    remote, clone = box.guarded()
    box.repos.advance(remote, [("A colleague's work", {"theirs": ""})])
    box.repos.commit(clone)
    seen = review(box, clone, "--force")
    assert [each["message"] for each in seen["commits"]["Discarded from main"]] == ["A colleague's work"]
    assert "rewrite of main discards 1 commit" in warnings(seen)


def test_who_asked_and_the_clones_last_pass(box, clone):
    box.cli("pass", cwd=clone)
    box.repos.commit(clone)
    env = {
        "HERMES_HOME": "/x/profiles/writer",
        "HOLDSHORT_JOB": "writer/abc",
        "HOLDSHORT_REASON": "today's post",
    }
    facts = box.json("show", box.park(clone, env=env))["review"]["facts"]
    assert (
        facts["Asked by"].startswith("profile writer, job writer/abc, ") and facts["Reason"] == "today's post"
    )
    assert facts["Last pass"].endswith(": clear")


def test_flags_and_masks(box, clone):
    box.profiles.create("writer", ODD_API_KEY="known only from env")
    box.repos.commit(clone, "First try")
    box.cli("reject", box.park(clone), "--reason", "not yet")
    box.git(clone, "config", "user.name", "Stranger")
    (clone / "link").symlink_to("/etc/passwd")
    key = (
        "-----BEGIN OPENSSH PRIVATE KEY-----\n"
        + "b3BlbnNzaC1rZXk" * 4
        + "\n-----END OPENSSH PRIVATE KEY-----\n"
    )
    files = {
        "a.js": f'token = "{TOKEN}"\n',
        "b.txt": "known only from env\n",
        "c.pem": key,
        ".github/workflows/ci.yml": "",
        "big": "\0" * 2_000_000,
    }
    box.repos.commit(clone, "Everything", files)
    box.git(clone, "config", "--unset", "user.name")
    seen = review(box, clone)
    for words in (
        "a.js, b.txt, c.pem",
        "big (2 MB)",
        "CI or hook changes",
        "unexpected author: Stranger",
        "rejected before",
        "big is binary",
    ):
        assert words in warnings(seen)
    assert all(secret not in str(seen) for secret in (TOKEN, "known only from env", "b3BlbnNzaC1rZXk"))
    assert "symlink" in next(file["change"] for file in seen["files"] if file["path"] == "link")


def test_ordinary_code_is_neither_flagged_nor_masked(box, clone):
    code = 'token = read_token(path)\npassword = os.environ["PASSWORD"]\nAPI_KEY=$API_KEY\n'
    code += 'key = "task-list-item-checkbox-1"\n'
    box.repos.commit(clone, "Code", {"a.py": code})
    seen = review(box, clone)
    assert not warnings(seen) and "redacted" not in seen["diff"]


def test_a_commit_dropped_two_requests_ago_is_still_listed(box, clone):
    dropped = box.repos.commit(clone)
    first = box.park(clone)
    box.git(clone, "reset", "-q", "--hard", "origin/main")
    box.repos.commit(clone)
    box.park(clone)
    box.repos.commit(clone)
    assert [each["id"] for each in review(box, clone)["commits"][f"Since {first}: dropped"]] == [dropped]
