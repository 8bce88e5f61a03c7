"""`status`."""

import sys
import time
from argparse import Namespace
from collections.abc import Iterator

from holdshort.cli.documents import status_document
from holdshort.cli.hosts import ask_each, chosen_hosts, is_fleet
from holdshort.cli.output import SCHEMA, activity, emit, write
from holdshort.errors import BadUsage, Refused
from holdshort.model.panels import PANELS, Snapshot, worst
from holdshort.show.lines import BLANK, Line, line, mark, span
from holdshort.show.panels import panel_lines


def status(args: Namespace) -> int:
    asked, form = getattr(args, "panels", []), "json" if args.json else getattr(args, "format", "text")
    if unknown := [name for name in asked if name not in PANELS]:
        raise BadUsage(f"no panel named {unknown[0]}; they are {', '.join(PANELS)}")
    panels, hosts = tuple(name for name in PANELS if name in asked or not asked), chosen_hosts(args)
    snapshots = []
    if is_fleet(args):
        for host, answer in ask_each(hosts, lambda host: host.snapshot(panels, lambda _: None)):
            snapshots.append(
                Snapshot(host.name, 0, (), trouble=str(answer)) if isinstance(answer, Refused) else answer
            )
            if form == "text":
                write([line(span(f"== {host.name}", "strong")), *_lines(snapshots[-1]), BLANK])
                sys.stdout.flush()
        snapshots.sort(key=lambda snapshot: [host.name for host in hosts].index(snapshot.host))
    else:
        with activity() as update:
            snapshots.append(hosts[0].snapshot(panels, lambda partial: update(partial.panels[0].note)))
        if form == "text":
            write(_lines(snapshots[0]))
    verdict = worst(snapshot.verdict for snapshot in snapshots)
    if form == "json":
        documents = [{"schema": SCHEMA, **status_document(snapshot, panels)} for snapshot in snapshots]
        emit({"verdict": verdict, "hosts": documents} if is_fleet(args) else documents[0])
    elif form == "prometheus":
        from holdshort.cli.prometheus import exposition

        sys.stdout.buffer.write(exposition(snapshots).encode())
    return int(verdict in ("fail", "unknown"))


def _lines(snapshot: Snapshot) -> Iterator[Line]:
    if snapshot.trouble:
        yield line(mark("unknown"), f"{snapshot.host}  {snapshot.trouble}", hang=2)
    for number, panel in enumerate(snapshot.panels):
        yield from (*[BLANK] * bool(number), *panel_lines(panel, time.time()))
