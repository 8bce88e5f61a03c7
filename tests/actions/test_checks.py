"""A merge's `check` runs code that an agent wrote."""

import sys
from pathlib import Path

import pytest

from holdshort_probes import landlock

from support import kill, processes_of, processes_with, until

needs_landlock = pytest.mark.skipif(not landlock.is_available(), reason="needs Landlock")


@pytest.fixture
def site(box):
    return box.guarded()


@pytest.fixture
def merge_with(box, site):
    """Parks a merge whose check is this script, and returns its id."""
    remote, clone = site

    def merge(script):
        box.config('[push."~/site"]\ncheck = ["sh", "-e", "check.sh"]')
        box.repos.commit(clone, "Add a check", {"check.sh": script, ".gitignore": "node_modules\n.venv\n"})
        request = box.park(clone)
        box.repos.advance(remote)
        return box.host().merge(request).id

    return merge


def output_of(box, request):
    return box.host().review(request).output


def test_it_runs_only_once_approved_and_a_failure_sends_nothing(box, site, merge_with):
    remote, _ = site
    ran = box.write(box.root / "ran", "")
    request = merge_with(f"git rev-parse HEAD >> {ran}; echo the build is broken; exit 3")
    before, merge = box.refs(remote), box.host().review(request).request.action.tips[0]
    assert ran.read_text() == ""

    outcome = box.approve(request)
    assert ran.read_text() == f"{merge}\n"
    assert outcome["state"] == "failed"
    assert outcome["note"].startswith("nothing was sent")
    assert "exited 3: the build is broken" in outcome["note"]
    assert box.refs(remote) == before


def test_it_cannot_push_and_has_none_of_the_operators_environment(box, site, merge_with):
    remote, _ = site
    request = merge_with(f"""
        git init -q --bare "$TMPDIR/own.git"
        git push -q "$TMPDIR/own.git" HEAD:refs/heads/own
        env
        git push {remote} HEAD:refs/heads/sneaked
    """)
    box.approve(request, env={"DEPLOY": "the-operators", "SSH_AUTH_SOCK": str(box.root / "agent")})
    output = output_of(box, request)
    assert "NOT PUSHED: a check may not push" in output
    assert "refs/heads/sneaked" not in box.refs(remote)
    assert "the-operators" not in output
    assert "SSH_AUTH_SOCK" not in output
    assert str(box.home) not in output


def test_it_gets_copies_of_the_clones_dependencies(box, site, merge_with):
    _, clone = site
    dependency = box.write(clone / "node_modules/left-pad/index.js", "original")
    (clone / "node_modules/workspace").symlink_to(clone)
    box.run(sys.executable, "-m", "venv", "--without-pip", clone / ".venv", check=True)
    box.write(next(clone.glob(".venv/lib/*/site-packages")) / "site.pth", f"{clone}\n")
    box.write(
        clone / ".venv/bin/tool", f"#!{clone}/.venv/bin/python\nimport ours; print(ours.__file__)", 0o755
    )
    box.write(clone / "ours.py", "")
    request = merge_with("""
        test "$(.venv/bin/tool)" = "$PWD/ours.py"
        test ! -e .git/objects/info/alternates
        test -z "$(git remote)"
        grep original node_modules/left-pad/index.js
        echo changed > node_modules/left-pad/index.js
        echo changed > node_modules/workspace/README.md
        rm -r node_modules/*
    """)
    outcome = box.approve(request)
    assert outcome["state"] == "done", outcome["note"]
    assert dependency.read_text() == "original"
    assert box.git(clone, "status", "--porcelain") == ""


@needs_landlock
def test_whole_paths_reach_neither_the_clone_nor_a_saved_login(box, site, merge_with):
    _, clone = site
    box.git(box.home, "init", "-q", "src/other")
    names = (".ssh/key", ".netrc", ".tools/credentials.toml", "ops/.env", "src/other/.env.local")
    logins = [box.write(name, "a saved login") for name in names]
    tool = box.write(".tools/bin/build", "#!/bin/sh\necho built", 0o755)
    request = merge_with(f"""
        cat {" ".join(map(str, logins))} || true
        rm {clone}/README.md {box.state}/holdshort.db || true
        build
        exit 1
    """)
    box.approve(request, env={"PATH": f"{tool.parent}:{box.env['PATH']}"})
    output = output_of(box, request)
    assert output.count("Permission denied") == 7
    assert output.endswith("built")
    assert (clone / "README.md").exists()


def test_what_it_prints_or_leaves_running_does_not_outlast_it(box, site, merge_with):
    remote, _ = site
    box.write(remote / "hooks/post-receive", "#!/bin/sh\nread old new ref; git update-ref $ref $old", 0o755)
    request = merge_with(f"printf '!\\ta:b\\t[rejected]\\n'; LEFT_BY={box.root} sleep 60 &")
    assert box.approve(request)["state"] == "unknown"
    until(lambda: not processes_with("LEFT_BY", box.root))


def test_an_interrupted_check_is_known_to_have_sent_nothing(box, merge_with):
    started = box.write(box.root / "started", "")
    request = merge_with(f"pwd > {started}; while test -s {started}; do sleep 0.02; done")
    digest = box.host().review(request).request.digest
    box.spawn(["holdshort", "approve", request, "--digest", digest], env=box.env | {"TMPDIR": str(box.root)})
    checkout = Path(until(started.read_text).strip())
    kill(processes_of(box.home, "holdshort.actions.worker"))
    started.write_text("")
    assert box.json("wait", request)["note"] == "nothing was sent: it was interrupted during its check"
    until(lambda: not processes_of(checkout.parent / "home"))
