"""Reading many clones at once. Each fills in by itself, so a remote that hangs holds up only its own."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from holdshort_probes.clones import Clone, NoClone, Upstream, read_clone
from holdshort_probes.remotes import Answer, Reading, compare, fetch, list_tip
from holdshort_probes.runner import pool
from holdshort_probes.ssh import CHANNELS, MASTERS, Connections
from holdshort_probes.urls import server, uses_ssh

LOCAL_THREADS = 4
THREADS_PER_SERVER = 16

Lane = tuple[str | None, int]  # a server, or None for work in the clone; and how many threads it gets


def _lane_for(url: str) -> Lane:
    if uses_ssh(url):
        return server(url), MASTERS * CHANNELS
    return server(url), THREADS_PER_SERVER if server(url) else LOCAL_THREADS


class CloneSweep:
    def __init__(
        self, deadline: float, changed: Callable[[], None] = lambda: None, *, share_ssh: bool = True
    ) -> None:
        self.connections = Connections(share=share_ssh)
        self._listings: dict[object, tuple[float, Future[Answer]]] = {}
        self.readings: dict[str, Reading] = {}
        self.list_only: Collection[str] = ()
        self._deadline = deadline
        self._changed = changed
        self._answers: dict[Upstream, Answer] = {}
        self._failures: dict[Upstream, int] = defaultdict(int)
        self._fetched: dict[str, str | None] = {}
        self._wanted_at: dict[str, float] = {}
        self._asking: set[Upstream] = set()
        self._queued: set[str] = set()
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._pools: dict[Lane, ThreadPoolExecutor] = {}
        self._busy = 0
        self._closed = False
        self._crash: BaseException | None = None
        self._lock = threading.Condition()

    @property
    def idle(self) -> bool:
        return not self._busy

    def watch_only(self, paths: Collection[str]) -> None:
        with self._lock:
            self.readings = {path: reading for path, reading in self.readings.items() if path in paths}

    def read(self, paths: Iterable[str]) -> None:
        """Look at these clones again. A remote is asked only if its clone has no answer that still applies."""
        with self._lock:
            for path in paths:
                self._wanted_at[path] = time.time()
                if path not in self._queued:
                    self._queued.add(path)
                    self._submit((None, LOCAL_THREADS), partial(self._read, path))

    def ask_again(self, every: float | None = None, *, only: Collection[str] | None = None) -> None:
        """With `every`, only where it is due: later after each failure, and never after a refused login."""
        now = time.time()
        self.connections.forget()
        with self._lock:
            self._listings.clear()
            clones = {
                each.clone.upstream: each.clone
                for each in self.readings.values()
                if isinstance(each.clone, Clone)
            }
            self._answers = {key: answer for key, answer in self._answers.items() if key in clones}
            for upstream, answer in list(self._answers.items()):
                if only is not None and (
                    answer.login_refused or set(only).isdisjoint(self._paths_following(upstream))
                ):
                    continue
                age, failures = now - answer.at, min(self._failures.get(upstream, 0), 4)
                if every is not None and (answer.login_refused or age < every * 2 ** max(0, failures - 1)):
                    continue
                if every is None or (
                    age > 2 * every and not answer.error
                ):  # too old to stand in the meantime
                    del self._answers[upstream]
                    for path in self._paths_following(upstream):
                        self.readings[path] = Reading(self.readings[path].clone)
                self._ask(clones[upstream], upstream)

    def wait(self, patience: float | None = None) -> bool:
        with self._lock:
            finished = self._lock.wait_for(lambda: self.idle, patience)
            if self._crash:
                raise self._crash
            return finished

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for threads in self._pools.values():
            threads.shutdown(cancel_futures=True)

    def _read(self, path: str) -> None:
        with self._turns[path]:
            with self._lock:
                self._queued.discard(path)
            self._settle(read_clone(path))

    def _settle(self, clone: Clone | NoClone) -> None:
        while True:
            upstream = clone.upstream if isinstance(clone, Clone) and clone.head else None
            answer = self._answers.get(upstream) if upstream else None
            reading = compare(clone, answer) if answer and isinstance(clone, Clone) else Reading(clone)
            with self._lock:
                if upstream and self._answers.get(upstream) is not answer:
                    continue  # an answer came in meanwhile
                self.readings[clone.path] = reading
                if upstream and answer is None and isinstance(clone, Clone):
                    self._ask(clone, upstream)
                return

    def _ask(self, clone: Clone, upstream: Upstream) -> None:
        if upstream not in self._asking:
            self._asking.add(upstream)
            self._submit(_lane_for(upstream.url), partial(self._answer, clone, upstream))

    def _answer(self, clone: Clone, upstream: Upstream) -> None:
        answer = self._listing(clone, upstream)
        is_news = answer.tip not in (
            None,
            clone.head,
            upstream.tracking_tip,
            self._fetched.get(upstream.common_dir),
        )
        if is_news and not (clone.shallow or clone.path in self.list_only):
            answer = fetch(clone, upstream, self.connections, self._deadline)
            self._fetched[upstream.common_dir] = answer.tip
        with self._lock:
            self._answers[upstream] = answer
            self._failures[upstream] = self._failures[upstream] + 1 if answer.error else 0
            self._asking.discard(upstream)
            paths = self._paths_following(upstream)
        for path in paths:
            with self._turns[path]:
                if reading := self.readings.get(path):
                    self._settle(reading.clone)

    def _listing(self, clone: Clone, upstream: Upstream) -> Answer:
        """Clones of one remote share a listing, unless it began before this one was last seen to change."""
        mine: Future[Answer] = Future()
        with self._lock:
            began, shared = self._listings.get((upstream.access, upstream.ref), (0, mine))
            if began < self._wanted_at.get(clone.path, 0):
                shared = mine
            if shared is mine:
                self._listings[upstream.access, upstream.ref] = (time.time(), mine)
        if shared is mine:
            mine.set_result(list_tip(clone, upstream, self.connections, self._deadline))
        return shared.result()

    def _paths_following(self, upstream: Upstream) -> list[str]:
        return [
            path for path, each in self.readings.items() if getattr(each.clone, "upstream", None) == upstream
        ]

    def _submit(self, lane: Lane, task: Callable[[], None]) -> None:
        if self._closed:
            return
        if lane not in self._pools:
            self._pools[lane] = pool(lane[1])
        self._busy += 1
        self._pools[lane].submit(task).add_done_callback(self._finished)

    def _finished(self, task: Future[None]) -> None:
        with self._lock:
            self._busy -= 1
            self._crash = self._crash or (None if task.cancelled() else task.exception())
            self._lock.notify_all()
        self._changed()
