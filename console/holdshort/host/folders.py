"""Following file changes. Parent folders are watched: a watch on a file is lost when the file is replaced."""

import logging
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from watchfiles import watch

Handlers = Mapping[str, Sequence[Callable[[str], None]]]  # by folder; each gets the changed name, or ""

logging.getLogger("watchfiles").setLevel(logging.CRITICAL)


class FolderWatch:
    def __init__(self) -> None:
        self.trouble: str | None = None
        self._handlers: Handlers = {}
        self._folders: dict[str, int] = {}
        self._rearm = threading.Event()
        self._stopped = False
        self._heard_until = time.time()

    def follow(self, handlers: Handlers) -> None:
        # By inode, because a folder that was deleted and made again goes silent.
        folders = {}
        for folder in handlers:
            with suppress(OSError, UnicodeError):
                folder.encode()
                folders[folder] = os.stat(folder).st_ino
        self._handlers = handlers
        if folders != self._folders:
            self._folders = folders
            self._rearm.set()

    def stop(self) -> None:
        self._stopped = True
        self._rearm.set()

    def run(self) -> None:
        self._rearm.wait()
        while not self._stopped:
            self._rearm.clear()
            try:
                self._listen()
            except (OSError, RuntimeError) as error:
                if not isinstance(error, FileNotFoundError):  # a folder has just gone
                    self._fall_back(f"not following file changes, only polling: {_cause(error)}")
                self._rearm.wait(5)

    def _fall_back(self, trouble: str) -> None:
        if trouble != self.trouble:
            self.trouble = trouble
            self._catch_up(0)  # changes may have been missed, and the look that follows shows the trouble

    def _listen(self) -> None:
        batches = watch(
            *(folder for folder in self._folders if os.access(folder, os.R_OK)),
            watch_filter=None,
            debounce=150,
            step=50,
            rust_timeout=1000,
            yield_on_timeout=True,
            stop_event=self._rearm,
            recursive=False,
            ignore_permission_denied=False,  # true would hide every error, a lack of watches too
        )
        for number, changes in enumerate(batches):
            if number == 0:  # only now is the watch known to be in place
                self._catch_up(self._heard_until - 1)
            self.trouble, self._heard_until = None, time.time()
            for path in {path for _, path in changes}:
                self._tell(*os.path.split(path))

    def _catch_up(self, since: float) -> None:
        for folder in self._folders:
            with suppress(OSError):
                if os.stat(folder).st_mtime >= since:
                    self._tell(folder, "")

    def _tell(self, folder: str, name: str) -> None:
        for handler in self._handlers.get(folder, ()):
            handler(name)


def _cause(error: Exception) -> str:
    if "watch limit" in str(error):
        return "raise fs.inotify.max_user_watches"
    if "Too many open files" in str(error):
        return "raise fs.inotify.max_user_instances"
    return str(error)
