import os
import time

import pytest

from holdshort_probes import ssh


@pytest.fixture
def clones(box, sshd):
    def make(count, alias="forge"):
        made = []
        for number in range(count):
            remote, clone = box.site(f"{alias}{number}")
            box.git(clone, "remote", "set-url", "origin", f"{alias}:{remote}")
            made.append(clone)
        return made

    return make


def verdicts(box):
    return [row.verdict for row in sorted(box.panel("clones").rows, key=lambda row: row.id)]


def test_a_sweep_shares_a_few_private_connections_and_a_pass_rides_on_them(box, sshd, clones):
    first, *_ = clones(12)
    assert verdicts(box) == ["ok"] * 12
    logins = sshd.logins
    assert logins <= 2 and box.cli("pass", cwd=first).returncode == 0 and sshd.logins == logins
    assert next(box.root.glob("holdshort-ssh-*")).stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("key", ["~/keys/{name}", "key"])
def test_one_clone_never_rides_on_anothers_key(box, sshd, key):
    sshd.add("locked", authorized=False)
    remote = box.repos.remote("site")
    for name in ("allowed", "denied"):
        clone = box.repos.clone(remote, name)
        pair = sshd.keygen(name)
        box.write(clone / ".git/info/exclude", "key")
        box.write(clone / "key" if key == "key" else f"keys/{name}", pair.read_text(), 0o600)
        box.git(clone, "remote", "set-url", "origin", f"locked:{remote}")
        box.git(clone, "config", "core.sshCommand", f"ssh -i {key.format(name=name)}")
    sshd.authorize(sshd.folder / "allowed")
    assert verdicts(box) == verdicts(box) == ["ok", "unknown"]


@pytest.mark.parametrize("how", ["own master", "wrapper", "config", "exposed folder"])
def test_sharing_is_left_alone_where_it_is_not_ours_to_arrange(box, sshd, clones, monkeypatch, how):
    clones(2)
    if how == "own master":
        box.write(".ssh/config", f"ControlPath {box.root}/theirs\n" + (box.home / ".ssh/config").read_text())
    elif how == "wrapper":
        monkeypatch.setenv("GIT_SSH_COMMAND", str(box.program("through-my-proxy", 'exec ssh "$@"')))
    elif how == "config":
        box.config("[clones]\nshare_ssh = false")
    else:
        (box.root / f"holdshort-ssh-{box.root.stat().st_uid}").mkdir(mode=0o755)
    assert verdicts(box) == ["ok", "ok"] and sshd.logins == 2 and not list(box.root.glob("holdshort-ssh-*/*"))


def test_a_refused_login_is_not_repeated_for_every_clone(box, sshd, clones):
    sshd.add("locked", authorized=False)
    clones(6, "locked")
    assert (
        verdicts(box) == ["unknown"] * 6
        and sshd.log.read_text().count("Connection closed by authenticating") == 1
    )


def test_a_shared_connection_does_not_outlive_a_revoked_key_for_long(box, sshd, clones):
    (clone,) = clones(1)
    assert box.json("pass", cwd=clone)["ok"]
    (sshd.folder / "authorized").write_text("")
    assert box.json("pass", cwd=clone)["ok"]
    for master in box.root.glob("holdshort-ssh-*/*"):
        os.utime(master, (0, time.time() - ssh.OLDEST))
    assert "fetch" in box.json("pass", cwd=clone)["blocked"]
