"""A job's gate is rehearsed as it will run, and says so while it blocks."""

import json

from holdshort.config.places import find_places
from holdshort.guards import job_gate
from holdshort.model.passes import Gate, PassRequest

from support import gate


def in_the_console(box, name):
    return box.host().run_pass(PassRequest(name, by_operator=True), lambda _: None)


def test_a_gate_is_rehearsed_with_the_home_that_hermes_gives_its_job(box, home):
    box.config('[pass.p]\nclone = "~/site"\nauthor = "Site Bot <bot@example.com>"')
    box.write(home / "home/.gitconfig", "[user]\nname = Another\nemail = a@example.com\n")
    box.write(home / "config.yaml", "terminal: {home_mode: profile}\n")
    _, installed = gate(box)
    assert installed.returncode == 1
    assert f"the caller's HOME is {home}/home" in installed.stdout
    assert box.json("pass", "p")["ok"]
    assert [each.name for each in in_the_console(box, "p").blocked] == ["author"]

    box.write(home / "config.yaml", (home / "config.yaml").read_text().replace("mode: profile", "mode: real"))
    assert in_the_console(box, "p").ok
    assert "nothing is in its way" in box.cli("guard").stdout


def test_the_rehearsal_logs_in_as_the_job_would(box, home, http_git):
    box.git(box.home / "site", "remote", "set-url", "origin", http_git.url(box.root / "remotes/site.git"))
    box.write(".git-credentials", f"http://bot:{http_git.password}@127.0.0.1:{http_git.port}\n")
    box.git(box.home, "config", "--global", "credential.helper", "store")
    (home / "home").mkdir()
    box.write(home / "config.yaml", "terminal: {home_mode: profile}\n")
    assert box.json("pass", "p")["ok"]
    assert "blocked on fetch" in gate(box)[1].stdout


def test_what_only_blocks_for_the_moment_warns_and_what_a_run_would_mend_does_not(box, home):
    box.repos.advance(box.root / "remotes/site.git")
    _, installed = gate(box)
    assert installed.returncode == 0
    assert "a run now would be blocked on tip" in installed.stdout
    head = box.tip(box.home / "site")
    box.config('[pass.p]\nclone = "~/site"\nfast_forward = true')
    assert "nothing is in its way" in box.cli("guard").stdout
    assert box.tip(box.home / "site") == head


def test_a_jobs_own_script_runs_with_its_interpreter_as_it_is_now(box, home):
    box.write(home / "scripts/own.py", "print('by the usual Python')")
    job, _ = gate(box, script="own.py")
    jobs = json.loads((home / "cron/jobs.json").read_text())["jobs"]
    jobs[0]["interpreter"] = str(box.program("python3.9", "echo by its own Python"))
    box.write(home / "cron/jobs.json", json.dumps({"jobs": jobs}))
    assert box.run("bash", home / f"scripts/holdshort-{job}.sh").stdout.endswith("by its own Python\n")


def test_a_job_that_stays_blocked_is_announced_again_every_six_hours(box, monkeypatch):
    told = []
    monkeypatch.setattr(job_gate, "notify", lambda *_: told.append(hour))
    for hour in range(100, 114):
        job_gate._record(
            find_places(), "writer/a", Gate("p", hour * 3600, None, "blocked", "blocked on tip: behind")
        )
    assert told == [100, 106, 112]
