"""Timing whole processes, interleaved, and a proxy that makes loopback slow."""

import asyncio
import os
import pty
import select
import signal
import statistics
import sys
import termios
import time
from pathlib import Path

import psutil

from servers import accepts
from support import Box, until

ROOT = Path(__file__).parent.parent.parent
PEERS = ROOT / ".venv-bench/bin"
HOLDSHORT = str(Path(sys.executable).with_name("holdshort"))
RUNS = int(os.getenv("RUNS", "5"))


class Bench(Box):
    def __init__(self):
        super().__init__()
        self.env |= {"PATH": f"{self.env['PATH']}:{PEERS}", "LANG": "C.UTF-8", "TERM": "xterm-256color"}

    def __exit__(self, *error):
        self.end_masters()
        super().__exit__(*error)

    def end_masters(self):
        for master in self.root.glob("holdshort-ssh-*/*"):
            self.run("ssh", "-O", "exit", "-S", master, "any")

    def delayed(self, port, round_trip=0.05):
        """A port of ours that leads to `port`, a round trip away."""
        ours = self.port()
        self.spawn(
            [sys.executable, __file__, str(ours), str(port), str(round_trip / 2)],
            env={"PYTHONPATH": str(ROOT / "tests")},
        )
        until(lambda: accepts(ours))
        return ours


def race(box, contenders, reset=lambda: None, runs=RUNS, cwd=None):
    """Each contender is a command and a test of its output. Returns its median seconds and its wrong answers."""
    times, wrong = {name: [] for name in contenders}, dict.fromkeys(contenders, 0)
    for _ in range(runs):
        for name, (argv, is_right) in contenders.items():
            reset()
            started = time.perf_counter()
            result = box.run(*argv, cwd=cwd, timeout=None)  # a timeout would make the wait poll
            times[name].append(time.perf_counter() - started)
            wrong[name] += not is_right(result.stdout)
    return {name: (statistics.median(times[name]), wrong[name]) for name in contenders}


def report(work, results):
    ours, ours_wrong = results.pop("holdshort")
    assert not ours_wrong, f"{work}: Holdshort gave a wrong answer"
    peers = ", ".join(
        f"{name} {took * 1000:.0f} ms" + f" ({wrong} wrong)" * bool(wrong)
        for name, (took, wrong) in results.items()
    )
    # A peer that was wrong in most runs has not done the work.
    best = min(
        (took for took, wrong in results.values() if 2 * wrong < RUNS),
        default=min(took for took, _ in results.values()),
    )
    row(work, f"{ours * 1000:.0f} ms", peers, f"{best / ours:.2f}x")


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


class Screen:
    """A program on a pty, with everything that it writes counted."""

    def __init__(self, box, argv, size=(45, 160)):
        self.terminal, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, size)
        self.started, self.written = time.perf_counter(), 0
        self.process = box.spawn(argv, stdin=theirs, stdout=theirs, stderr=theirs, cwd=box.home)
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGTERM)
        while self.process.poll() is None:
            self.drain(0.05)
        os.close(self.terminal)

    def _read(self, patience):
        try:
            data = (
                os.read(self.terminal, 2**16) if select.select([self.terminal], [], [], patience)[0] else b""
            )
        except OSError:
            data = b""
        self.written += len(data)
        return data

    def wait_for(self, *texts, patience=45):
        """When the last of them had been drawn."""
        seen, give_up = b"", time.monotonic() + patience
        while not all(text.encode() in seen for text in texts):
            assert time.monotonic() < give_up, f"never drew {texts}"
            seen += self._read(0.1)
        return time.perf_counter()

    def drain(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._read(min(0.1, seconds))

    def press(self, key, *texts):
        started = time.perf_counter()
        os.write(self.terminal, key.encode())
        return self.wait_for(*texts) - started

    @property
    def cpu(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:4])

    @property
    def megabytes(self):
        return psutil.Process(self.process.pid).memory_info().rss / 1e6


async def proxy(ours, theirs, delay):
    loop = asyncio.get_running_loop()

    async def pump(reader, writer):
        try:
            while data := await reader.read(2**16):
                loop.call_later(delay, writer.write, data)
        except OSError:
            pass
        await asyncio.sleep(delay * 1.01)
        writer.close()

    async def connected(reader, writer):
        await asyncio.sleep(2 * delay)  # TCP's own handshake
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", theirs)
        await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))

    async with await asyncio.start_server(connected, "127.0.0.1", ours, backlog=256) as server:
        await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(proxy(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
