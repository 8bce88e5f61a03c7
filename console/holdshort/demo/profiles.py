"""Hermes profiles, jobs and gateways in a sandbox."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

from holdshort.demo.sandbox import Sandbox
from holdshort.text import iso
from holdshort.verdicts.schedules import next_run


class Profiles:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self.root = sandbox.home / ".hermes"

    def home(self, name: str) -> Path:
        return self.root if name == "default" else self.root / "profiles" / name

    def create(
        self, name: str, model: str = "nous/hermes-4-70b", *, api: bool = False, **env: object
    ) -> Path:
        if api:
            env = {"API_SERVER_KEY": os.urandom(16).hex(), "API_SERVER_PORT": self._sandbox.port(), **env}
        home = self.home(name)
        self._sandbox.write(home / "config.yaml", f"model:\n  default: {model}\n  provider: openrouter\n")
        self._sandbox.write(home / ".env", "".join(f"{key}={value}\n" for key, value in env.items()), 0o600)
        return home

    def start(self, *names: str) -> list[subprocess.Popen[bytes]]:
        """Run their gateways, and wait until each has bound what it can."""
        started = [
            self._sandbox.spawn(["hermes", "-p", name, "gateway", "run"], stdout=subprocess.PIPE)
            for name in names
        ]
        for name, process in zip(names, started, strict=True):
            if not (process.stdout and process.stdout.readline()):
                raise OSError(f"the stand-in gateway of {name} did not start")
        return started

    def job(self, profile: str, name: str, expr: str = "0 5 * * 1-5", **fields: Any) -> str:
        """Add a job that last ran well; return its key."""
        path, now = self.home(profile) / "cron/jobs.json", time.time()
        job = {
            "id": os.urandom(6).hex(),
            "name": name,
            "prompt": f"Do the {name} task.",
            "schedule": {"kind": "cron", "expr": expr, "display": expr},
            "enabled": True,
            "state": "scheduled",
            "next_run_at": iso(
                next_run(expr, None, now + 7200)
            ),  # a stand-in runs nothing, so none may fall due
            "last_run_at": iso(now - 70000),
            "last_status": "ok",
            "workdir": str(self._sandbox.home),
            **fields,
        }
        jobs = json.loads(path.read_text())["jobs"] if path.exists() else []
        self._sandbox.write(path, json.dumps({"jobs": [*jobs, job]}, default=str), 0o600)
        return f"{profile}/{job['id']}"
