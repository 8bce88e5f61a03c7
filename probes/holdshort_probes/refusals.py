"""Not knocking again where a login has been refused: some forges ban an address after 30 failures."""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from holdshort_probes.complaints import NOT_ASKED
from holdshort_probes.git import GitError
from holdshort_probes.urls import server

OF_ONE_LOGIN = 2  # one could be that repository's alone
OF_ONE_SERVER = 8
HOLD_BACK = 2.0  # seconds at most, so that a remote that hangs does not hold up its neighbours

# Not a 403, which is about one repository, nor the 401 that asks for a login that we do not have.
_FAILED_LOGIN = re.compile(r"permission denied( \(|, please)|authentication fail|error: 401", re.IGNORECASE)


class Refusals:
    """For one round of questions."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._asking: Counter[str] = Counter()
        self._accepted: Counter[str] = Counter()
        self._refused: Counter[object] = Counter()  # by server, and by server and login
        self._complaints: dict[str, str] = {}

    @contextmanager
    def asking(self, url: str, settings: object = None) -> Iterator[None]:
        """`settings` are those that choose the login. Raises, without asking, once it has failed too often."""
        host = server(url)
        key = (host, *re.findall(r"[^/]*@", url)[:1], settings)
        with self._changed:
            if url.startswith("http"):  # ssh has few logins in progress as it is
                self._changed.wait_for(
                    lambda: self._asking[host] < OF_ONE_LOGIN + self._accepted[host], HOLD_BACK
                )
            if self._refused[key] >= OF_ONE_LOGIN or self._refused[host] >= OF_ONE_SERVER:
                raise GitError(
                    f"{NOT_ASKED}, since {host} has just refused a login: {self._complaints[host]}"
                )
            self._asking[host] += 1
        complaint = ""
        try:
            yield
        except GitError as error:
            complaint = str(error)
            raise
        finally:
            with self._changed:
                self._asking[host] -= 1
                if _FAILED_LOGIN.search(complaint):
                    self._refused.update((host, key))
                    self._complaints[host] = complaint
                else:
                    self._accepted[host] += 1
                self._changed.notify_all()
