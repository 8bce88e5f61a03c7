import json
import sys

import pytest
import yaml

from holdshort.guards.policy.records import gate_denial
from holdshort_probes.envfile import read_env

from servers import serving
from support import codes, until


def verdicts(box):
    return {each["kind"]: (each["verdict"], each["summary"]) for each in box.json("guard")["guards"]}


@pytest.mark.parametrize(
    "config",
    [
        None, "", "# only a comment", "model: a  # why\n", "\ufeffmodel: é\r\nplugins:\r\n  enabled:\r\n  - other\r\n",
        "plugins:\n", "plugins: {}\nz: 1\n", "plugins:\n  disabled: [x]  # no\n", "plugins:\n  enabled:\nz: 1\n",
        "plugins:\n  enabled: []\n", "plugins: {enabled: [other]}\n", "{model: a}", "plugins:\n  enabled:\n    # first\n    - other\n",
    ],
)  # fmt: skip
def test_a_profiles_files_keep_every_other_byte(box, config):
    home = box.profiles.home("writer")
    box.write(
        home / ".env",
        "# keys\nGIT_CONFIG_COUNT=1\nGIT_CONFIG_KEY_0=user.name\nGIT_CONFIG_VALUE_0='A B'",
        0o400,
    )
    if config is not None:
        box.write(home / "config.yaml", config, 0o640)

    def files():
        return {path: (path.is_file() and path.read_bytes(), path.stat().st_mode) for path in home.rglob("*")}

    before = files()
    assert box.json("guard", "profile", "writer", "--dry-run")["changes"] and files() == before
    assert (
        box.json("guard", "profile", "writer")["exit"] == 0
        and box.json("guard", "profile", "writer")["changes"] == []
    )
    assert "holdshort" in yaml.safe_load((home / "config.yaml").read_text("utf-8-sig"))["plugins"]["enabled"]
    assert "GIT_CONFIG_KEY_1='alias.remote-holdshort'" in (home / ".env").read_text()
    assert box.cli("guard", "profile", "writer", "--remove").returncode == 0 and files() == before


def test_removal_keeps_what_was_added_since(box):
    home = box.profiles.create("writer")
    box.cli("guard", "profile", "writer")
    box.write(home / ".env", (home / ".env").read_text() + "LATER=1\n", 0o600)
    box.write(home / "config.yaml", "plugins:\n  enabled:\n  - holdshort\n  - later\n")
    box.cli("guard", "profile", "writer", "--remove")
    assert (home / ".env").read_text() == "LATER=1\n" and (
        home / "config.yaml"
    ).read_text() == "plugins:\n  enabled:\n  - later\n"


def test_the_canaries_find_an_escape_a_moved_interpreter_and_a_disabled_plugin(box):
    remote, clone = box.guarded()
    home = box.profiles.create("writer")
    box.config('[pass.p]\nclone = "~/site"')
    job = box.profiles.job("writer", "publish", workdir=None).split("/")[1]
    box.cli("guard", "profile", "writer")
    box.cli("guard", "job", "writer", job, "--pass", "p")
    seen = verdicts(box)
    assert seen["clone"][0] == "ok" and all(
        "not yet seen working" in seen[kind][1] for kind in ("profile", "job")
    )
    assert box.requests() == {} and box.cli("guard").returncode == 0

    box.git(clone, "config", "remote.origin.pushurl", remote)
    box.write(home / "config.yaml", "plugins: {enabled: [holdshort], disabled: [holdshort]}")
    wrapper = home / f"scripts/holdshort-{job}.sh"
    wrapper.write_text(wrapper.read_text().replace(sys.executable, "/moved/python"))
    assert verdicts(box) == {
        "clone": ("fail", "pushes to origin get round the guard; run holdshort guard clone ~/site"),
        "profile": ("fail", "its plugin is disabled; run holdshort guard profile writer"),
        "job": (
            "fail",
            f"its interpreter /moved/python is gone; run holdshort guard job writer {job} --pass p",
        ),
    }
    assert box.cli("guard").returncode == 1 and codes(box.row("profiles", "writer")) == {"guard.broken"}


def test_it_says_when_a_gateway_must_restart_or_cannot_be_covered(box):
    for name in ("default", "alpha"):
        box.profiles.create(name)
    box.profiles.start("default")
    state = box.profiles.root / "gateway_state.json"
    box.write(
        state,
        json.dumps(json.loads(state.read_text()) | {"served_profiles": ["alpha"], "code_version": "0.21"}),
    )
    assert "is restarted" in box.cli("guard", "profile", "default").stdout
    assert "use holdshort guard clone" in box.cli("guard", "profile", "alpha").stdout
    box.write(state, state.read_text().replace('"0.21"', '"0.22.2"'))
    assert "until default's gateway" in box.row("profiles", "alpha").summary


