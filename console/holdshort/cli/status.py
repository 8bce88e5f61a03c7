"""`status`."""

import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence

from holdshort.cli.documents import status_document
from holdshort.cli.hosts import ask_each, chosen_hosts, host_heading, is_fleet
from holdshort.cli.output import SCHEMA, activity, emit, write
from holdshort.errors import BadUsage, Refused
from holdshort.host.interface import Host
from holdshort.model.panels import PANELS, PanelName, Snapshot, worst
from holdshort.show.lines import BLANK, Line, line, mark
from holdshort.show.panels import panel_lines


def status(args: Namespace) -> int:
    asked, form = getattr(args, "panels", []), "json" if args.json else getattr(args, "format", "text")
    if unknown := [name for name in asked if name not in PANELS]:
        raise BadUsage(f"no panel named {unknown[0]}; they are {', '.join(PANELS)}")
    panels, hosts = tuple(name for name in PANELS if name in asked or not asked), chosen_hosts(args)
    answered = {}
    for snapshot in _snapshots(hosts, panels):
        answered[snapshot.host] = snapshot
        if form == "text":  # each as it comes, so that a dead host holds up no other
            gap = [BLANK] if len(answered) > 1 else []
            write([*gap, *host_heading(args, snapshot.host), *_lines(snapshot)])
            sys.stdout.flush()
    snapshots = [answered[host.name] for host in hosts]
    verdict = worst(snapshot.verdict for snapshot in snapshots)
    if form == "json":
        documents = [{"schema": SCHEMA, **status_document(snapshot, panels)} for snapshot in snapshots]
        emit({"verdict": verdict, "hosts": documents} if is_fleet(args) else documents[0])
    elif form == "prometheus":
        from holdshort.cli.prometheus import exposition

        sys.stdout.buffer.write(exposition(snapshots).encode())
    return int(verdict in ("fail", "unknown"))


def _snapshots(hosts: Sequence[Host], panels: tuple[PanelName, ...]) -> Iterator[Snapshot]:
    if len(hosts) == 1:
        with activity() as update:
            snapshot = hosts[0].snapshot(panels, lambda partial: update(partial.panels[0].note))
        yield snapshot
        return
    for host, answer in ask_each(hosts, lambda host: host.snapshot(panels, lambda _: None)):
        yield Snapshot(host.name, 0, (), trouble=str(answer)) if isinstance(answer, Refused) else answer


def _lines(snapshot: Snapshot) -> Iterator[Line]:
    if snapshot.trouble:
        yield line(mark("unknown"), f"{snapshot.host}  {snapshot.trouble}", hang=2)
    for number, panel in enumerate(snapshot.panels):
        if number:
            yield BLANK
        yield from panel_lines(panel, time.time())
