"""What the tests share: a sandboxed host, the command line as a user runs it, and ways to wait."""

import asyncio
import json
import re
import shutil
import time
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from holdshort.config.places import Places, find_places
from holdshort.demo.profiles import Profiles
from holdshort.demo.repositories import Repositories
from holdshort.demo.sandbox import Sandbox
from holdshort.guards.clone import plan_install
from holdshort.host.local import LocalHost
from holdshort.model.panels import PANELS
from holdshort.store.database import Store
from holdshort.store.guards import record_guard


class Box(Sandbox):
    def __init__(self):
        super().__init__()
        self.repos, self.profiles = Repositories(self), Profiles(self)
        self.git = self.repos.git
        self.state = self.home / ".local/state/holdshort"
        self._cleanup.callback(self._outwait_consoles)

    def _outwait_consoles(self):
        """One in a terminal ends on the hang-up, and until then would make its state folder again."""
        if any(self.root.glob("tmux-*")):
            until(lambda: not processes_of(self.home, "holdshort"))

    def cli(self, *args, **options):
        result = self.run("holdshort", *map(str, args), **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def json(self, *args, **options):
        result = self.cli("--json", *args, **options)
        return json.loads(result.stdout) | {"exit": result.returncode}

    def config(self, text):
        return self.write(".config/holdshort/config.toml", text)

    def host(self, **options):
        return LocalHost(find_places(), **options)

    def panel(self, name):
        return self.host().snapshot((name,), lambda _: None).panels[0]

    def snapshot(self):
        return self.host().snapshot(PANELS, lambda _: None)

    def row(self, panel, row_id):
        measured = self.panel(panel)
        return measured.row(str(row_id)) or fail(f"no row {row_id} among {measured.rows}")

    def site(self, name="site"):
        """A remote and a clone of it."""
        remote = self.repos.remote(name)
        return remote, self.repos.clone(remote, name)

    def guarded(self, name="site"):
        remote, clone = self.site(name)
        self.guard(clone)
        return remote, clone

    def guard(self, clone):
        """What `guard clone` installs, without its start-up and its canary: most tests begin with it."""
        places = Places(self.home / ".config/holdshort/config.toml", self.state, self.home)
        for step in plan_install(str(clone), places):
            step.apply()
        with Store(self.state).writing() as db:
            record_guard(db, "clone", str(clone), "operator", removed=False)

    def push(self, clone, *args, **options):
        return self.run("git", "push", *args, cwd=clone, **options)

    def park(self, clone, *args, **options):
        """Push, expect it to be parked, and return the request's id."""
        result = self.push(clone, *args, **options)
        found = re.search(r"NOT PUSHED\. Parked as ([0-9a-f]{8})", result.stderr)
        assert result.returncode == 1 and found, result.stderr
        return found[1]

    def approve(self, request_id, *flags, **options):
        if options or Path.home() != self.home:
            digest = self.json("show", request_id, **options)["digest"]
        else:  # the same review, without a start-up
            digest = self.host().review(request_id).request.digest
        return self.json("approve", request_id, "--digest", digest, *flags, **options)

    def requests(self):
        return {row["id"]: row["state"] for row in self.json("queue", "--all")["queue"]}

    def refs(self, repository):
        return dict(
            line.split()
            for line in self.git(repository, "for-each-ref", "--format=%(refname) %(objectname)").splitlines()
        )

    def tip(self, repository, ref="main"):
        return self.git(repository, "rev-parse", ref)


def fail(message):
    raise AssertionError(message)


def codes(row):
    return {finding.code for finding in row.findings}


def fact(report, name):
    return next(each for each in report["facts"] if each["name"] == name)


def gate(box, **fields):
    job = box.profiles.job("writer", "publish", **{"workdir": None, **fields}).split("/")[1]
    return job, box.cli("guard", "job", "writer", job, "--pass", "p")


def until(condition, patience=20):
    give_up = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.02)
    return value


class Terminal:
    """The console under Pilot, read as a person reads it: by what is on the screen."""

    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press

    @property
    def text(self):
        with self.app._context():
            layers = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text for strip in layers)

    @property
    def toasts(self):
        return "\n".join(each.message for each in self.app._notifications)

    async def wait(self, condition, patience=30):
        give_up = time.monotonic() + patience
        while not condition():
            assert time.monotonic() < give_up, f"never held; the screen was:\n{self.text}\n{self.toasts}"
            await asyncio.sleep(0.03)

    async def see(self, *texts):
        await self.wait(lambda: all(text in self.text + self.toasts for text in texts))

    async def gone(self, text):
        await self.wait(lambda: text not in self.text)

    async def settled(self):
        await self.wait(
            lambda: all(
                name in self.app.snapshots and self.app.snapshots[name].complete for name in self.app.hosts
            )
        )
        await self.gone("measuring")

    async def type(self, text):
        await self.press(*text, "enter")


@asynccontextmanager
async def console(*hosts, size=(80, 24), **options):
    from holdshort.tui.app import Console

    app = Console(hosts or [LocalHost(find_places(), **options)], find_places())
    async with app.run_test(size=size, notifications=True) as pilot:
        yield Terminal(pilot)


class Tmux:
    """A real terminal, on a server of its own."""

    def __init__(self, box, command, size=(80, 24), env=None):
        if not shutil.which("tmux"):
            pytest.skip("needs tmux")
        self._box, self._socket = box, box.root / f"tmux-{time.time_ns()}"
        self.server = box.spawn(
            ["tmux", "-D", "-u", "-f", "/dev/null", "-S", str(self._socket)], env=box.env | (env or {})
        )
        until(self._socket.exists)
        self("set", "-g", "status", "off", ";", "set", "-g", "default-shell", "/bin/sh")
        with_our_path = f"PATH={box.env['PATH']}; {command}"
        self("new-session", "-d", "-c", box.home, "-x", size[0], "-y", size[1], with_our_path)

    def __call__(self, *args):
        return self._box.run("tmux", "-u", "-S", self._socket, *map(str, args)).stdout

    @property
    def text(self):
        return self("capture-pane", "-p")

    def wait(self, condition):
        try:
            until(condition, patience=30)
        except AssertionError:
            fail(f"never held; the screen was:\n{self.text}")

    def see(self, *texts):
        self.wait(lambda: all(text in self.text for text in texts))

    def press(self, *keys):
        self("send-keys", *keys)


def processes_with(variable, value, *words):
    """Live processes that were started with this variable and, if given, one of these arguments."""
    # One that exits between the two reads has an environment and no command line.
    listed = psutil.process_iter(["environ", "cmdline"], ad_value=())
    return [
        each
        for each in listed
        if dict(each.info["environ"]).get(variable) == str(value)
        and (not words or set(words) & set(each.info["cmdline"]))
    ]


processes_of = partial(processes_with, "HOME")


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