@pytest.fixture
def gated(box):
    """Guard a job, and return a function that runs its pre-run script as Hermes would."""
    box.site()
    home = box.profiles.create("writer")
    box.config('[toolchain]\ntools = ["mine"]\n[pass.p]\nclone = "~/site"')

    def guard(**fields):
        job = box.profiles.job("writer", "publish", **{"workdir": None, **fields}).split("/")[1]
        assert box.cli("guard", "job", "writer", job, "--pass", "p").returncode == 0
        assert box.json("guard", "job", "writer", job, "--pass", "p")["changes"] == []
        return lambda: box.run("bash", home / f"scripts/holdshort-{job}.sh", cwd=home / "scripts")

    return guard


SKIP = '{"wakeAgent": false}\n'


@pytest.mark.parametrize(
    ("name", "script", "ending", "code"),
    [("a.sh", "echo news", "\n\nnews\n", 0), ("a.py", "print('news')", "\n\nnews\n", 0), ("a.sh", "true", SKIP, 0),
     ("a.sh", f"echo '{SKIP.strip()}'", SKIP, 0), ("a.sh", "echo oops; exit 3", "oops\n", 3)],
)  # fmt: skip
def test_a_script_already_there_runs_after_a_clear_pass_with_its_own_meaning(
    box, gated, name, script, ending, code
):
    box.write(box.profiles.home("writer") / "scripts" / name, script)
    run = gated(script=name)
    assert (run().stdout.endswith(ending), run().returncode) == (True, code)
    box.write("site/dirty", "")
    assert (run().stdout, run().returncode) == (SKIP, 0)


def test_a_job_may_write_only_while_its_own_latest_pass_is_clear(box, gated):
    box.config('[pass.p]\nclone = "~/site"\nparams = { name = ".+" }\nabsent = ["{name}"]')
    briefing = gated()().stdout
    own_pass = next(line for line in briefing.splitlines() if "--set" in line).removesuffix("NAME")
    (job,) = json.loads((box.profiles.home("writer") / "cron/jobs.json").read_text())["jobs"]

    def may_write_after(command):
        box.run("sh", "-c", command)
        return not gate_denial(str(box.state), "writer", job, "holdshort")

    commands = ("true", "holdshort pass p --set name=new", f"{own_pass}new", f"{own_pass}README.md")
    assert list(map(may_write_after, commands)) == [False, False, True, False]


def test_the_toolchain_is_measured_on_the_agents_own_path(box, gated):
    box.write("tools/mine", "#!/bin/sh\necho mine 4.2", 0o755)
    box.write(".profile", 'PATH="$HOME/tools:$PATH"')
    assert f"- mine: {box.home}/tools/mine mine 4.2" in gated()().stdout


def test_a_workdir_elsewhere_is_refused_and_later_blocks(box, gated):
    elsewhere = box.profiles.job("writer", "other").split("/")[1]
    assert "but pass p is about ~/site" in box.cli("guard", "job", "writer", elsewhere, "--pass", "p").stderr
    assert "malformed" in box.cli("guard", "job", "writer", elsewhere[:6], "--pass", "p").stderr
    run, store = gated(), box.profiles.home("writer") / "cron/jobs.json"
    store.write_text(store.read_text().replace(f'{box.home}/site"', f'{box.home}"'))
    assert run().stdout == SKIP and "its workdir is ~" in box.cli("status", "cron").stdout


def test_guard_run_parks_remote_pushes_and_leaves_local_ones_and_the_operators(box, sshd):
    remote, clone = box.site()
    box.git(clone, "remote", "set-url", "origin", f"forge:{remote}")
    box.repos.commit(clone)
    env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "Kept"}
    script = f"git config user.name; git push -q {remote} main:local; git push"
    result = box.cli("guard", "run", "--", "sh", "-c", script, cwd=clone, env=env)
    assert (result.returncode, result.stdout) == (1, "Kept\n") and box.tip(remote, "local") != box.tip(remote)
    assert "a push of your own would carry it" in box.row("clones", clone).summary
    box.git(clone, "push", "-q")
    assert list(box.requests().values()) == ["bypassed"]


@pytest.mark.parametrize("guard", ["clone", "profile", "run"])
def test_the_users_own_push_rule_leads_to_us_and_then_where_it_did(box, sshd, guard):
    remote, clone = box.site()
    box.git(clone, "config", "--global", f"url.forge:{remote.parent}/.pushInsteadOf", "mirror:")
    box.git(clone, "config", "--global", f"url.{remote.parent}/.insteadOf", "mirror:")
    box.git(clone, "remote", "set-url", "origin", "mirror:site.git")
    commit, env = box.repos.commit(clone), {}
    if guard == "clone":
        box.guard(clone)
    elif guard == "profile":
        home = box.profiles.create("writer")
        assert box.cli("guard", "profile", "writer").returncode == 0
        env = read_env(home / ".env")
    prefix = ("holdshort", "guard", "run", "--") if guard == "run" else ()
    assert "NOT PUSHED" in box.run(*prefix, "git", "push", cwd=clone, env=env).stderr
    (request,) = box.requests()
    assert box.tip(remote) != commit and "forge:" in box.json("show", request)["review"]["facts"]["To"]
    assert box.approve(request)["state"] == "done" and box.tip(remote) == commit


