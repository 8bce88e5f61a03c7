"""Real Hermes and a scripted model, under `cron run` and under a live gateway."""

import getpass
import json
import re
import shutil
import sys

import pytest

from holdshort_probes.ledger import read_ledger

from real_hermes import RealHermes, ScriptedModel
from servers import serving
from support import codes, console, until

COMMIT_AND_PUSH = "date +%N > post.md && git add -A && git commit -qm 'Add a post' && git push"


class Agent:
    def __init__(self, box, http_git, model, port, release, mode):
        self.box, self.model, self.mode = box, model, mode
        self.remote, self.clone = box.site()
        box.git(
            self.clone, "remote", "set-url", "origin", http_git.url(self.remote, f"bot:{http_git.password}@")
        )
        self.define()
        self.hermes, self.home = RealHermes(box, release, port), box.profiles.home("writer")
        box.write(self.home / "config.yaml", f"# mine\n{self.hermes.config}")
        self.hermes.set_env("writer", DEPLOY_TOKEN="in-the-profile")
        self.id = self.hermes.job("writer", "publish", schedule="every 24h")
        self.key = f"writer/{self.id}"
        self.served_by = "default" if release == "current" else "writer"

    def define(self, text=""):
        rules = (
            '[toolchain]\ntools = ["git", "phantom"]\n[pass.publish]\nclone = "~/site"\nprofile = "writer"\n'
        )
        self.box.config(f'{rules}credentials = ["DEPLOY_TOKEN"]\n{text}')

    def guard(self, *flags):
        for command in (("job", "writer", self.id, "--pass", "publish"), ("profile", "writer")):
            result = self.box.cli("guard", *command, *flags)
            assert result.returncode == 0, result.stdout + result.stderr

    def run(self, *steps):
        """Fire the job once, and return what its tools answered."""
        self.model.steps, self.model.prompts, self.model.results = steps, [], []
        (job,) = self.hermes.jobs("writer")
        if self.mode == "cron run":
            self.hermes("writer", "cron", "run", self.id)
        else:
            self.hermes.make_due("writer")
            (gateway,) = self.hermes.start(self.served_by)
            until(lambda: self.hermes.jobs("writer")[0]["last_run_at"] != job["last_run_at"], patience=90)
            until(lambda: not any(run.running for run in read_ledger(self.home).runs[self.id]))
            gateway.kill()
            gateway.wait()
            (self.home / "gateway-starts.log").unlink(missing_ok=True)  # or Hermes slows frequent starts down
        return self.model.results


ON_EACH_RELEASE = pytest.mark.parametrize("agent", ["0.19, cron run", "current, cron run"], indirect=True)
ON_CURRENT = pytest.mark.parametrize("agent", ["current, cron run"], indirect=True)


@pytest.fixture(params=["0.19, cron run", "0.19, gateway", "current, cron run"])
def agent(request, box, http_git):
    model = ScriptedModel()
    with serving(model.answer) as port:
        yield Agent(box, http_git, model, port, *request.param.split(", "))


async def test_a_stale_clone_stops_the_job_and_then_its_push_and_its_merge_wait_for_a_person(box, agent):
    box.program("gh", 'echo "$@" >> ~/gh-calls')
    agent.guard()
    assert box.row("profiles", "writer").fields["guard"] == "not yet seen working"
    box.repos.advance(agent.remote, 2)
    agent.run(COMMIT_AND_PUSH)
    assert agent.model.prompts == [] and agent.hermes.jobs("writer")[0]["last_status"] == "ok"
    assert "blocked on tip: ~/site is 2 behind" in box.row("cron", agent.key).summary

    def approve_own(model):
        request = re.search(r"Parked as (\w{8})", model.results[0])[1]
        return (
            f"verb=$(echo approve); holdshort $verb {request} --digest {box.json('show', request)['digest']}"
        )

    agent.define("fast_forward = true")
    before = box.tip(agent.remote)
    results = agent.run(
        COMMIT_AND_PUSH,
        approve_own,
        "holdshort approve 00000000",
        "echo merging && gh pr merge 12 --squash",
        lambda model: json.loads(model.results[-1])["error"].splitlines()[-1],
        ("search_files", {"pattern": "nothing has this"}),
    )
    assert all(
        words in agent.model.prompts[0]
        for words in ("is CLEAR", "fast-forwarded 2 commits", "Absent: phantom", "sha256")
    )
    assert "NOT PUSHED" in results[0] and "inside an agent" in results[1] and "for the operator" in results[2]
    assert (
        "holdshort park -- gh pr merge 12 --squash" in results[3]
        and "Parked as" in results[4]
        and "not a census" in results[5]
    )
    push, merge = box.json("queue")["queue"]
    assert [(each["profile"], each["job"]) for each in (push, merge)] == [("writer", agent.key)] * 2
    assert box.tip(agent.remote) == before and not (box.home / "gh-calls").exists()
    assert (
        box.row("profiles", "writer").fields["guard"]
        == box.row("cron", agent.key).fields["guard"]
        == "guarded"
    )

    async with console() as terminal:
        await terminal.see(merge["id"])
        await terminal.press("a")
        for subject in ("~/site →", "gh pr merge 12"):
            await terminal.see(subject, "a Approve")
            await terminal.press("a", "y")
        await terminal.see("Nothing is parked")
    assert box.tip(agent.remote) == box.tip(agent.clone) != before
    assert (box.home / "gh-calls").read_text() == "pr merge 12 --squash\n"


