"""What was stored and installed with the first release is whole, and works, after an upgrade in place."""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
RELEASED = CHECKOUT / ".rig/holdshort-0.1.0"
# That release cannot start on a Python without it.
MEMFD = "import os, tempfile; os.memfd_create = lambda _, make=tempfile.mkstemp: make()[0]"


@pytest.fixture
def install(box):
    """Put a source tree in the one virtual environment that `holdshort` runs from."""
    if not (RELEASED / ".installed").exists():
        pytest.skip(f"needs {RELEASED}, which make test-all installs")
    venv = box.root / "venv"
    box.run(sys.executable, "-m", "venv", "--without-pip", venv, check=True)
    box.program("holdshort", f'exec {venv}/bin/python -Pm holdshort "$@"')
    box.program("git", f'exec {shutil.which("git", path=os.defpath)} "$@"')  # it predates git 3's defaults
    (packages,) = venv.glob("lib/*/site-packages")

    def install(source, *extra):
        folders = [source / part for part in ("console", "probes", "themes")]
        lines = [*folders, sysconfig.get_path("purelib"), *extra]
        (packages / "holdshort.pth").write_text("".join(f"{line}\n" for line in lines))

    return install


def do(box, *words):
    result = box.cli(*words)
    assert result.returncode == 0, result.stdout + result.stderr


def test_an_upgrade_keeps_the_queue_the_guards_the_snoozes_and_the_log(box, install):
    install(RELEASED, MEMFD)
    box.write(box.profiles.create("writer") / ".env", "POSTGRES_PASSWORD=postgres\n")
    remote, clone = box.site()
    _, backup = box.site("postgres-backup")  # which that release stored with a mask in its name
    box.config('[toolchain]\ntools = []\n[pass.p]\nclone = "~/site"')
    job = box.profiles.job("writer", "publish", workdir=None).split("/")[1]
    for guard in (
        ("clone", clone),
        ("clone", backup),
        ("profile", "writer"),
        ("job", "writer", job, "--pass", "p"),
    ):
        do(box, "guard", *guard)
    box.repos.commit(clone)
    push, reviewed = box.park(clone), box.tip(clone)
    digest = box.json("show", push)["digest"]
    command = box.json("park", "--", "touch", "ran")["id"]
    rejected = box.json("park", "--", "false")["id"]
    do(box, "reject", rejected, "--reason", "not today")
    box.write(clone / "draft.md", "")
    box.cli("status")
    do(box, "snooze", clone, "clone.dirty", "--for", "2d", "--reason", "drafting")
    logged = {(event["kind"], event["at"]) for event in box.json("log")["events"]}

    install(CHECKOUT)
    assert box.requests() == {push: "parked", command: "parked", rejected: "rejected"}
    assert logged <= {(event["kind"], event["at"]) for event in box.json("log")["events"]}
    assert [each["reason"] for each in box.json("snooze")["snoozes"]] == ["drafting"]
    assert "not today" in box.cli("park", "--", "false").stderr
    assert box.json("approve", push, "--digest", digest)["state"] == "done"
    assert box.tip(remote) == reviewed
    assert box.approve(command, cwd=box.home)["state"] == "done"
    assert (box.home / "ran").exists()

    box.repos.commit(clone)
    later = box.park(clone)
    assert box.requests()[later] == "parked"
    renewals = re.findall(r"holdshort (guard (?:job|profile) .*)", box.cli("guard").stdout)
    assert len(renewals) == 2
    for renewal in renewals:
        do(box, *renewal.split())
    do(box, "guard")

    box.git(backup, "config", "--remove-section", "url.holdshort::")
    rows = {row["id"]: row for row in box.json("status", "clones")["clones"]}
    assert "guard.broken" in {finding["code"] for finding in rows[str(backup)]["findings"]}
