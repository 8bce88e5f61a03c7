"""Reading many clones at once. Each fills in by itself, so a remote that hangs holds up only its own."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from holdshort_probes.clones import Clone, NoClone, Upstream, read_clone
from holdshort_probes.hermes import Checkout
from holdshort_probes.releases import RELEASES, newest_release, releases_of
from holdshort_probes.remotes import AFTER_REFUSAL, Answer, Reading, Remotes, compare
from holdshort_probes.runner import pool
from holdshort_probes.ssh import CHANNELS, MASTERS
from holdshort_probes.urls import server, uses_ssh

LOCAL_THREADS = 4
THREADS_PER_SERVER = 16
MOST_DOUBLINGS = 3  # of the wait before a remote that failed is asked again


class _Followed(Struct):
    """One upstream, and where we stand with it."""

    clones: dict[str, Clone] = {}  # by path: its worktrees that follow it
    answer: Answer | None = None
    failures: int = 0
    asking: bool = False


class CloneSweep:
    def __init__(self, remotes: Remotes, changed: Callable[[], None] = lambda: None) -> None:
        self.remotes = remotes
        self.readings: dict[str, Reading] = {}
        self.checkout: Checkout | None = None  # Hermes's own, which is never fetched
        self._changed = changed
        self._followed: dict[Upstream, _Followed] = defaultdict(_Followed)
        self._listings: dict[object, tuple[float, Future[Answer]]] = {}
        self._wanted_at: dict[str, float] = {}
        self._queued: set[str] = set()
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._pools: dict[str | None, ThreadPoolExecutor] = {}  # by server; None for work in the clone
        self._busy = 0
        self._closed = False
        self._lock = threading.Condition()

    @property
    def idle(self) -> bool:
        return not self._busy

    def watch_only(self, paths: Collection[str]) -> None:
        with self._lock:
            for path in self.readings.keys() - paths:
                self._unfollow(path)
                del self.readings[path]

    def read(self, paths: Iterable[str]) -> None:
        """Look at these clones again. A remote is asked only if its clone has no answer that still applies."""
        with self._lock:
            for path in paths:
                self._wanted_at[path] = time.time()
                if path not in self._queued:
                    self._queued.add(path)
                    self._submit(None, partial(self._read, path))

    def ask_again(self) -> None:
        """Every remote, refused logins included."""
        with self._lock:
            for upstream, _, _ in self._start_round():
                self._ask(upstream, void_answer=True)

    def ask_about(self, paths: Collection[str]) -> None:
        with self._lock:
            for upstream, followed, answer in self._start_round():
                if not (answer.login_refused or followed.clones.keys().isdisjoint(paths)):
                    self._ask(upstream, void_answer=True)

    def ask_where_others_heard_otherwise(self, note: str) -> None:
        """`note` names the one that has changed; any, if it is empty."""
        heard = self.remotes.heard
        with self._lock:
            answered = (
                (key, each.clones, each.answer) for key, each in self._followed.items() if each.answer
            )
            paths = [
                path
                for upstream, clones, answer in answered
                if note in ("", heard.name_of(upstream))
                and heard.last(upstream) not in (None, answer.outcome)
                for path in clones
            ]
            if paths:
                self.ask_about(paths)

    def ask_when_due(self, every: float) -> None:
        """Later after each failure, and much later after a refused login."""
        with self._lock:
            for upstream, followed, answer in self._start_round():
                age, doublings = time.time() - answer.at, min(max(0, followed.failures - 1), MOST_DOUBLINGS)
                if age >= max(every * 2**doublings, AFTER_REFUSAL if answer.login_refused else 0):
                    too_old_to_stand = age > 2 * every and not answer.error
                    self._ask(upstream, void_answer=too_old_to_stand)

    def wait(self, patience: float | None = None) -> bool:
        with self._lock:
            return self._lock.wait_for(lambda: self.idle, patience)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for threads in self._pools.values():
            threads.shutdown(cancel_futures=True)
        self.remotes.cache.trim()

    def _start_round(self) -> list[tuple[Upstream, _Followed, Answer]]:
        """Forget what only the last round shared, and list the upstreams that have answered."""
        self.remotes.start_round()
        self._listings.clear()
        for upstream in [key for key, each in self._followed.items() if not (each.clones or each.asking)]:
            del self._followed[upstream]
        return [
            (key, each, each.answer) for key, each in self._followed.items() if each.answer and each.clones
        ]

    def _read(self, path: str) -> None:
        with self._working_on(path):
            with self._lock:
                self._queued.discard(path)
            clone = read_clone(path)
            # An update to a release detaches HEAD. Before its first, a stable install is still on its branch.
            if isinstance(clone, Clone) and self.checkout and self._is_checkout(clone):
                follows_releases = clone.branch is None or self.checkout.stable
                clone = replace(clone, upstream=releases_of(clone)) if follows_releases else clone
            self._settle(clone)

    @contextmanager
    def _working_on(self, path: str) -> Iterator[None]:
        with self._turns[path]:
            try:
                yield
            except Exception as error:  # or its row would wait for ever
                self._settle(NoClone(path, time.time(), _unforeseen(error), missing=False))

    def _is_checkout(self, clone: Clone) -> bool:
        return self.checkout is not None and self.checkout.path == clone.path

    def _settle(self, clone: Clone | NoClone) -> None:
        """Make this the clone's reading, beside its remote's answer if there is one."""
        if not (isinstance(clone, Clone) and clone.head and clone.upstream):
            with self._lock:
                self._unfollow(clone.path)
                self.readings[clone.path] = Reading(clone)
            return
        while True:
            with self._lock:
                answer = self._followed[clone.upstream].answer
            reading = compare(clone, answer) if answer else Reading(clone)
            with self._lock:
                followed = self._followed[clone.upstream]
                if followed.answer is answer:  # or another has come in meanwhile
                    self._unfollow(clone.path)
                    self.readings[clone.path], followed.clones[clone.path] = reading, clone
                    if answer is None:
                        self._ask(clone.upstream)
                    return

    def _unfollow(self, path: str) -> None:
        clone = self.readings[path].clone if path in self.readings else None
        if isinstance(clone, Clone) and clone.upstream in self._followed:
            self._followed[clone.upstream].clones.pop(path, None)

    def _ask(self, upstream: Upstream, *, void_answer: bool = False) -> None:
        followed = self._followed[upstream]
        if void_answer:
            followed.answer = None
            self.readings |= {path: Reading(clone) for path, clone in followed.clones.items()}
        if not followed.asking:
            followed.asking = True
            self._submit(upstream.url, partial(self._answer, next(iter(followed.clones.values())), upstream))

    def _answer(self, clone: Clone, upstream: Upstream) -> None:
        try:
            answer = self._listing(clone, upstream)
            if not self._is_checkout(clone):
                answer = self.remotes.with_history(clone, upstream, answer)
        except Exception as error:  # or it would never be asked again
            answer = Answer(time.time(), error=_unforeseen(error))
        with self._lock:
            followed = self._followed[upstream]
            followed.answer, followed.asking = answer, False
            followed.failures = followed.failures + 1 if answer.error or answer.fetch_error else 0
            paths = list(followed.clones)
        for path in paths:
            with self._working_on(path):
                if reading := self.readings.get(path):
                    self._settle(reading.clone)

    def _listing(self, clone: Clone, upstream: Upstream) -> Answer:
        """Clones of one remote share a listing, unless it began before this one was last seen to change."""
        key, mine = (upstream.access, upstream.ref), Future[Answer]()
        with self._lock:
            if key not in self._listings or self._listings[key][0] < self._wanted_at.get(clone.path, 0):
                self._listings[key] = (time.time(), mine)
            _, shared = self._listings[key]
        if shared is mine:
            try:
                mine.set_result(self._list(clone, upstream))
            except Exception as error:  # or those who share it would wait for ever
                mine.set_exception(error)
        return shared.result()

    def _list(self, clone: Clone, upstream: Upstream) -> Answer:
        if upstream.ref == RELEASES:
            return newest_release(clone, upstream, self.remotes)
        answer = self.remotes.list_tip(clone, upstream)
        if not answer.error:  # or two consoles with different logins would prompt each other for ever
            self.remotes.heard.note(upstream, answer.outcome)
        return answer

    def _submit(self, url: str | None, task: Callable[[], None]) -> None:
        if self._closed:
            return
        lane = url and server(url)
        if lane not in self._pools:
            self._pools[lane] = pool(_threads_for(url))
        self._busy += 1
        self._pools[lane].submit(task).add_done_callback(self._finished)

    def _finished(self, _: Future[None]) -> None:
        with self._lock:
            self._busy -= 1
            self._lock.notify_all()
        self._changed()


def _unforeseen(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _threads_for(url: str | None) -> int:
    if not (url and server(url)):
        return LOCAL_THREADS
    return MASTERS * CHANNELS if uses_ssh(url) else THREADS_PER_SERVER
