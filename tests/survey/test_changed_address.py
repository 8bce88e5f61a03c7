"""A remote that is pointed at another repository was not force-pushed."""

import time

import pytest
from msgspec.structs import replace

from holdshort.model.events import Query
from holdshort.store.database import Store
from holdshort.survey.history import chronicle
from holdshort.verdicts.clones import CloneRecords, judge_clones
from holdshort_probes.clones import read_clone
from holdshort_probes.remotes import Reading
from holdshort_probes.urls import same_repository

from support import codes, console


@pytest.fixture
def site(box):
    """A clone that has been seen in sync, and a fork of its remote that lacks the last commit."""
    remote = box.repos.remote("site")
    fork = remote.with_name("fork.git")
    box.git(box.root, "clone", "-q", "--bare", remote, fork)
    box.repos.advance(remote)
    clone = box.repos.clone(remote, "site")
    box.panel("clones")
    return remote, fork, clone


def look_before_the_remote_answers(box, clone):
    panel = judge_clones([Reading(read_clone(str(clone)))], 0, (), (), CloneRecords(), time.time())
    return chronicle(panel, Store(box.state), "", 86400, time.time()).rows[0]


def kinds(box):
    return {event.kind for event in box.host().log(Query()).events}


@pytest.mark.parametrize("first_look", ["answered", "waiting", "failed"])
def test_another_repository_is_a_changed_address_until_it_is_set_back(box, site, first_look):
    remote, fork, clone = site
    box.git(clone, "remote", "set-url", "origin", fork)
    if first_look == "waiting":
        assert "clone.address_changed" in codes(look_before_the_remote_answers(box, clone))
    if first_look == "failed":
        away = fork.rename(fork.with_name("away"))
        assert codes(box.row("clones", clone)) == {"clone.address_changed", "clone.fetch_failed"}
        away.rename(fork)
    row = box.row("clones", clone)
    assert codes(row) == {"clone.address_changed", "clone.ahead"}
    assert f"address changed from {remote} to {fork}" in row.summary
    box.git(clone, "remote", "set-url", "origin", remote)
    assert codes(box.row("clones", clone)) == set()
    assert "forced" not in kinds(box)


async def test_the_live_console_says_so_too(box, site):
    _, fork, clone = site
    async with console(size=(200, 30)) as terminal:
        await terminal.settled()
        box.git(clone, "remote", "set-url", "origin", fork)
        await terminal.see("address changed")
        snapshots = terminal.app.snapshots.values()
        await terminal.wait(lambda: all("clone.ahead" in codes(each.rows[0]) for each in snapshots))
    assert "forced" not in kinds(box)


def test_an_address_that_changes_between_reading_the_clone_and_asking_its_remote(box, site):
    _, fork, clone = site
    panel = box.panel("clones")
    (row,) = panel.rows
    box.git(clone, "remote", "set-url", "origin", fork)
    mixed = replace(row, fields=row.fields | {"remote_head": box.tip(fork)})
    chronicle(replace(panel, rows=(mixed,)), Store(box.state), "", 86400, time.time())
    assert codes(box.row("clones", clone)) == {"clone.address_changed", "clone.ahead"}


def test_a_remote_that_is_removed_and_added_again(box, site):
    _, fork, clone = site
    box.git(clone, "remote", "remove", "origin")
    box.panel("clones")
    box.git(clone, "remote", "add", "-f", "origin", fork)
    box.git(clone, "branch", "-u", "origin/main")
    assert "clone.address_changed" in codes(box.row("clones", clone))


def test_following_a_second_remote_is_neither(box, site):
    _, fork, clone = site
    box.git(clone, "remote", "add", "-f", "fork", fork)
    box.git(clone, "branch", "-u", "fork/main")
    look_before_the_remote_answers(box, clone)
    assert codes(box.row("clones", clone)) == {"clone.ahead"}


def test_another_spelling_is_no_finding_and_hides_no_force_push(box, site):
    remote, _, clone = site
    box.git(clone, "remote", "set-url", "origin", f"file://{remote}")
    assert codes(box.row("clones", clone)) == set()
    box.git(clone, "remote", "set-url", "origin", remote.with_suffix(""))
    box.git(remote, "update-ref", "refs/heads/main", "main~1")
    assert codes(box.row("clones", clone)) == {"clone.force_pushed", "clone.ahead"}


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("git@forge.example:me/site.git", True), ("ssh://git@forge.example:2222/Me/site", True), ("https://bot:a/b@forge.example:3000/me/site.git/", True),
        ("https://forge.example:4000/me/site", False), ("git@forge.example:you/site.git", False), ("git@mirror.example:me/site.git", False),
    ],
)  # fmt: skip
def test_spellings_of_one_repository(other, same):
    assert same_repository("https://forge.example:3000/me/site", other, "/") == same
