"""Real Hermes, from the rig or from HERMES_BIN, kept off the network."""

import json
import os
import shlex
import socket
import time
from pathlib import Path

import pytest

from holdshort.text import iso

from support import until

RIG = Path(__file__).parent.parent / ".rig"
OLD = RIG / "hermes-0.19/bin/hermes"
CURRENT = Path(os.getenv("HERMES_BIN") or RIG / "hermes-0.22/bin/hermes")
RELEASES = {"0.19": OLD, "current": CURRENT}

OFFLINE = """\
model: {{provider: custom, default: scripted, base_url: "http://127.0.0.1:{port}/v1", api_key: dummy,
  context_length: 128000}}
security: {{tirith_enabled: false, allow_lazy_installs: false}}
model_catalog: {{enabled: false}}
models_dev: {{url: "http://127.0.0.1:{port}/none"}}
updates: {{check: false}}
lsp: {{enabled: false}}
curator: {{enabled: false}}
approvals: {{mode: "off", cron_mode: approve}}
platform_toolsets: {{cron: [terminal, file, code_execution]}}
terminal:
  home_mode: real
"""


class RealHermes:
    def __init__(self, box, release, model_port=None):
        self.program = RELEASES[release]
        if not self.program.exists():
            pytest.skip(f"needs {self.program}, which make test-all installs")
        if release != "0.19" and [name for _, name in socket.if_nameindex()] != ["lo"]:
            pytest.skip("this Hermes is run only where loopback is the whole network: make test-all")
        if release != "0.19":  # under pytest it takes ~/.hermes for production, and asks for a home elsewhere
            box.profiles.root = box.home / "agents"
            box.env["HERMES_HOME"] = os.environ["HERMES_HOME"] = str(box.profiles.root)
        self.box, self.home, self.release = box, box.profiles.home, release
        closed = box.port()
        self.config = OFFLINE.format(port=model_port or closed)
        self.offline = {
            "HTTPS_PROXY": f"http://127.0.0.1:{closed}",  # whatever else it tries to download meets this
            "NO_PROXY": "127.0.0.1",
            "TIRITH_ENABLED": "false",
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        settings = " ".join(f"{name}={value}" for name, value in self.offline.items())
        box.program("hermes", f'{settings} exec {shlex.quote(str(self.program))} "$@"')
        box.write(self.home("default") / "config.yaml", self.config)
        # Its commands run from a login shell, which resets PATH.
        box.write(".profile", f"PATH={shlex.quote(box.env['PATH'])}\n")

    def __call__(self, profile, *args):
        result = self.box.run("hermes", "-p", profile, *map(str, args), timeout=100)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def create(self, name, **env):
        self("default", "profile", "create", name, "--no-alias", "--no-skills")
        self.box.write(self.home(name) / "config.yaml", self.config)
        self.set_env(name, **env)

    def set_env(self, name, **env):
        self.box.write(
            self.home(name) / ".env", "".join(f"{key}={value}\n" for key, value in env.items()), 0o600
        )

    def api(self):
        return {"API_SERVER_KEY": os.urandom(16).hex(), "API_SERVER_PORT": self.box.port()}

    def job(self, profile, name, *flags, schedule="0 5 1 1 *", prompt="Do it."):
        self(profile, "cron", "create", schedule, prompt, "--name", name, *flags)
        return next(job["id"] for job in self.jobs(profile) if job["name"] == name)

    def jobs(self, profile):
        return json.loads((self.home(profile) / "cron/jobs.json").read_text())["jobs"]

    def make_due(self, profile):
        """Every job of it fires at the next tick, the first of which comes as a gateway starts."""
        jobs = [job | {"next_run_at": iso(time.time())} for job in self.jobs(profile)]
        self.box.write(self.home(profile) / "cron/jobs.json", json.dumps({"jobs": jobs}), 0o600)

    def await_runs(self, *profiles):
        try:
            until(
                lambda: all(job["last_run_at"] for name in profiles for job in self.jobs(name)), patience=180
            )
        except AssertionError:
            logs = self.home("default").glob("**/logs/agent.log")
            pytest.fail("\n".join(f"{log}\n{log.read_text()[-4000:]}" for log in logs))

    def write_unit(self):
        """The one of `hermes gateway install`, which refuses wherever it suspects a container."""
        code = "from hermes_cli.gateway import generate_systemd_unit as unit; print(unit())"
        unit = self.box.run(self.program.with_name("python"), "-c", code, env=self.offline, check=True).stdout
        self.box.write(".config/systemd/user/hermes-gateway.service", unit)
        variables = self.offline | {"PATH": self.box.env["PATH"]}  # so that it has the rig's git
        lines = "".join(f'Environment="{name}={value}"\n' for name, value in variables.items())
        self.box.write(".config/systemd/user/hermes-gateway.service.d/rig.conf", f"[Service]\n{lines}")

    def state(self, name):
        path = self.home(name) / "gateway_state.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def start(self, *names):
        started = [
            self.box.spawn(["hermes", "-p", name, "gateway", "run"], cwd=self.box.home) for name in names
        ]
        for name, process in zip(names, started, strict=True):
            self.await_start(name, process)
        return started

    def await_start(self, name, process):
        def running():
            state, ticked = self.state(name), (self.home(name) / "cron/ticker_heartbeat").exists()
            return (state.get("pid"), state.get("gateway_state")) == (process.pid, "running") and ticked

        until(lambda: process.poll() is not None or running(), patience=90)


class ScriptedModel:
    """An OpenAI-style endpoint. Each step is a shell command, a tool with its arguments, or a function that
    makes one from the conversation so far."""

    def __init__(self):
        self.steps, self.prompts, self.results = [], [], []
        self.others = {}  # models for conversations that run at once, by words of their first prompt

    def answer(self, request, body):
        if request.path == "/v1/models":
            return 200, {"Content-Type": "application/json"}, b'{"data": [{"id": "scripted"}]}'
        if request.path != "/v1/chat/completions":
            return 404, {}, b""
        asked = json.loads(body)
        prompt = str(next(each["content"] for each in asked["messages"] if each["role"] == "user"))
        model = next((model for words, model in self.others.items() if words in prompt), self)
        message = model._next(prompt, asked["messages"]) if asked.get("tools") else {"content": "A title"}
        choice = {"index": 0, "finish_reason": "stop" if message["content"] else "tool_calls"}
        choice["delta" if asked.get("stream") else "message"] = {"role": "assistant", **message}
        reply = json.dumps({"id": "1", "object": "chat.completion", "model": "scripted", "choices": [choice]})
        if asked.get("stream"):
            return 200, {"Content-Type": "text/event-stream"}, f"data: {reply}\n\ndata: [DONE]\n\n".encode()
        return 200, {"Content-Type": "application/json"}, reply.encode()

    def _next(self, prompt, messages):
        self.prompts.append(prompt)
        self.results = [each["content"] for each in messages if each["role"] == "tool"]
        if len(self.results) >= len(self.steps):
            return {"content": "Finished."}
        step = self.steps[len(self.results)]
        step = step(self) if callable(step) else step
        name, arguments = ("terminal", {"command": step}) if isinstance(step, str) else step
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": f"call{len(self.results)}", "type": "function", "function": function}
        return {"content": None, "tool_calls": [call]}
