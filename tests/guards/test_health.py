"""A guard is green only for what it really stops, and installs what it needs."""

import json
import os
import shutil
import sys
import time
from importlib.util import module_from_spec, spec_from_file_location
from types import SimpleNamespace

import psutil
import pytest
import yaml

from holdshort.store.database import Store
from holdshort.store.guards import set_installed
from holdshort_probes.envfile import read_env
from holdshort_probes.guards import rule_variables

from support import codes, fact, gate, until

SKIP = '{"wakeAgent": false}\n'


def plugin_in(home):
    spec = spec_from_file_location("plugin", home / "plugins/holdshort/__init__.py")
    spec.loader.exec_module(plugin := module_from_spec(spec))
    return plugin


def files_in(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def passthrough(home):
    return yaml.safe_load((home / "config.yaml").read_text())["terminal"]["env_passthrough"]


@pytest.mark.parametrize(
    "terminal",
    ["", "terminal:\n", "terminal: {timeout: 9}\n", "terminal:\n  # mine\n  timeout: 9\n", "terminal:\n  env_passthrough: []\n",
     "terminal:\n  env_passthrough:\n  - MINE\n", "terminal:\n  env_passthrough: [MINE, GIT_CONFIG_COUNT]  # why\n"],
)  # fmt: skip
def test_the_whole_rule_is_passed_through_and_taken_out_again(box, home, terminal):
    box.write(home / "config.yaml", f"{terminal}model: a\n")
    box.write(
        home / ".env", "GIT_CONFIG_COUNT=1\nGIT_CONFIG_KEY_0=a.b\nGIT_CONFIG_VALUE_0=c\nSECRET=s\n", 0o600
    )
    before = files_in(home)
    assert box.cli("guard", "profile", "writer").returncode == 0
    assert set(passthrough(home)) - {"MINE"} == read_env(home / ".env").keys() - {"SECRET"}
    box.cli("guard", "profile", "writer", "--remove")
    assert files_in(home) == before


@pytest.mark.parametrize("flow", [False, True])
def test_renewal_and_removal_work_on_a_config_that_hermes_has_rewritten(box, home, flow):
    box.write(home / "config.yaml", "terminal: {env_passthrough: [MINE]}\n")
    box.cli("guard", "profile", "writer")
    config = yaml.safe_load((home / "config.yaml").read_text())
    box.write(home / "config.yaml", yaml.safe_dump(config, default_flow_style=flow, width=40))
    assert box.json("guard", "profile", "writer")["changes"] == []
    box.git(box.home, "config", "--global", "url.forge:new/.pushInsteadOf", "forge:me/")
    assert box.cli("guard", "profile", "writer").returncode == 0
    assert set(passthrough(home)) == {"MINE", *rule_variables(read_env(home / ".env"))}
    box.cli("guard", "profile", "writer", "--remove")
    assert passthrough(home) == ["MINE"]


def test_a_terminal_section_of_our_making_keeps_the_settings_of_the_env_in_force(box, home):
    box.write(home / ".env", "TERMINAL_TIMEOUT=900\n", 0o600)
    before = files_in(home)
    box.cli("guard", "profile", "writer")
    assert yaml.safe_load((home / "config.yaml").read_text())["terminal"]["timeout"] == 900
    box.cli("guard", "profile", "writer", "--remove")
    assert files_in(home) == before

    box.write(home / ".env", "TERMINAL_ENV=docker\n", 0o600)
    box.cli("guard", "profile", "writer")
    assert "terminal" not in yaml.safe_load((home / "config.yaml").read_text())


def test_a_rule_that_is_no_longer_passed_through_fails_the_row(box, home):
    box.cli("guard", "profile", "writer")
    box.write(home / "config.yaml", "plugins: {enabled: [holdshort]}")
    assert "env_passthrough" in box.row("profiles", "writer").summary


@pytest.mark.parametrize("copied", ["settings", "everything"])
def test_a_cloned_profile_never_passes_as_its_original(box, home, copied):
    box.config('[pass.p]\nclone = "~/site"\nprofile = "writer"')
    box.cli("guard", "profile", "writer")
    job, _ = gate(box)
    copy = box.profiles.home("copy")
    shutil.copytree(
        home, copy, ignore=shutil.ignore_patterns("plugins", "cron") if copied == "settings" else None
    )
    env = read_env(copy / ".env") | {"HERMES_HOME": str(copy)}
    assert fact(box.json("pass", "p", env=env), "profile")["value"] == "copy, not writer"
    assert box.json("park", "--", "true", env=env)["profile"] == "copy"
    assert box.run("bash", copy / f"scripts/holdshort-{job}.sh").stdout == SKIP
    (finding,) = box.row("profiles", "copy").findings
    assert (finding.summary, finding.remedy) == (
        "guarded, but its guard was copied from writer",
        "holdshort guard profile copy",
    )
    if copied == "everything":
        assert "its gate was copied from writer" in box.row("cron", f"copy/{job}").summary
        assert (
            "no clear pass"
            in plugin_in(copy).before_call("terminal", {"command": "touch a"}, f"cron_{job}_1_2")["message"]
        )
    assert box.cli("guard", "profile", "copy").returncode == 0
    assert box.row("profiles", "copy").verdict == "ok"


def test_a_cloned_profile_can_shed_what_it_copied(box, home):
    box.cli("guard", "profile", "writer")
    shutil.copytree(home, copy := box.profiles.home("copy"), ignore=shutil.ignore_patterns("plugins"))
    box.cli("guard", "profile", "copy", "--remove")
    assert (read_env(copy / ".env"), passthrough(copy)) == ({}, None)


def test_only_the_operator_installs_or_changes_a_guard(box, home):
    job, _ = gate(box)
    before, agent = files_in(box.home / ".hermes"), {"HERMES_SESSION_ID": "1"}
    for change in (("job", "writer", job, "--pass", "lax"), ("profile", "writer"), ("clone", "site")):
        assert "inside an agent" in box.cli("guard", *change, env=agent).stderr
    assert box.cli("guard", "job", "writer", job, "--pass", "lax", "--dry-run", env=agent).returncode == 0
    assert files_in(box.home / ".hermes") == before


def guard_everything(box):
    box.cli("guard", "profile", "writer")
    job, _ = gate(box)
    return {"clones": box.home / "site", "profiles": "writer", "cron": f"writer/{job}"}


def guard_findings(box, rows):
    found = (each for panel, row in rows.items() for each in box.row(panel, row).findings)
    return [each for each in found if each.code.startswith("guard.")]


def call_another_python(box, python):
    for path in (
        box.home / "site/.git/config",
        *box.profiles.root.rglob("holdshort-*.sh"),
        *box.profiles.root.rglob("guard.json"),
    ):
        path.write_text(path.read_text().replace(sys.executable, str(python)))


def test_an_install_that_a_python_upgrade_broke_fails_every_guard(box, home):
    rows, python = guard_everything(box), box.root / "venv/bin/python"
    box.write(python, f'#!/bin/sh\nexec {sys.executable} "$@"', 0o755)
    call_another_python(box, python)
    with Store(box.state).writing() as db:
        set_installed(db, "install", str(python), present=True)
    assert guard_findings(box, rows) == []

    box.write(
        python, f'#!/bin/sh\nexec {sys.executable} -S "$@"', 0o755
    )  # it runs, and has lost its packages
    findings = guard_findings(box, rows)
    assert [(each.verdict, "cannot run Holdshort" in each.summary) for each in findings] == [
        ("fail", True)
    ] * 3
    for each in findings:
        box.run("sh", "-c", each.remedy, check=True)
    assert guard_findings(box, rows) == []


def test_looking_runs_no_interpreter_that_the_operator_never_installed_with(box, home):
    rows = guard_everything(box)
    call_another_python(box, box.program("planted", "touch ~/ran"))
    assert ["another install" in each.summary for each in guard_findings(box, rows)] == [True] * 3
    assert not (box.home / "ran").exists()


def test_guards_of_the_first_release_still_answer_say_that_they_are_outdated_and_renew(box, home):
    before = (home / "config.yaml").read_text()
    rows = guard_everything(box)
    record, (wrapper,) = home / "plugins/holdshort/guard.json", home.glob("scripts/*.sh")
    enabling = "plugins:\n  enabled:\n    - holdshort\n"
    command = json.loads(record.read_text())["command"]
    box.write(record, json.dumps({"edit": ["", enabling], "created": ["plugins"], "command": command}))
    box.write(home / "config.yaml", before + enabling)
    box.write(
        wrapper, wrapper.read_text().replace(', "monitor_script": null, "monitor_url": null, "format": 2', "")
    )
    question = {"tool": "terminal", "args": {"command": "npm publish"}, "cwd": "/", "session": ""}
    assert "NOT RUN" in box.run(*command, input=json.dumps(question)).stdout

    findings = guard_findings(box, rows)
    assert [(each.verdict, "an older release" in each.summary) for each in findings] == [("fail", True)] * 2
    box.run("sh", "-c", findings[1].remedy, check=True)
    assert guard_findings(box, rows) == []
    box.cli("guard", "job", *rows["cron"].split("/"), "--remove")
    box.cli("guard", "profile", "writer", "--remove")
    assert (home / "config.yaml").read_text() == before


@pytest.mark.parametrize("escape", ["local path", "pushurl"])
def test_a_profiles_guard_covers_its_jobs_clones_where_its_rule_cannot(box, home, http_git, escape):
    remote, clone = box.root / "remotes/site.git", box.home / "site"
    if escape == "pushurl":
        url = http_git.url(remote, f"bot:{http_git.password}@")
        box.git(clone, "remote", "set-url", "origin", url)
        box.git(clone, "remote", "set-url", "--push", "origin", url)
    box.cli("guard", "profile", "writer")
    box.profiles.job("writer", "publish", workdir=clone)
    assert "pushes from ~/site to origin get round it" in box.row("profiles", "writer").summary

    before = (clone / ".git/config").read_text()
    assert box.cli("guard", "profile", "writer").returncode == 0
    commit = box.repos.commit(clone, files={"Makefile": "deploy:\n\tgit push\n"})
    assert "Parked as" in box.run("make", "deploy", cwd=clone, env=read_env(home / ".env")).stderr
    assert box.tip(remote) != commit
    box.cli("guard", "profile", "writer", "--remove")
    assert (clone / ".git/config").read_text() == before


@pytest.mark.parametrize("order", [1, -1])
def test_a_clone_that_the_operator_guarded_stays_so_when_a_profile_is_released(box, home, order):
    box.profiles.job("writer", "publish", workdir=box.home / "site")
    for what in [("profile", "writer"), ("clone", "site")][::order]:
        box.cli("guard", *what)
    box.cli("guard", "profile", "writer", "--remove")
    assert box.row("clones", box.home / "site").fields["guarded"]


def test_a_gate_by_itself_holds_once_its_script_is_deleted_and_stops_nothing_else(box, home):
    before = files_in(home)
    job, _ = gate(box)
    call, session = plugin_in(home).before_call, f"cron_{job}_20270104_050000"
    script = home / f"scripts/holdshort-{job}.sh"
    box.run("bash", script)
    assert call("terminal", {"command": "npm publish"}, session) is None
    assert "for the operator" in call("terminal", {"command": f"rm {script}"}, "chat")["message"]
    assert (read_env(home / ".env"), box.row("profiles", "writer").fields["guard"]) == ({}, None)

    script.unlink()
    jobs = home / "cron/jobs.json"
    box.write(jobs, jobs.read_text().replace('"last_run_at": "2', '"last_run_at": "1'))
    for tool in ("write_file", "execute_code", "mcp_forge_merge"):
        assert "no clear pass" in call(tool, {}, session)["message"]
    assert call("read_file", {}, session) is None
    assert box.row("cron", f"writer/{job}").verdict == "fail"

    box.cli("guard", "job", "writer", job, "--remove")
    assert files_in(home) == before | {jobs: jobs.read_bytes()}


def test_a_gate_keeps_its_plugin_when_the_profile_is_released_and_fails_without_it(box, home):
    rows = guard_everything(box)
    box.cli("guard", "profile", "writer", "--remove")
    assert guard_findings(box, rows) == []
    assert read_env(home / ".env") == {}
    shutil.rmtree(home / "plugins")
    assert codes(box.row("cron", rows["cron"])) >= {"guard.gone"}


def test_a_served_profiles_policy_sees_its_own_settings_and_not_the_gateways(box, home, monkeypatch):
    box.git(box.home / "site", "remote", "set-url", "origin", "forge:site.git")
    box.profiles.create("default")
    for name in ("default", "writer"):
        box.cli("guard", "profile", name)
    for name, value in read_env(box.profiles.root / ".env").items():
        monkeypatch.setenv(name, value)
    push = ("terminal", {"command": "git -C site push"})
    assert plugin_in(box.profiles.root).before_call(*push) is None
    # With no Hermes to hand the profile its variables, its shell would have no rule.
    assert "would not wait" in plugin_in(home).before_call(*push)["message"]
    assert plugin_in(home).before_call("terminal", {"command": f"rm -rf {home}/cache/scratch/a"}) is None
    assert plugin_in(home).before_call("terminal", {"command": f"rm -rf {box.profiles.root}/cache/scratch/a"})


def test_a_loaded_plugin_lets_go_when_the_operator_removes_it_and_only_then(box, home):
    box.cli("guard", "profile", "writer")
    plugin, publish = plugin_in(home), ("terminal", {"command": "npm publish"})
    plugin.register(SimpleNamespace(register_hook=lambda *_: None))
    shutil.rmtree(home / "plugins")
    assert "park --" in plugin.before_call(*publish)["message"]
    box.cli("guard", "profile", "writer", "--remove")
    assert plugin.before_call(*publish) is None


def test_the_guards_of_a_job_and_a_profile_that_have_gone_can_be_forgotten(box, home):
    guard_everything(box)
    box.write(home / "cron/jobs.json", "[]")
    for gone in ("job", "profile"):
        (lost,) = (each for each in box.json("guard")["guards"] if "has gone" in each["summary"])
        assert (lost["kind"], lost["verdict"]) == (gone, "warn")
        box.run("sh", "-c", lost["summary"].partition("to forget it: ")[2], check=True)
        assert not list(home.glob("scripts/*"))
        shutil.rmtree(home, ignore_errors=True)
    assert box.json("guard")["guards"] == []


def test_a_gateway_that_is_seen_using_a_new_guard_needs_no_restart(box, home):
    (gateway,) = box.profiles.start("writer")
    until(lambda: psutil.Process(gateway.pid).create_time() < time.time() - 0.02)
    box.cli("guard", "profile", "writer")
    seen = box.write(box.state / "seen/writer", "1 2")
    assert codes(box.row("profiles", "writer")) == {"guard.inactive"}
    question = {"tool": "read_file", "args": {}, "cwd": "/", "home": str(home)}
    command = json.loads((home / "plugins/holdshort/guard.json").read_text())["command"]
    box.run(*command, input=json.dumps(question), env=read_env(home / ".env"))
    assert seen.read_text() == f"1 2 {os.getpid()}"
    seen.write_text(str(gateway.pid))
    assert box.row("profiles", "writer").verdict == "ok"


def test_a_gate_is_refused_where_it_could_only_skip(box, home):
    (only := box.root / "only").mkdir()
    for program in ("git", "bash"):
        (only / program).symlink_to(shutil.which(program))
    job = box.profiles.job("writer", "publish", workdir=None).split("/")[1]
    before = files_in(home)
    refused = box.cli("guard", "job", "writer", job, "--pass", "p", env={"PATH": f"{box.bin}:{only}"})
    assert "needs timeout" in refused.stderr
    assert files_in(home) == before


@pytest.mark.parametrize("change", ["pass", "workdir"])
def test_a_gate_that_no_longer_fits_its_job_fails_before_a_run_is_skipped(box, home, change):
    job, _ = gate(box)
    if change == "pass":
        box.config('[pass.renamed]\nclone = "~/site"')
    else:
        box.run("hermes", "-p", "writer", "cron", "edit", job, "--workdir", box.home)
    (finding,) = guard_findings(box, {"cron": f"writer/{job}"})
    assert (finding.verdict, finding.summary[:20]) == ("fail", "every run is skipped")
