"""The top line of every screen: where you are, and how things stand."""

import time
from collections.abc import Iterator, Sequence

from holdshort.model.panels import Snapshot
from holdshort.show.lines import Span, span
from holdshort.show.panels import tally
from holdshort.text import clock, count
from holdshort.tui.bars import Bar
from holdshort.tui.painting import console_of

LONGEST_NAME = 20
ROOMY_FROM = 130


class Header(Bar):
    def draw(self, hosts: Sequence[str]) -> None:
        snapshots = console_of(self).snapshots
        where = hosts[0] if len(hosts) == 1 else f"{len(hosts)} hosts"
        name = f"{where[:LONGEST_NAME]}…" if len(where) > LONGEST_NAME else where
        left: list[Span] = [("holdshort  ", "heading"), span(name, "strong"), (" ", "")]
        for each in _standing([snapshots[host] for host in hosts if host in snapshots], len(hosts)):
            left += [("  ", ""), each]
        self.show(left, [*self._asides(where), (time.strftime("  %H:%M"), "muted")])

    def _asides(self, host: str) -> Iterator[Span]:
        console = console_of(self)
        if console.host.read_only:
            yield "  read-only", "warn"
        if unread := console.unread_changes.get(host):
            looked = clock(console.looked_before, time.time())
            roomy = f"  {count(unread, 'change')} since you last looked ({looked}): press h"
            yield roomy if self.app.size.width >= ROOMY_FROM else f"  {unread:,} new (h)", "accent"


def _standing(snapshots: Sequence[Snapshot], hosts: int) -> list[Span]:
    """Never green before everything has answered."""
    rows = [row for snapshot in snapshots if not snapshot.trouble for row in snapshot.rows]
    if down := sum(bool(snapshot.trouble) for snapshot in snapshots):
        return [(f"? {down} down" if hosts > 1 else "? not answering", "unknown"), *tally(rows)]
    if trouble := tally(rows):
        return trouble
    if len(snapshots) < hosts or not all(snapshot.complete for snapshot in snapshots):
        return [("· measuring", "pending")]
    return [("✓ all ok", "ok") if rows else ("nothing to watch", "muted")]
