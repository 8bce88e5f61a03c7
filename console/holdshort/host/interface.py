"""Everything that a front end can ask of a host. Arguments and results all survive a trip through JSON."""

from collections.abc import Callable
from typing import Protocol

from holdshort.model.events import Events, Query
from holdshort.model.history import Snooze
from holdshort.model.panels import Panel, PanelName, Section, Snapshot
from holdshort.model.passes import Fact, PassReport, PassRequest
from holdshort.model.requests import Approval, Fix, Request, Review
from holdshort.model.traits import Traits


class Host(Protocol):
    """Methods raise `Refused` with a message for the user. A last argument named `progress` gets partial results."""

    name: str
    read_only: bool

    def snapshot(self, panels: tuple[PanelName, ...], progress: Callable[[Snapshot], None]) -> Snapshot:
        """One whole measurement."""

    def watch(self, progress: Callable[[Snapshot], None]) -> None:
        """Keep measuring until `close`."""

    def refresh(self) -> None:
        """While watching: measure everything afresh, refused logins included."""

    def detail(self, panel: PanelName, row_id: str) -> tuple[Section, ...]: ...

    def toolchain(self) -> tuple[Section, ...]: ...

    def run_pass(self, request: PassRequest, progress: Callable[[Fact], None]) -> PassReport: ...

    def queue(self, everything: bool) -> Panel: ...

    def review(self, request_id: str) -> Review: ...

    def may_decide(self) -> None:
        """Raises if decisions would be refused, so that nobody is walked through a review in vain."""

    def approve(self, approval: Approval) -> Request:
        """Start it; `wait` gives the outcome."""

    def reject(self, request_id: str, reason: str) -> Request: ...

    def acknowledge(self, request_id: str) -> Request:
        """Close one that reached its remote without approval."""

    def merge(self, request_id: str) -> Request:
        """Park a stale push again, merged with the remote's new tip."""

    def wait(
        self, request_id: str, patience: float | None, progress: Callable[[Request], None]
    ) -> Request: ...

    def fix(self, fix: Fix) -> Request:
        """Start it; `wait` gives the outcome."""

    def log(self, query: Query) -> Events: ...

    def traits(self) -> Traits: ...

    def snooze(self, snooze: Snooze) -> Snooze: ...

    def close(self) -> None:
        """End every program that this host started, except approved actions."""