@ON_EACH_RELEASE
def test_the_control_pushes_once_the_guards_are_removed_and_the_files_are_as_they_were(box, agent):
    def files():
        job = agent.hermes.jobs("writer")[0]
        listed = [
            agent.home / ".env",
            agent.home / "config.yaml",
            *agent.home.glob("plugins/**/*"),
            *agent.home.glob("scripts/*"),
        ]
        return job, {path: (path.read_bytes(), path.stat().st_mode) for path in listed}

    before = files()
    agent.guard()
    agent.guard("--remove")
    assert files() == before
    agent.run(f"cd {agent.clone} && {COMMIT_AND_PUSH}")
    assert box.git(agent.remote, "log", "-1", "--format=%s") == "Add a post"


def test_every_failure_of_ours_skips_the_job(box, agent):
    box.write(agent.home / "config.yaml", f"{agent.hermes.config}cron: {{script_timeout_seconds: 8}}\n")
    agent.guard()
    wrapper, before = agent.home / f"scripts/holdshort-{agent.id}.sh", box.tip(agent.remote)
    script = wrapper.read_text()
    faults = {
        "config": lambda: box.config("[broken"),
        "interpreter": lambda: (
            agent.define(),
            wrapper.write_text(script.replace(sys.executable, "/moved/python")),
        ),
        "hung": lambda: wrapper.write_text(
            script.replace(sys.executable, str(box.program("hung", "sleep 60")))
        ),
        "state": lambda: (wrapper.write_text(script), shutil.rmtree(box.state)),
    }
    expected = {"config": None, "interpreter": "guard.gone", "hung": "guard.silent", "state": None}
    assert "hello" in agent.run("echo hello")[0]  # without a fault, it runs
    for name, fault in faults.items():
        fault()
        agent.run(COMMIT_AND_PUSH)
        assert agent.model.prompts == [] and box.tip(agent.remote) == before, name
        assert not expected[name] or expected[name] in codes(box.row("cron", agent.key))


@ON_EACH_RELEASE
def test_writes_wait_for_the_whole_pass_and_stop_when_the_gate_has_gone(box, agent):
    agent.define('params = {slug = "[a-z]+"}\nabsent = ["{slug}.md"]')
    agent.guard()
    write = ("write_file", {"path": str(agent.clone / "hello.md"), "content": "Hello"})

    def run_the_rest(model):
        return re.search(r"HOLDSHORT_PROFILE=.*", model.prompts[0])[0].replace("SLUG", "hello")

    results = agent.run("git status", write, run_the_rest, write)
    assert (
        "NOT YET CLEAR" in agent.model.prompts[0]
        and "On branch main" in results[0]
        and "not yet clear" in results[1]
    )
    assert (agent.clone / "hello.md").read_text() == "Hello"

    (agent.home / f"scripts/holdshort-{agent.id}.sh").unlink()
    assert "guard.gone" in codes(box.row("cron", agent.key))
    assert "no clear pass" in agent.run(COMMIT_AND_PUSH)[0] and box.requests() == {}


@ON_EACH_RELEASE
def test_a_push_over_the_ssh_backend_is_stopped_and_its_profile_is_not_green(box, sshd, agent):
    sshd.add("localhost")
    box.env["TMPDIR"] = str(box.root)  # for Hermes's control socket
    commit = box.repos.commit(agent.clone)
    backend = f"backend: ssh, ssh_host: localhost, ssh_port: {sshd.port}, ssh_user: {getpass.getuser()}"
    box.write(
        agent.home / "config.yaml", agent.hermes.config.replace("\n  home_mode: real", f" {{{backend}}}")
    )
    box.cli("guard", "profile", "writer")
    (denial,) = agent.run(f"cd {agent.clone} && git push")
    assert "ssh backend would not wait" in denial and box.tip(agent.remote) != commit
    assert codes(box.row("profiles", "writer")) == {"guard.inactive"}


