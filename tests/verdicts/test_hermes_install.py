"""Hermes's own code: the releases that a stable install follows, and its version."""

import json
import shutil
import time

import pytest

from holdshort.text import iso
from holdshort_probes.hermes_code import head_then_and_now
from stand_ins import edit

from support import codes


@pytest.fixture
def remote(box):
    """With releases that sort otherwise as text, a preview and a dated tag; and main has moved on."""
    remote = box.repos.remote("hermes")
    for tag in ("v2026.7.20", "v0.9.0", "v0.22.0", "v0.22.0+canary.20270101T000000Z"):
        release(box, remote, tag)
    box.repos.advance(remote)
    return remote


def release(box, remote, tag):
    box.repos.advance(remote)
    box.git(remote, "tag", "--annotate", "--message", tag, tag, "main")


def install(box, remote, *flags):
    return box.repos.clone(f"file://{remote}", ".hermes/hermes-agent", *flags)


def version(box):
    return box.host().traits().host["hermes"]


@pytest.mark.parametrize("depth", [(), ("--depth=1",)])
def test_a_detached_checkout_is_compared_with_the_newest_release(box, remote, depth):
    checkout = install(box, remote, "--branch=v0.22.0", *depth)
    row = box.row("clones", checkout)
    assert (codes(row), row.summary) == (set(), "at the newest release, v0.22.0")

    release(box, remote, "v0.22.1")
    row = box.row("clones", checkout)
    assert codes(row) == {"clone.hermes_outdated"}
    assert "not at the newest release, v0.22.1" in row.summary
    assert box.run("git", "cat-file", "-e", box.tip(remote), cwd=checkout).returncode != 0

    shutil.rmtree(remote)
    assert codes(box.row("clones", checkout)) == {"clone.fetch_failed"}


@pytest.mark.parametrize("depth", [(), ("--depth=1",)])
def test_a_stable_install_that_is_still_on_main_waits_for_the_next_release(box, remote, depth):
    checkout = install(box, remote, *depth)
    check = {
        "identity": {"channel": "stable", "head": box.tip(checkout)},
        "status": {"behind": 0, "aheadOfRelease": True, "sourceVersion": "0.22.0"},
    }
    box.write(".hermes/source-checks/a4f3b2c1d0e9f8a7.json", json.dumps(check))
    box.repos.advance(remote)
    assert box.row("clones", checkout).summary == "past the newest release, v0.22.0"
    release(box, remote, "v0.23.0")
    assert codes(box.row("clones", checkout)) == {"clone.hermes_outdated"}


def test_detached_without_any_release_is_still_a_warning(box):
    checkout = install(box, box.repos.remote("hermes"))
    box.git(checkout, "switch", "--detach")
    assert codes(box.row("clones", checkout)) == {"clone.detached"}


@pytest.mark.parametrize("ref_format", ["files", "reftable"])
def test_where_head_stood_at_a_past_time(box, ref_format):
    checkout, now = box.home / "hermes-agent", time.time()
    flags = ["--ref-format=reftable"] if ref_format == "reftable" else []
    if box.run("git", "init", *flags, checkout, env={"GIT_DEFAULT_REF_FORMAT": ref_format}).returncode:
        pytest.skip("needs git 2.45")

    def commit(ago):
        date = {"GIT_COMMITTER_DATE": iso(now - ago)}
        box.run("git", "commit", "--allow-empty", "--message", "Update", cwd=checkout, env=date)
        return box.tip(checkout)

    old, new = commit(ago=300), commit(ago=100)
    assert head_then_and_now(checkout, now - 200) == (old, new)
    assert head_then_and_now(checkout, now) == (new, new)


def test_the_version_of_a_checkout(box, remote):
    checkout = install(box, remote, "--branch=v0.22.0")
    assert version(box) == "0.22.0"
    stamp = {"commit": box.tip(checkout, "HEAD"), "displayVersion": "0.22.0+3.gabcdef0"}
    box.write(checkout / "install-stamp.json", json.dumps(stamp))
    assert version(box) == "0.22.0+3.gabcdef0"
    box.git(checkout, "switch", "--detach", "v0.9.0")
    assert version(box) == "0.9.0"
    box.write(checkout / "hermes_cli/__init__.py", '__version__ = "0.19.0"\n')
    assert version(box) == "0.19.0"


def test_the_version_of_a_package_and_of_a_gateway_behind_a_script(box):
    box.profiles.create("default")
    box.profiles.start("default")
    edit(box, "default", "gateway_state.json", code_version=None)
    assert version(box) == "not found"
    edit(box, "default", "gateway_state.json", code_version="0.21.5")
    assert version(box) == "0.21.5"
    (box.root / "lib/python3.11/site-packages/hermes_agent-0.22.2.dist-info").mkdir(parents=True)
    assert version(box) == "0.22.2"
