"""`snooze`."""

import time
from argparse import Namespace

from holdshort.cli.documents import snooze_document
from holdshort.cli.hosts import local_host
from holdshort.cli.output import emit, say
from holdshort.cli.values import duration, row_id
from holdshort.errors import BadUsage
from holdshort.model.history import Snooze
from holdshort.store import snoozes
from holdshort.text import moment, tilde


def snooze(args: Namespace) -> int:
    host = local_host(args)
    if args.row is not None:
        host.snooze(_asked_for(args))
    with host.store.reading() as db:
        muted = snoozes.in_force(db, time.time())
    if args.json:
        emit({"snoozes": [snooze_document(each) for each in muted]})
    elif muted:
        say(*(f"{tilde(each.row)}  {each.code}  until {moment(each.until)}: {each.reason}" for each in muted))
    else:
        say("Nothing is snoozed.")
    return 0


def _asked_for(args: Namespace) -> Snooze:
    if args.code and args.remove:
        return Snooze(row_id(args.row), args.code, 0, "", args.panel)
    if not (args.code and args.duration and args.reason):
        raise BadUsage("the form is: holdshort snooze ROW CODE --for T --reason TEXT, or ROW CODE --remove")
    if not (length := duration("--for", args.duration)):
        raise BadUsage("--for must be longer than 0; --remove ends a snooze")
    return Snooze(row_id(args.row), args.code, time.time() + length, args.reason, args.panel)
