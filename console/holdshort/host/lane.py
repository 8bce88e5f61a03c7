"""One source of the live panels, on a thread of its own."""

import threading
import time
from collections.abc import Callable

from holdshort_probes.runner import Scope


class Lane:
    """Runs its work when poked and every so often. Pokes that come during a run make one more run."""

    def __init__(self, work: Callable[[], None], period: Callable[[], float]) -> None:
        self.trouble: str | None = None  # of its last run
        self._work, self._period = work, period
        self._poked = threading.Event()

    def poke(self, *_: object) -> None:
        self._poked.set()

    def run(self, scope: Scope, trouble_changed: Callable[[], None]) -> None:
        scope.enter()
        while not scope.cancelled:
            self._poked.clear()
            started, before = time.thread_time(), self.trouble
            self.trouble = self._attempt()
            if self.trouble != before and not scope.cancelled:
                trouble_changed()
            time.sleep(min(1.0, 0.02 + 2 * (time.thread_time() - started)))  # leave the screen its share
            self._poked.wait(self._period())

    def _attempt(self) -> str | None:
        try:
            self._work()
        except Exception as error:  # a dead lane would leave its panels as they were
            return f"measuring failed, and is tried again: {type(error).__name__}: {error}"
        return None
