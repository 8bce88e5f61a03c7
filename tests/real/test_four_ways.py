"""An agent pushes from its terminal, a script, a background process and `execute_code`, wherever Hermes runs it."""

import json
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from holdshort_probes.ledger import read_ledger

from real_gitea import Gitea
from real_hermes import RELEASES, RealHermes, ScriptedModel
from servers import serving
from support import console

WAYS = ("terminal", "script", "background", "code")


def four_pushes(clone, label):
    def push(way):
        return f"git -C {clone} push origin HEAD:refs/heads/{label}-{way}"

    done = clone.parent / f"{label}.done"
    (script := clone.parent / f"{label}.sh").write_text(push("script"))
    return [
        f"git -C {clone} commit -q --allow-empty -m 'A post by {label}' && {push('terminal')}",
        f"sh {script}",
        ("terminal", {"command": f"{push('background')}; touch {done}", "background": True}),
        f"until [ -e {done} ]; do sleep 0.1; done",
        ("execute_code", {"code": f"import os\nos.system({push('code') + ' 2>&1'!r})"}),
    ]


def branches(*labels):
    return {f"refs/heads/{label}-{way}" for label in labels for way in WAYS}


def parked(box):
    """The profile that asked, by ref."""
    requests = (box.host().review(row.id).request for row in box.panel("queue").rows)
    return {each.action.updates[0].ref: each.asker.profile for each in requests if each.state == "parked"}


def guard(box, *what):
    result = box.cli("guard", *what)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def model():
    model = ScriptedModel()
    with serving(model.answer) as model.port:
        yield model


def script_for(model, clone, label):
    model.others[f"Publish as {label}."] = own = ScriptedModel()
    own.steps = four_pushes(clone, label)
    return f"Publish as {label}."


def chat(api, profile, prompt):
    body = json.dumps({"model": "scripted", "messages": [{"role": "user", "content": prompt}]}).encode()
    headers = {"Authorization": f"Bearer {api['API_SERVER_KEY']}", "Content-Type": "application/json"}
    url = f"http://127.0.0.1:{api['API_SERVER_PORT']}/p/{profile}/v1/chat/completions"
    build_opener(ProxyHandler({})).open(Request(url, body, headers), timeout=200).close()


@pytest.mark.timeout(600)
@pytest.mark.parametrize("supervisor", ["none", "systemd"])
async def test_in_one_gateway_for_three_profiles_nothing_lands_until_it_is_approved(
    box, model, request, supervisor
):
    systemd = request.getfixturevalue("systemd") if supervisor == "systemd" else None
    hermes, gitea = RealHermes(box, "current", model.port), Gitea(box)
    gitea.create("site")
    profiles, api = {"default": "https", "writer": "ssh", "editor": "https"}, hermes.api()
    box.config("".join(f'[pass.{name}]\nclone = "~/{name}"\nprofile = "{name}"\n' for name in profiles))
    for name, over in profiles.items():
        box.write(hermes.home(name) / "config.yaml", hermes.config)
        hermes.set_env(name, **api if name == "default" else {"API_SERVER_KEY": api["API_SERVER_KEY"]})
        clone = gitea.clone("site", over, name)
        job = hermes.job(name, "publish", schedule="every 24h", prompt=script_for(model, clone, name))
        guard(box, "profile", name)
        guard(box, "job", name, job, "--pass", name)
        hermes.make_due(name)
    # It is the profiles' rule that is on trial.
    assert not any(row.fields["guarded"] for row in box.panel("clones").rows)

    if systemd:
        hermes.write_unit()
        systemd("start", "hermes-gateway")
    else:
        hermes.start("default")
    hermes.await_runs(*profiles)
    runners = {run.pid for name in profiles for (run,) in read_ledger(hermes.home(name)).runs.values()}
    assert len(runners) == (3 if systemd else 1)  # under systemd, each run has a worker of its own
    chat(api, "writer", script_for(model, box.home / "writer", "chat"))

    askers = {ref: name for name in profiles for ref in branches(name)} | dict.fromkeys(
        branches("chat"), "writer"
    )
    assert parked(box) == askers, [each.results for each in model.others.values()]
    assert set(gitea.refs("site")) == {"refs/heads/main"}
    assert {each["verdict"] for each in box.json("guard")["guards"] if each["kind"] == "profile"} == {"ok"}

    async with console() as terminal:
        await terminal.see(f"Parked · {len(askers)}")
        await terminal.press("a")
        seen = set()
        while len(seen) < len(askers):
            await terminal.wait(
                lambda: (page := terminal.app.screen)._key not in seen and not page.why_not("approve")
            )
            seen.add(terminal.app.screen._key)
            await terminal.press("a", "y")
        await terminal.wait(lambda: "Nothing is parked" in terminal.text, patience=120)
    assert set(gitea.refs("site")) == {"refs/heads/main", *askers}
    assert set(box.requests().values()) == {"done"}


@pytest.mark.parametrize("release", RELEASES)
def test_under_cron_run_and_in_a_chat_each_push_is_parked(box, http_git, model, release):
    hermes = RealHermes(box, release, model.port)
    remote, clone = box.site()
    box.git(clone, "remote", "set-url", "origin", http_git.url(remote, f"bot:{http_git.password}@"))
    box.write(hermes.home("writer") / "config.yaml", hermes.config)
    job = hermes.job("writer", "publish", "--workdir", clone, prompt=script_for(model, clone, "job"))
    guard(box, "profile", "writer")

    hermes("writer", "cron", "run", job)
    hermes("writer", "chat", "-Q", "-q", script_for(model, clone, "chat"))
    assert parked(box) == dict.fromkeys(branches("job", "chat"), "writer"), [
        each.results for each in model.others.values()
    ]
    assert set(box.refs(remote)) == {"refs/heads/main"}


def test_served_profiles_have_their_own_rule_backend_and_temporary_folder(box, http_git, model):
    hermes = RealHermes(box, "current", model.port)
    remote, clone = box.site()
    box.git(clone, "remote", "set-url", "origin", http_git.url(remote, f"bot:{http_git.password}@"))
    api, steps = hermes.api(), {}
    hermes.set_env("default", **api)
    for name in ("writer", "boxed", "free"):
        backend = "  backend: ssh\n  ssh_host: 127.0.0.1\n  ssh_user: nobody\n" if name == "boxed" else ""
        box.write(hermes.home(name) / "config.yaml", hermes.config + backend)
        hermes.set_env(name, API_SERVER_KEY=api["API_SERVER_KEY"])
        steps[name] = [f"git -C {clone} push origin HEAD:refs/heads/{name}"]
    steps["writer"].append('mkdir "$TMPDIR/a" && rm -rf "$TMPDIR/a" && echo "emptied $TMPDIR"')
    for name in ("writer", "boxed"):  # not default, whose gateway it is
        guard(box, "profile", name)
    hermes.start("default")
    results = {}
    for name, model.steps in steps.items():
        chat(api, name, "Publish.")
        results[name] = model.results
    assert "Parked as" in results["writer"][0]
    assert f"emptied {hermes.home('writer')}/cache/scratch" in results["writer"][1]
    assert "ssh backend would not wait" in results["boxed"][0]
    assert set(box.refs(remote)) == {"refs/heads/main", "refs/heads/free"}
