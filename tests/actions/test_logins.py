"""Approval just works for someone who can already push: over a real sshd and an HTTP server with a password."""

import pytest


def parked_over(box, url, *settings):
    remote, clone = box.site()
    box.git(clone, "remote", "set-url", "origin", url(remote))
    for setting in settings:
        box.git(clone, "config", *setting)
    box.guard(clone)
    box.repos.commit(clone)
    return remote, clone, box.park(clone)


def test_over_ssh_with_the_clones_own_key(box, sshd):
    sshd.add("locked", authorized=False)
    sshd.authorize(key := sshd.keygen("deploy"))
    remote, clone, request = parked_over(
        box, lambda remote: f"locked:{remote}", ("core.sshCommand", f"ssh -i {key}")
    )
    assert f"core.sshcommand = ssh -i {key} (clone)" in box.cli("show", request).stdout
    assert box.approve(request)["state"] == "done" and box.tip(remote) == box.tip(clone)


def test_a_transport_setting_changed_after_the_review_voids_it(box, sshd):
    _, clone, request = parked_over(box, lambda remote: f"forge:{remote}")
    digest = box.json("show", request)["digest"]
    box.git(clone, "config", "core.sshCommand", "ssh -4")
    assert "review it again" in box.json("approve", request, "--digest", digest)["error"]


def test_a_refused_ssh_login_leaves_it_parked(box, sshd):
    _, _, request = parked_over(box, lambda remote: f"forge:{remote}")
    keys = (sshd.folder / "authorized").read_text()
    box.write(sshd.folder / "authorized", "")
    assert "permission denied" in box.approve(request)["error"] and box.requests() == {request: "parked"}
    box.write(sshd.folder / "authorized", keys)
    assert box.approve(request)["state"] == "done"


@pytest.mark.parametrize("source", ["url", "global helper", "clone helper", "header"])
def test_over_http_without_storing_or_showing_the_password(box, http_git, source):
    helper = '!f() { echo username=bot; echo "password=$(cat ~/password)"; }; f'
    box.write("password", http_git.password)
    settings = {
        "url": [],
        "global helper": [("--global", "credential.helper", helper)],
        "clone helper": [("credential.helper", helper)],
        "header": [
            (
                f"http.http://127.0.0.1:{http_git.port}/.extraHeader",
                "Authorization: Basic Ym90Omh1bnRlcjItaHVudGVyMg==",
            )
        ],
    }
    login = f"bot:{http_git.password}@" * (source == "url")
    remote, clone, request = parked_over(box, lambda remote: http_git.url(remote, login), *settings[source])
    assert box.approve(request)["state"] == "done" and box.tip(remote) == box.tip(clone)
    seen = "".join(
        box.cli(*command).stdout for command in (("show", request), ("show", request, "--json"), ("log",))
    )
    stored = b"".join(path.read_bytes() for path in box.state.rglob("*") if path.is_file())
    for secret in (http_git.password, "Ym90Omh1bnRlcjIt"):
        assert secret not in seen and secret.encode() not in stored


def test_a_login_that_can_read_but_not_push_leaves_it_parked(box, http_git):
    http_git.public_reads = True
    _, clone, request = parked_over(box, http_git.url)
    assert "nothing was sent" in box.approve(request)["error"] and box.requests() == {request: "parked"}
    box.git(
        clone, "remote", "set-url", "origin", http_git.url(box.root / "site.git", f"bot:{http_git.password}@")
    )
    assert box.approve(request)["state"] == "done"
