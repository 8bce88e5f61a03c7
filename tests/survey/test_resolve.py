from itertools import pairwise

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.survey.resolve import Where, resolve

JOB, MODEL = "5a17c0ffee42", "deepseek-v4-flash-vision-exp"


@pytest.fixture
def look_up(box):
    box.profiles.create("writer", MODEL)
    box.profiles.job("writer", "Writer's Morning Post", id=JOB)
    box.profiles.job("writer", "abcdefabcdef")
    for profile in ("writer", "default"):
        box.profiles.job(profile, "digest")
    box.write(".hermes/profiles/stray", "")
    box.write("blog/2026-07-22-sprint.md", "---\nslug: sprint-july\n---\n")
    where = Where(Store(box.state), Hermes(), str(box.home / "blog"))
    return lambda kind, token: resolve(kind, token, where)


@pytest.mark.parametrize(
    ("kind", "token", "outcome"),
    [
        ("job", JOB, "found"),
        ("job", JOB[:6], "malformed"),
        ("job", JOB + "0", "malformed"),
        ("job-name", "Writer's Morning Post", "found"),
        ("job-name", "writer's morning post", "found"),
        ("job-name", "Writer", "missing"),
        ("job", JOB.upper(), "malformed"),
        ("job", "abcdefabcdef", "wrong-namespace"),
        ("job-name", JOB, "wrong-namespace"),
        ("job-name", "digest", "ambiguous"),
        ("profile", "writer", "found"),
        ("profile", "Writer", "malformed"),
        ("profile", "", "malformed"),
        ("profile", "stray", "missing"),
        ("slug", "2026-07-22-sprint", "found"),
        ("slug", "sprint-july", "wrong-namespace"),
        ("slug", "../blog/2026-07-22-sprint", "malformed"),
        ("model", MODEL, "found"),
        ("model", MODEL[:26], "missing"),
    ],
)
def test_format_then_lookup_then_namespace(look_up, kind, token, outcome):
    resolution = look_up(kind, token)
    assert (resolution.outcome, resolution.token, resolution.id is not None) == (
        outcome,
        token,
        outcome == "found",
    )


@given(
    original=st.sampled_from(
        [("job", JOB), ("profile", "writer"), ("slug", "2026-07-22-sprint"), ("model", MODEL)]
    ),
    start=st.integers(0, 30),
    length=st.integers(0, 30),
    inserted=st.text(" \n0aA.-/*\u200b", max_size=2),
    recase=st.sampled_from([str, str.upper, str.title]),
)
def test_no_altered_token_resolves_to_the_originals_object(
    look_up, original, start, length, inserted, recase
):
    kind, token = original
    altered = recase(token[:start] + inserted + token[start + length :])
    assume(altered != token)
    assert look_up(kind, altered).id != look_up(kind, token).id


def test_colliding_commit_prefixes_list_every_candidate(box):
    remote = box.repos.remote("site", [(f"Commit {number}", {}) for number in range(1500)])
    ids = sorted(box.git(remote, "rev-list", "main").split())
    prefix = next(a[:4] for a, b in pairwise(ids) if a[:4] == b[:4])
    result = box.json("resolve", "commit", prefix, "--in", remote)
    assert (result["exit"], result["outcome"], result["id"]) == (1, "ambiguous", None)
    assert sorted(result["candidates"]) == [each for each in ids if each.startswith(prefix)]
    assert box.json("resolve", "commit", ids[0][:12], "--in", remote)["id"] == ids[0]
    assert (
        box.json("resolve", "commit", box.tip(remote, "main^{tree}"), "--in", remote)["outcome"]
        == "wrong-namespace"
    )
    assert box.json("resolve", "commit", "main", "--in", remote)["outcome"] == "malformed"


def test_the_log_keeps_the_token_beside_the_id_and_an_unread_store_is_not_a_miss(box, look_up):
    assert box.cli("resolve", "job-name", "WRITER'S MORNING POST").returncode == 0
    event = box.json("log")["events"][-1]
    assert (event["token"], event["id"]) == ("WRITER'S MORNING POST", f"writer/{JOB}")
    box.write(".hermes/cron/jobs.json", "{")
    assert "cannot look up" in box.json("resolve", "job", "0" * 12)["error"]
