"""Holdshort beside its peers: `make bench`. Name parts to run only those: sweeps hermes passes hook console."""

import json
import re
import shlex
import shutil
import statistics
import sys
import time
from pathlib import Path

from harness import HOLDSHORT, RUNS, Bench, Screen, race, report, row
from servers import Sshd, accepts
from support import until

CLONES, BEHIND = 100, 10
CONFIG_700_LINES = "".join(
    f"section{s}:\n" + "".join(f"  key{k}: value {k}  # note\n" for k in range(19)) for s in range(35)
)


def transport(box, name, *, stock=False):
    """A function from a remote's path to its address."""
    if name == "file":
        return str
    if name == "git://":
        port = box.port()
        box.spawn(
            [
                f"{box.git(box.home, '--exec-path')}/git-daemon",
                "--export-all",
                "--reuseaddr",
                "--listen=127.0.0.1",
                f"--port={port}",
                "--max-connections=0",
            ]
        )
        until(lambda: accepts(port))
        slow = box.delayed(port)
        return lambda remote: f"git://127.0.0.1:{slow}{remote}"
    sshd = Sshd(box, "" if stock else "MaxStartups 200")  # raised, so that the peers lose no fetch
    sshd.add("slow", port=box.delayed(sshd.port))
    return lambda remote: f"slow:{remote}"


def sweep(kind, remotes, *, stock=False):
    with Bench() as box:
        address = transport(box, kind, stock=stock)
        seed = box.repos.remote("seed", [("Start", {f"src/{n}.txt": f"{n}\n" for n in range(300)})])
        origins = [shutil.copytree(seed, seed.with_name(f"{number}.git")) for number in range(remotes)]
        clones = [box.repos.clone(origins[number % remotes], f"c{number:03}") for number in range(CLONES)]
        lagging = clones[:BEHIND]
        for origin in origins[:BEHIND]:
            box.repos.advance(origin, 2)
        for number, clone in enumerate(clones):
            if number >= BEHIND:
                box.git(clone, "pull", "-q")
            box.git(clone, "remote", "set-url", "origin", address(origins[number % remotes]))
        time.sleep(1.1)  # or git finds every index too young to trust, and rereads the files
        for clone in clones:
            box.git(clone, "status")
        for clone in lagging:
            shutil.copytree(clone / ".git", box.root / "before" / clone.name)
        box.run("gita", "add", *clones, check=True)
        box.write(
            ".mrconfig",
            "".join(f"[{clone.name}]\nfetch = git fetch -q\nstatus = git status -sb\n" for clone in clones),
        )

        def reset():
            box.end_masters()
            for clone in lagging:
                shutil.rmtree(clone / ".git")
                shutil.copytree(box.root / "before" / clone.name, clone / ".git")

        def finds_all(pattern):
            return lambda output: (
                len(re.findall(pattern, output)) == BEHIND and not re.search("fatal|unknown", output)
            )

        each = "git -C {} fetch -q && git -C {} status -sb"
        contenders = {
            "holdshort": ([HOLDSHORT, "status", "clones"], finds_all("2 behind")),
            "gita": (["sh", "-c", "gita fetch 2>&1; gita ll"], finds_all("↓")),
            "mr": (["sh", "-c", "mr -j16 fetch 2>&1; mr -j16 status"], finds_all("behind 2")),
            "xargs": (
                ["sh", "-c", f"ls -d c* | xargs -P16 -I{{}} sh -c '{each}' 2>&1"],
                finds_all("behind 2"),
            ),
        }
        if not shutil.which("mr"):
            del contenders["mr"]
        where = {"file": "file", "git://": "git:// at 50 ms"}.get(
            kind, "SSH at 50 ms" + ", stock sshd limits" * stock
        )
        report(
            f"`status clones`, {CLONES} clones of {remotes} remotes, {where}", race(box, contenders, reset)
        )


def sweeps():
    for kind in ("ssh", "git://", "file"):
        for remotes in (25, 100):
            sweep(kind, remotes)
    sweep("ssh", 100, stock=True)