def test_a_push_rule_that_the_user_changes_fails_the_guards_until_they_are_renewed(box):
    box.git(box.home, "config", "--global", "url.forge:old/.pushInsteadOf", "forge:me/")
    _, clone = box.guarded()
    box.profiles.create("writer")
    box.cli("guard", "profile", "writer")
    box.git(clone, "config", "--global", "--rename-section", "url.forge:old/", "url.forge:new/")
    assert ["rule for forge:me/ has changed" in summary for _, summary in verdicts(box).values()] == [
        True
    ] * 2
    assert (
        box.cli("guard", "clone", clone).returncode == box.cli("guard", "profile", "writer").returncode == 0
    )
    box.git(clone, "remote", "set-url", "origin", "forge:me/site.git")
    assert box.git(clone, "remote", "get-url", "--push", "origin") == "holdshort::forge:new/site.git"


def test_a_rule_for_one_whole_address_fails_the_profile_and_no_clone_borrows_its_guard(box):
    box.git(box.site()[1], "config", "--global", "url.forge:b/site.git.pushInsteadOf", "forge:a/site.git")
    home = box.profiles.create("writer")
    assert "exactly forge:a/site.git gets round it" in box.cli("guard", "profile", "writer").stdout
    assert codes(box.row("profiles", "writer")) == {"guard.broken"}
    assert [each["kind"] for each in box.json("guard", env=read_env(home / ".env"))["guards"]] == ["profile"]


def test_guard_run_refuses_where_a_push_would_get_round_it(box):
    _, clone = box.site()
    box.git(clone, "config", "remote.origin.pushurl", "forge:site.git")
    result = box.cli("guard", "run", "--", "echo", "ran", cwd=clone)
    assert (result.returncode, result.stdout) == (1, "") and "holdshort guard clone" in result.stderr


def test_the_canary_and_the_panel_find_a_submodule_added_since(box):
    _, clone = box.guarded()
    library = box.repos.remote("library")
    box.git(clone, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library)
    assert verdicts(box)["clone"][1].startswith("pushes to submodule library get round the guard")
    assert "clone.guard_escaped" in codes(box.row("clones", clone))
    assert box.cli("guard", "clone", clone).returncode == 0
    assert codes(box.row("clones", clone)) == {"clone.dirty"}

    box.git(clone / "library", "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "a b")
    assert "submodule library/a b" in box.row("clones", clone).summary


def test_a_guarded_clone_parks_local_pushes_under_guard_run_too(box):
    remote, clone = box.guarded()
    box.repos.commit(clone)
    for address in ("origin", f"file://{remote}", "../../remotes/site.git"):
        assert "NOT PUSHED" in box.cli("guard", "run", "--", "git", "push", address, "main", cwd=clone).stderr
    assert box.tip(remote) != box.tip(clone)


def test_parking_and_a_blocked_gate_notify_without_delaying_the_agent(box, gated):
    posted = []
    with serving(lambda _, body: (posted.append(json.loads(body)), (200, {}, b""))[1]) as port:
        run, config = gated(), box.home / ".config/holdshort/config.toml"
        slow = '["sh", "-c", "cat >> ~/told; until [ -e ~/go ]; do sleep 0.05; done"]'
        box.config(f'{config.read_text()}\n[notify]\nurls = ["json://127.0.0.1:{port}/"]\ncommand = {slow}')
        box.write("site/dirty", "")
        request = box.json("park", "--", "true")["id"]
        assert run().stdout == run().stdout == SKIP and not posted
        box.write("go", "")
        until(lambda: len(posted) == 2)
    told = (box.home / "told").read_text()
    assert f"command {request} is parked" in told and told.count("blocked on clean_tree") == 1
    assert any(request in each["title"] for each in posted)


def test_git_settings_that_cannot_be_read_fail_only_their_own_profile(box):
    home = box.profiles.create("writer")
    box.cli("guard", "profile", "writer")
    box.write(home / ".env", (home / ".env").read_text() + "GIT_CONFIG_COUNT=99\n", 0o600)
    assert "git cannot read its settings" in box.row("profiles", "writer").summary
    assert box.row("profiles", "default").verdict == "ok"


def test_a_submodule_without_a_remote_needs_a_guard_too(box):
    _, clone = box.guarded()
    box.git(clone, "-c", "protocol.file.allow=always", "submodule", "add", "-q", box.repos.remote("library"))
    box.git(clone / "library", "remote", "remove", "origin")
    assert "submodule library" in box.row("clones", clone).summary
