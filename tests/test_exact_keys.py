"""Masking is for display: keys and ids are stored, sent and printed as JSON exactly."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from holdshort.host.remote import remote_host
from holdshort.model.events import Query
from holdshort.model.history import Snooze
from holdshort.model.passes import Gate
from holdshort.secrets import MASK
from holdshort.store import guards, measurements, queue
from holdshort.store.database import Store
from holdshort.store.schema import MIGRATIONS

from support import Box, codes

PASSWORD = "atlas2027"  # no plain word, so it is masked even inside a name
NAME = f"{PASSWORD}-backup"


def lose_guard(box, clone):
    box.git(clone, "config", "--remove-section", "url.holdshort::")


@pytest.mark.parametrize("password", ["postgres", PASSWORD])
def test_a_clone_named_after_a_password_is_missed_when_its_guard_goes(box, password):
    box.profiles.create("default", POSTGRES_PASSWORD=password)
    _, clone = box.site(f"{password}-backup")
    box.cli("guard", "clone", clone, check=True)
    lose_guard(box, clone)
    (row,) = box.json("status", "clones")["clones"]
    assert row["id"] == str(clone)
    assert row["summary"] == "its guard has gone"


def test_an_id_is_accepted_as_json_or_a_screen_printed_it(box):
    box.profiles.create("default", DB_PASSWORD=PASSWORD)
    _, clone = box.site(NAME)
    box.write(clone / "draft", "")
    printed = f"~/{MASK}-backup"
    assert printed in box.cli("status", "clones").stdout
    flags = ("--for", "1d", "--reason", f"until {PASSWORD} is changed")
    (snooze,) = box.json("snooze", printed, "clone.dirty", *flags)["snoozes"]
    assert snooze["id"] == str(clone)
    assert snooze["reason"] == f"until {MASK} is changed"
    assert box.row("clones", clone).status == "snoozed"
    assert [each["subject"] for each in box.json("log", "--row", printed)["events"]] == [str(clone)] * 2
    assert box.json("snooze", snooze["id"], "clone.dirty", "--remove")["snoozes"] == []
    assert f"until {PASSWORD}".encode() not in b"".join(path.read_bytes() for path in box.state.glob("*.db*"))


def test_two_ids_that_are_masked_alike_stay_apart(box):
    box.profiles.create("default", DB_PASSWORD=PASSWORD, MAIL_PASSWORD="borealis2027")
    clones = [box.site(name)[1] for name in (NAME, "borealis2027-backup")]
    for clone in clones:
        box.write(clone / "draft", "")
    metrics = box.cli("status", "clones", "--format", "prometheus").stdout
    assert metrics.count('code="clone.dirty"') == 2
    box.host().snooze(Snooze(str(clones[0]), "clone.dirty", time.time() + 600, "later"))
    assert [box.row("clones", clone).status for clone in clones] == ["snoozed", "warn"]
    assert "stands for 2 rows" in box.cli("log", "--row", f"~/{MASK}-backup").stderr
    with Store(box.state).reading() as db:
        assert measurements.last_fetches(db).keys() == set(map(str, clones))


def test_jobs_gates_passes_and_askers_keep_their_names(box):
    box.profiles.create(NAME, DB_PASSWORD=PASSWORD)
    job = box.profiles.job(NAME, "dump")
    _, clone = box.site(NAME)
    box.config(f'[pass.{NAME}]\nclone = "{clone}"')
    assert box.json("pass", NAME, env={"HOLDSHORT_JOB": job})["pass"] == NAME
    request = box.json("park", "--reason", f"with {PASSWORD}", "--", "true", env={"HOLDSHORT_JOB": job})
    box.host()  # it learns the password in this process too
    with Store(box.state).writing() as db:
        guards.record_gate(db, job, Gate(NAME, 1, None, "partial", f"bad {PASSWORD}"))
        assert guards.gates(db) == {job: Gate(NAME, 1, None, "partial", f"bad {MASK}")}
        assert measurements.stands_clear(db, NAME, job, since=0)
        assert measurements.last_pass_of(db, str(clone)).clone == str(clone)
        asker = queue.get(db, request["id"]).asker
    assert (asker.profile, asker.job, asker.reason) == (NAME, job, f"with {MASK}")


def test_a_secret_typed_for_an_id_is_logged_masked(box):
    box.profiles.create("default", DB_PASSWORD=PASSWORD)
    box.cli("resolve", "profile", PASSWORD)
    assert [each.subject for each in box.host().log(Query()).events] == [MASK]


def test_ids_cross_the_link_exactly_and_free_text_masked(box, sshd):
    with Box() as atlas:
        sshd.add("atlas", atlas)
        atlas.profiles.create("default", DB_PASSWORD=PASSWORD)
        _, clone = atlas.site(NAME)
        atlas.write(clone / "draft", "")
        with closing(remote_host("atlas", ["atlas"], "holdshort", read_only=False)) as host:
            (row,) = host.snapshot(("clones",), lambda _: None).rows
            snooze = host.snooze(Snooze(row.id, "clone.dirty", time.time() + 600, PASSWORD))
    assert row.id == str(clone)
    assert snooze.reason == MASK


def released_store(box, clone, job):
    """The rows that the release with schema 1 wrote for a guarded, snoozed clone and a gated job, as it masked them."""
    at = time.time() - 3600
    profile, head = job.partition("/")[0], box.tip(clone)
    address = box.git(clone, "remote", "get-url", "origin")
    values = {"branch": "main", "head": head, "remote_head": head, "upstream": f"{address} refs/heads/main"}
    dirty = {"clone.dirty": [at, "warn", "1 uncommitted change"]}
    asked = {"name": "postgres-dump", "params": {}, "clone": None, "gateway": None, "by_operator": False}
    command = {"kind": "command", "argv": ["true"], "cwd": "/", "verify": [], "branch": None, "head": None}

    def masked(value):
        return json.dumps(value, default=str).replace("postgres", MASK)

    rows = {
        "guards": ("clone", masked(clone), at),
        "fetches": (masked(clone), at),
        "gates": (masked(job), masked({"name": "postgres-dump", "at": at, "run": None, "outcome": "clear", "summary": "clear", "remedy": ""})),
        "standing": ("clones", '""', masked(clone), masked({"label": f"~/{clone.name}", "is_thing": True, "seen_at": at, "values": values, "findings": dirty})),
        "snoozes": (masked(["clones", clone, "clone.dirty"]), at + 86400, masked({"row": clone, "code": "clone.dirty", "until": at + 86400, "reason": "later", "panel": "clones"})),
        "passes": (at, masked("postgres-dump"), masked(clone), masked({"title": "postgres-dump", "request": asked, "clone": clone, "at": at, "facts": []})),
        "requests": ("067a5c39", "parked", "2fd0e5f34d0d624f", masked(command), masked({"user": "me", "host": "atlas", "profile": profile, "job": job, "reason": None}), at, at, '""', "null", "81bd7124c4286f77", 0),
        "log": (1, at, "guard", masked(clone), "null", masked({"at": at, "kind": "guard", "subject": clone, "summary": "clone guard installed", "data": {"by": "me@atlas"}})),
    }  # fmt: skip
    box.state.mkdir(parents=True)
    with closing(sqlite3.connect(box.state / "holdshort.db")) as db, db:
        for statement in (*MIGRATIONS[0], "PRAGMA user_version = 1"):
            db.execute(statement)
        for table, row in rows.items():
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    return at


@pytest.mark.parametrize(
    ("password", "neighbour"), [("postgres", "wordpress-backup"), ("changed-since", "site")]
)
def test_a_store_with_masked_keys_is_repaired(box, password, neighbour):
    box.profiles.create("postgres-ops", POSTGRES_PASSWORD=password)
    job = box.profiles.job("postgres-ops", "dump")
    (_, clone), (_, other) = box.site("postgres-backup"), box.site(neighbour)
    box.config(f'[pass.postgres-dump]\nclone = "{clone}"')
    box.write(clone / "draft", "")
    written_at = released_store(box, clone, job)
    gone, dirty = box.row("clones", clone).findings
    assert gone.summary == "its guard has gone"
    assert (dirty.since, dirty.snoozed_for) == (written_at, "later")
    assert codes(box.row("clones", other)) == set()
    events = box.host().log(Query(row=str(clone))).events
    assert [(each.kind, each.subject) for each in events] == [("guard", str(clone)), ("appeared", str(clone))]
    with Store(box.state).reading() as db:
        assert guards.gates(db)[job].name == "postgres-dump"
        assert measurements.last_pass_named(db, "postgres-dump").clone == str(clone)
        assert queue.get(db, "067a5c39").asker.job == job


def test_a_masked_key_that_two_names_fit_is_kept_as_it_is(box):
    (_, clone), _ = box.site("postgres-backup"), box.site("wordpress-backup")
    released_store(box, clone, "default/abc123abc123")
    with Store(box.state).reading() as db:
        assert list(guards.installed(db, "clone")) == [f"{box.home}/{MASK}-backup"]