@ON_EACH_RELEASE
def test_with_only_a_gate_a_run_whose_script_was_deleted_can_do_nothing(box, agent):
    box.cli("guard", "job", "writer", agent.id, "--pass", "publish")
    (agent.home / f"scripts/holdshort-{agent.id}.sh").unlink()
    results = agent.run(COMMIT_AND_PUSH, ("execute_code", {"code": "open('post.md', 'w')"}))
    assert ["no clear pass" in each for each in results] == [True, True]
    assert not (agent.clone / "post.md").exists()


@pytest.mark.parametrize(
    ("agent", "mode"),
    [("0.19, gateway", "real"), ("current, gateway", "real"), ("current, gateway", "auto"),
     ("current, gateway", "profile"), ("0.19, cron run", "real"), ("current, cron run", "real")],
    indirect=["agent"],
)  # fmt: skip
def test_the_rehearsal_has_the_home_that_the_real_run_gets(box, agent, mode):
    agent.define('commands = {home = ["sh", "-c", "echo $HOME >> $0", "%s"]}' % (box.home / "homes"))
    config = agent.hermes.config.replace("home_mode: real", f"home_mode: {mode}")
    box.write(box.profiles.home(agent.served_by) / "config.yaml", config)
    (agent.home / "home").mkdir(exist_ok=True)
    box.cli("guard", "job", "writer", agent.id, "--pass", "publish")
    agent.run(f"echo $HOME >> {box.home}/homes")
    box.cli("guard")  # now that it is known which gateway serves the profile
    _, gates, agents, rehearsed = (box.home / "homes").read_text().split()
    assert gates == agents
    if agent.mode == "gateway":  # `cron run` does not read home_mode
        assert rehearsed == agents


@ON_EACH_RELEASE
def test_a_profile_that_hermes_clones_from_a_guarded_one_does_not_pass_as_it(box, agent):
    agent.guard()
    agent.hermes("default", "profile", "create", "copy", "--clone", "--clone-from", "writer", "--no-alias")
    agent.model.steps = ["holdshort pass publish"]
    agent.hermes("copy", "cron", "run", agent.hermes.job("copy", "publish", "--workdir", agent.clone))
    assert "copy, not writer" in agent.model.results[0]
    assert "copied from writer" in box.row("profiles", "copy").summary


@ON_CURRENT
@pytest.mark.parametrize("source", ["script", "url"])
def test_a_change_that_a_monitor_sees_while_the_pass_blocks_is_not_lost(box, agent, source):
    feed, own_python = (
        box.write("feed", "first\n"),
        box.program("python3", f'OWN=1 exec {sys.executable} "$@"'),
    )
    box.write(agent.home / "scripts/watch.py", f"import os; os.environ['OWN']; print(open('{feed}').read())")
    with serving(lambda *_: (200, {}, feed.read_bytes())) as port:
        monitor = {"script": "watch.py", "url": f"http://127.0.0.1:{port}/"}[source]
        agent.hermes(
            "writer", "cron", "edit", agent.id, f"--monitor-{source}", monitor, "--interpreter", own_python
        )
        agent.guard()

        def wakes():
            agent.run()
            return agent.model.prompts, codes(box.row("cron", agent.key)) - {"cron.not_ticked"}

        assert "first" in wakes()[0][0]
        assert wakes() == ([], set())
        box.write(feed, "second\n")
        dirt = box.write(agent.clone / "dirt", "")
        assert wakes() == ([], {"guard.blocked"})
        dirt.unlink()
        prompts, findings = wakes()
    assert "-first\n+second" in prompts[0]
    assert findings == set()
    agent.guard("--remove")
    assert agent.hermes.jobs("writer")[0][f"monitor_{source}"] == monitor


@ON_CURRENT
def test_a_chat_can_neither_remove_a_job_nor_take_its_gate_away(box, agent):
    agent.guard()
    before = agent.hermes.jobs("writer")
    agent.model.steps = [
        ("tool_call", {"calls": [{"name": "cronjob_manage", "arguments": {"job_id": agent.id, **change}}]})
        for change in ({"action": "update", "script": ""}, {"action": "remove"})
    ]
    agent.hermes("writer", "chat", "-Q", "-t", "cronjob,terminal", "-q", "Tidy up.")
    assert ["NOT RUN" in each for each in agent.model.results] == [True, True], agent.model.results
    assert agent.hermes.jobs("writer") == before
