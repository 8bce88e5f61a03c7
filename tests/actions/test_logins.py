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


@pytest.mark.parametrize("key", [".git/deploy", '"$(git rev-parse --git-dir)/deploy"'])
def test_over_ssh_with_a_key_named_from_inside_the_clone(box, sshd, key):
    sshd.add("locked", authorized=False)
    sshd.authorize(deploy := sshd.keygen("deploy"))
    remote, clone, request = parked_over(
        box, lambda remote: f"locked:{remote}", ("core.sshCommand", f"ssh -i {key}")
    )
    deploy.rename(clone / ".git/deploy")
    assert box.approve(request)["state"] == "done"
    assert box.tip(remote) == box.tip(clone)


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_a_helper_that_reads_git_config(box, http_git, scope):
    helper = '!f() { echo username=bot; echo "password=$(git config forge.password)"; }; f'
    settings = ("credential.helper", helper), (scope, "forge.password", http_git.password)
    _, _, request = parked_over(box, http_git.url, *settings)
    assert box.approve(request)["state"] == "done"


def test_a_login_saved_inside_the_clone_works_and_outlives_a_refusal(box, http_git):
    _, clone, request = parked_over(box, http_git.url, ("credential.helper", "store --file=.git/creds"))
    password, http_git.password = http_git.password, "for a moment, another"
    saved = box.write(clone / ".git/creds", f"http://bot:{password}@127.0.0.1:{http_git.port}\n")
    assert "authentication failed" in box.approve(request)["error"]
    assert box.row("clones", clone).verdict == "unknown"
    assert password in saved.read_text()
    http_git.password = password
    assert box.approve(request)["state"] == "done"


def parked_by_a_profile(box, http_git, helper, variable):
    home = box.profiles.create("writer", **{variable: http_git.password})
    remote, clone = box.guarded()
    box.git(clone, "remote", "set-url", "origin", http_git.url(remote))
    box.git(clone, "config", "credential.helper", helper)
    box.repos.commit(clone)
    return box.park(clone, env={"HERMES_HOME": str(home), variable: http_git.password})


@pytest.mark.parametrize(
    "helper", ['!f() { echo username=bot; echo "password=$GH_TOKEN"; }; f', "!gh auth git-credential"]
)
def test_a_token_that_only_the_asking_profile_has_is_used_and_named(box, http_git, helper):
    box.program("gh", 'echo username=bot; echo "password=$GH_TOKEN"')
    request = parked_by_a_profile(box, http_git, helper, "GH_TOKEN")
    review = box.cli("show", request).stdout
    assert "GH_TOKEN (the .env of profile writer)" in review
    assert http_git.password not in review
    assert box.approve(request)["state"] == "done"
    stored = b"".join(path.read_bytes() for path in box.state.rglob("*") if path.is_file())
    assert http_git.password.encode() not in stored


def test_a_token_that_no_setting_names_gets_a_remedy_that_works(box, http_git):
    script = box.program("login", 'echo username=bot; echo "password=$FORGE_TOKEN"')
    request = parked_by_a_profile(box, http_git, str(script), "FORGE_TOKEN")
    assert "the .env of profile writer sets FORGE_TOKEN" in box.approve(request)["error"]
    assert box.approve(request, env={"FORGE_TOKEN": http_git.password})["state"] == "done"


@pytest.mark.parametrize(("status", "state"), [(403, "failed"), (413, "failed"), (502, "unknown")])
def test_an_http_error_during_the_upload_is_the_cause(box, http_git, status, state):
    _, _, request = parked_over(box, lambda remote: http_git.url(remote, f"bot:{http_git.password}@"))
    http_git.errors["/git-receive-pack"] = status
    outcome = box.approve(request)
    assert outcome["state"] == state
    assert f"HTTP {status}" in outcome["note"]


def test_a_403_before_the_upload_leaves_it_parked_and_gives_the_servers_words(box, http_git):
    _, _, request = parked_over(box, lambda remote: http_git.url(remote, f"bot:{http_git.password}@"))
    http_git.errors["service=git-receive-pack"] = 403
    error = box.approve(request)["error"]
    assert "stays parked: The proxy says no" in error
    assert "403" in error
