"""`status`."""

from argparse import Namespace

from holdshort.cli.documents import status_document
from holdshort.cli.hosts import local_host
from holdshort.cli.output import activity, emit, write
from holdshort.errors import BadUsage
from holdshort.model.panels import PANELS
from holdshort.show.lines import BLANK
from holdshort.show.panels import panel_lines


def status(args: Namespace) -> int:
    asked = getattr(args, "panels", [])
    if unknown := [name for name in asked if name not in PANELS]:
        raise BadUsage(f"no panel named {unknown[0]}; they are {', '.join(PANELS)}")
    panels = tuple(name for name in PANELS if name in asked or not asked)
    with activity() as update:
        snapshot = local_host(args).snapshot(panels, lambda partial: update(partial.panels[0].note))
    if args.json:
        emit(status_document(snapshot))
    else:
        write([each for panel in snapshot.panels for each in (BLANK, *panel_lines(panel))][1:])
    return int(snapshot.verdict in ("fail", "unknown"))