def hermes_host(box, profiles=15, jobs=60):
    names = ["default", *(f"agent{number}" for number in range(1, profiles))]
    for name in names:
        home = box.profiles.create(name, api=True)
        box.write(
            home / "config.yaml",
            f"model:\n  default: nous/hermes-4-70b\n  provider: {name}\n{CONFIG_700_LINES}",
        )
        for number in range(jobs // profiles):
            box.profiles.job(name, f"{name}-job{number}", f"{number % 60} 5 * * *")
    box.profiles.start(*names)


def hermes():
    with Bench() as box:
        hermes_host(box)
        ours = [HOLDSHORT, "status", "profiles", "gateways", "cron"]
        contenders = {
            "holdshort": (ours, lambda output: "15 listening" in output and "60 jobs" in output),
            "hermesd": (["hermesd", "--snapshot"], lambda output: "hermes-4-70b" in output),
        }
        report("`status profiles gateways cron`, 15 profiles, 60 jobs", race(box, contenders, runs=2 * RUNS))


def passes():
    for kind, where in (("ssh", "SSH at 50 ms, connection warm"), ("file", "local remote")):
        with Bench() as box:
            remote = box.repos.remote("site", [("Posts", {f"blog/{n}.md": f"{n}\n" for n in range(616)})])
            clone = box.repos.clone(remote, "site")
            box.git(clone, "remote", "set-url", "origin", transport(box, kind)(remote))
            rules = 'branch = "main"\nauthor = "Site Bot <bot@example.com>"\nabsent = ["blog/new.md"]\npresent = ["blog"]'
            box.config(f'[pass.p]\nclone = "~/site"\n{rules}\ncensus = "blog/*.md"\ncensus_total = 616')
            time.sleep(1.1)
            box.git(clone, "status")
            box.cli("pass", "p")
            commands = {
                "holdshort": [HOLDSHORT, "pass", "p", "--json"],
                "in sequence": [sys.executable, Path(__file__).with_name("sequential_pass.py")],
            }
            contenders = {
                name: (argv, lambda output: json.loads(output)["ok"]) for name, argv in commands.items()
            }
            report(f"`pass`, {where}", race(box, contenders, runs=3 * RUNS, cwd=clone))


def hook():
    with Bench() as box:
        _, clone = box.site()
        box.config('[clones]\ncanonical = ["~/site"]')
        home = box.profiles.create("writer")
        box.cli("guard", "profile", "writer")
        command = json.loads((home / "plugins/holdshort/guard.json").read_text())["command"]
        box.write(
            "call.json",
            json.dumps(
                {"tool": "terminal", "args": {"command": "git add -A && npm test | tail"}, "cwd": str(clone)}
            ),
        )
        contenders = {
            "holdshort": (
                ["sh", "-c", f"exec {shlex.join(command)} < call.json"],
                lambda output: json.loads(output) == {"message": None},
            ),
            "python -c pass": (["sh", "-c", f"exec {sys.executable} -c pass"], lambda _: True),
        }
        results = race(box, contenders, runs=10 * RUNS)
        ours, bare = (took for took, _ in results.values())
        row(
            "Tool hook, an allowed call",
            f"{ours * 1000:.0f} ms",
            f"`python -c pass` {bare * 1000:.0f} ms",
            f"{ours / bare:.1f} times as long",
        )


def console():
    with Bench() as box:
        hermes_host(box)
        _, clone = box.guarded()
        programs = {"holdshort": ([HOLDSHORT], "15 registered"), "hermesd": (["hermesd"], "hermes-4-70b")}
        first = {name: [] for name in programs}
        for _ in range(2 * RUNS):
            for name, (argv, data) in programs.items():
                with Screen(box, argv) as screen:
                    first[name].append(screen.wait_for(data) - screen.started)
        report(
            "Console: first frame with local data",
            {name: (statistics.median(times), 0) for name, times in first.items()},
        )

        idle = {}
        for name, (argv, data) in programs.items():
            with Screen(box, argv) as screen:
                screen.wait_for(data)
                screen.drain(8)
                cpu, written = screen.cpu, screen.written
                screen.drain(60)
                idle[name] = (screen.cpu - cpu, screen.written - written, screen.megabytes)
        for what, unit, ours, theirs in zip(
            ("CPU", "terminal output", "memory"), ("s", "bytes", "MB"), *idle.values(), strict=True
        ):
            digits = 2 if unit == "s" else 0
            row(
                f"Console: idle 60 s, {what}",
                f"{ours:,.{digits}f} {unit}",
                f"hermesd {theirs:,.{digits}f} {unit}",
                f"{theirs / ours:.1f}x",
            )

        with Screen(box, [HOLDSHORT]) as screen:
            screen.wait_for("all ok")
            screen.press("2", "Registered")
            latencies = {"Key to paint": [], "File change to screen": [], "Parked push to screen": []}
            for number in range(1, 2 * RUNS):
                screen.drain(0.5)
                latencies["Key to paint"].append(screen.press("j" if number % 2 else "k", "agent1"))
            screen.press("2", "Cron")
            for number in range(2 * RUNS):
                screen.drain(0.7)
                box.profiles.job("default", f"new{number}", workdir=None)
                started = time.perf_counter()
                latencies["File change to screen"].append(screen.wait_for(f"{61 + number} jobs") - started)
                screen.drain(0.7)
                box.repos.commit(clone)
                screen.drain(0.7)
                request = box.park(clone)
                started = time.perf_counter()
                latencies["Parked push to screen"].append(screen.wait_for(request) - started)
        for work, times in latencies.items():
            row(work, f"{statistics.median(times) * 1000:.0f} ms", "", "")


if __name__ == "__main__":
    row("Work", "Holdshort", "Beside", "Ratio")
    print("|---|---|---|---|")
    for part in sys.argv[1:] or ("sweeps", "hermes", "passes", "hook", "console"):
        globals()[part]()
