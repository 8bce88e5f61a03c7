"""Every command and screen on a usual host and on one ten times its size, and a soak: `make bench-large`."""

import asyncio
import gc
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import psutil

from holdshort.model.events import Event
from holdshort.model.requests import Asker, Command
from holdshort.store import log, queue
from holdshort.store.database import Store

from harness import HOLDSHORT, Bench, Screen, row
from peers import CONFIG_700_LINES
from servers import Sshd, silent_server
from support import console


def build(box, scale):
    remotes = [
        box.repos.remote(f"r{number}", [("Start", {f"f{n}.md": "x" for n in range(40)})])
        for number in range(10)
    ]
    seeds = [box.repos.clone(remote, f"work/0/seed{number}") for number, remote in enumerate(remotes)]
    for number in range(100 * scale - 10):
        shutil.copytree(seeds[number % 10], box.home / f"work/{number % 37}/clone{number}")
    box.repos.advance(remotes[0], 3)
    names = ["default", *(f"agent{number}" for number in range(1, 15 * scale))]
    for name in names:
        home = box.profiles.create(name, api=True)
        box.write(home / "config.yaml", f"model: {name}\n{CONFIG_700_LINES}")
        box.profiles.job(name, "seed")
        (job,) = json.loads((home / "cron/jobs.json").read_text())["jobs"]
        jobs = [job | {"id": os.urandom(6).hex(), "name": f"{name} job {number}"} for number in range(34)]
        box.write(home / "cron/jobs.json", json.dumps({"jobs": jobs}), 0o600)
    box.profiles.start(*names)
    for _ in range(200 * scale):
        box.spawn(["sleep", "3600"])
    for number in range(10_000 * scale):
        box.write(
            f".blog/{number}.md",
            f"---\ntitle: Post {number}\nseries: s{number % 9}\ntags: [a, b]\n---\nText\n",
        )
    with Store(box.state).writing() as db:
        for number in range(100 * scale):
            action = Command(("deploy", str(number)), str(box.home))
            queue.add(db, queue.unused_id(db), str(number), action, Asker("agent", "here"))
        for number in range(7300 * scale):  # at full size: a year of 200 rows, each changing daily
            log.note(
                db,
                Event(
                    time.time() - number * 4320 / scale,
                    "changed",
                    f"row{number % 200}",
                    "HEAD a → b",
                    {"panel": "clones"},
                ),
            )
    box.guard(seeds[1])
    box.repos.commit(seeds[1], "Large", {"big.txt": "".join(f"line {n}\n" for n in range(5000 * scale))})
    box.config('[toolchain]\ntools = ["git"]\n[pass.p]\nclone = "~/work/0/seed2"\ncensus = "*.md"')
    return box.park(seeds[1])


def measure(box, *args):
    started = time.perf_counter()
    process = subprocess.Popen([HOLDSHORT, *args], env=box.env, cwd=box.home, stdout=subprocess.DEVNULL)
    peak, watched = 0, psutil.Process(process.pid)
    while process.poll() is None:
        peak = max(peak, watched.memory_info().rss)
        time.sleep(0.005)
    return f"{time.perf_counter() - started:.2f} s, {peak / 1e6:.0f} MB"


def sizes():
    table = {}
    for scale in (1, 10):
        with Bench() as box:
            request = build(box, scale)
            box.cli("status", timeout=None)
            commands = [
                "status clones",
                "status profiles",
                "status gateways",
                "status cron",
                "queue",
                "pass p",
                f"show {request}",
            ]
            commands += [
                "census .blog --by series",
                "log --since 7d",
                "compare",
                "resolve job-name x",
                "guard",
            ]
            for command in commands:
                table.setdefault(f"`{command.replace(request, 'ID')}`", []).append(
                    measure(box, *command.split())
                )
            with Screen(box, [HOLDSHORT]) as screen:
                times = {"Console: first rows": screen.wait_for("~/work") - screen.started}
                times["Console: a key during the sweep"] = screen.press("?", "Keys")
                screen.press("q", "Clones")
                times["Console: all clones answered"] = screen.wait_for("fetched") - screen.started
                screen.drain(3)
                keys = {
                    "Cron alone": ("4", "Next run"),
                    "Filter": ("/job 7", "shown"),
                    "End of the filter": ("\r", "/job 7"),
                    "History": ("h", "resolve"),
                    "Compare": ("c", "odd one out"),
                }
                for name, (key, text) in keys.items():
                    times[f"Console: {name.lower()}"] = screen.press(key, text)
                    screen.drain(0.5)
                for name, took in times.items():
                    table.setdefault(name, []).append(f"{took:.2f} s")
                table.setdefault("Console: memory", []).append(f"{screen.megabytes:.0f} MB")
    row("Work", "Usual host", "Ten times that")
    print("|---|---|---|")
    for work, cells in table.items():
        row(work, *cells)


def fleet():
    with Bench() as box, ExitStack() as stack:
        sshd = Sshd(box, "MaxStartups 200")
        for number in range(45):
            host = stack.enter_context(Bench())
            host.profiles.create("default")
            sshd.add(f"live{number}", host)
        for number in range(5):
            sshd.add(f"dead{number}", port=stack.enter_context(silent_server()))
        box.config(f"[hosts]\nssh = {[*(f'dead{n}' for n in range(5)), *(f'live{n}' for n in range(45))]}")
        started = time.perf_counter()
        process = box.spawn([HOLDSHORT, "status", "--all-hosts"], stdout=subprocess.PIPE)
        arrivals = [
            (line[3:7], time.perf_counter() - started) for line in process.stdout if line.startswith(b"== ")
        ]
        live, dead = ([at for kind, at in arrivals if kind == wanted] for wanted in (b"live", b"dead"))
        print(
            f"50 hosts: {len(live)} live ones shown from {live[0]:.1f} s to {live[-1]:.1f} s; {len(dead)} dead ones at {dead[0]:.1f} s"
        )


async def soaked(refreshes):
    def usage():
        gc.collect()
        ourselves = psutil.Process()
        children = len(ourselves.children()) - stand_ins
        return f"{ourselves.memory_info().rss / 1e6:.0f} MB, {sys.getallocatedblocks():,} blocks, {ourselves.num_fds()} descriptors, {threading.active_count()} threads, {children} children"

    stand_ins = len(psutil.Process().children())
    async with console(size=(160, 45)) as terminal:
        await terminal.settled()
        for number in range(refreshes + 1):
            asked = time.time()
            await terminal.app.run_action("refresh_hosts")

            def fresh(asked=asked):
                snapshot = terminal.app.snapshots[terminal.app.current]
                return snapshot.complete and all(panel.measured_at > asked for panel in snapshot.panels)

            await terminal.wait(fresh)
            if number and not number % (refreshes // 5):
                await asyncio.sleep(1)
                print(f"After {number:,} refreshes: {usage()}", flush=True)


def soak():
    with Bench() as box:
        os.environ.clear()
        os.environ.update(box.env)
        for name in ("default", "writer"):
            box.profiles.create(name, api=True)
            box.profiles.job(name, "digest", workdir=box.site(name)[1])
        box.profiles.start("default", "writer")
        asyncio.run(soaked(2000))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("sizes", "fleet", "soak"):
        globals()[part]()
