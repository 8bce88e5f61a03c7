"""Another host, over plain OpenSSH: the user's own config and host keys, and no port or daemon of ours."""

import random
import shlex
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, cast

from msgspec.structs import replace

from holdshort.actions.askers import operator_name, require_operator
from holdshort.errors import Refused
from holdshort.host.interface import Host
from holdshort.host.link import LinkDown, SshLink
from holdshort.host.protocol import signatures
from holdshort.model.panels import PANELS, Panel, PanelName, Snapshot
from holdshort_probes.remotes import AFTER_REFUSAL, refuses_login

FIRST_RETRY, LAST_RETRY = 1.0, 120.0

_SSH = "ssh -T -o BatchMode=yes -o ConnectTimeout=10 -o RemoteCommand=none -o ClearAllForwardings=yes".split()
# No agent, X11 or Kerberos ticket, and no shared connection, which may carry them already. These come last,
# because a flag overrides every option and flag before it, such as an inventory's.
_LEND_NOTHING = ("-a", "-x", "-k", "-S", "none")
_STARTING = ("approve", "fix", "wait")
_UNSURE = ". Whether it was started is in that host's queue; it never runs twice"
_DECIDING = {"may_decide", "approve", "reject", "acknowledge", "merge", "fix", "snooze"}


def remote_host(name: str, destination: Sequence[str], command: str, *, read_only: bool) -> Host:
    """`destination` is ssh's own arguments, ending in the host."""
    return cast(Host, _RemoteHost(name, destination, command, read_only))


class _RemoteHost:
    """Every method of `Host` that is not written out here is forwarded as it is."""

    def __init__(self, name: str, destination: Sequence[str], command: str, read_only: bool) -> None:
        self.name, self.read_only = name, read_only
        mode = ["--read-only"] if read_only else []
        serve = shlex.join(["serve", "--operator", f"{operator_name()} over ssh", *mode])
        self._argv = [*_SSH, *destination[:-1], *_LEND_NOTHING, "--", destination[-1], f"{command} {serve}"]
        self._link: SshLink | None = None
        self._connecting = threading.Lock()
        self._retry_now = threading.Event()
        self._closed = False

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method not in signatures():
            raise AttributeError(method)

        def forward(*arguments: Any) -> Any:
            if method in _DECIDING:  # the far end cannot see who is calling here
                require_operator(read_only=self.read_only)
            try:
                return self._call(method, *arguments)
            except LinkDown as error:
                raise LinkDown(f"{self.name}: {error}{_UNSURE if method in _STARTING else ''}") from None

        return forward

    def snapshot(self, panels: tuple[PanelName, ...], progress: Callable[[Snapshot], None]) -> Snapshot:
        try:
            return replace(cast(Snapshot, self._call("snapshot", panels, progress)), host=self.name)
        except Refused as error:
            return Snapshot(self.name, 0, (), trouble=str(error))

    def watch(self, progress: Callable[[Snapshot], None]) -> None:
        last, delay = Snapshot(self.name, 0, ()), FIRST_RETRY
        panels: dict[PanelName, Panel] = {}

        def received(snapshot: Snapshot) -> None:
            nonlocal last
            panels.update({panel.name: panel for panel in snapshot.panels})
            last = replace(
                snapshot,
                host=self.name,
                measured_at=time.time(),
                panels=tuple(panels[name] for name in PANELS if name in panels),
            )
            progress(last)

        while not self._closed:
            panels.clear()
            started, trouble = time.monotonic(), "it stopped watching"
            try:
                self._call("watch", received)
            except Refused as error:
                trouble = str(error)
            self._disconnect()
            if self._closed:
                return
            progress(replace(last, trouble=trouble))
            delay = FIRST_RETRY if time.monotonic() - started > LAST_RETRY else min(2 * delay, LAST_RETRY)
            self._retry_now.wait(AFTER_REFUSAL if refuses_login(trouble) else delay * random.uniform(0.5, 1))
            self._retry_now.clear()

    def refresh(self) -> None:
        if self._link and not self._link.trouble:
            self._call("refresh")
        else:
            self._retry_now.set()

    def close(self) -> None:
        self._closed = True
        self._retry_now.set()
        self._disconnect()

    def _disconnect(self) -> None:
        if self._link:
            self._link.close()

    def _call(self, method: str, *arguments: Any) -> Any:
        with self._connecting:
            if self._closed:
                raise LinkDown("closed")
            if self._link is None or self._link.trouble:
                try:
                    self._link = SshLink(self._argv)
                except OSError as error:
                    raise LinkDown(f"ssh could not be started: {error.strerror}") from None
            link = self._link
        if signatures()[method].progress:
            return link.call(method, arguments[:-1], arguments[-1])
        return link.call(method, arguments, None)
