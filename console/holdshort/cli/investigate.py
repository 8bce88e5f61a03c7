"""`log`."""

import time
from argparse import Namespace

from holdshort.cli.hosts import local_host
from holdshort.cli.output import emit, say
from holdshort.text import clock, iso, seconds


def log(args: Namespace) -> int:
    now = time.time()
    events = local_host(args).log(now - seconds(args.since) if args.since else 0)
    if args.json:
        listed = [
            {
                **each.data,
                "at": iso(each.at),
                "kind": each.kind,
                "subject": each.subject,
                "summary": each.summary,
            }
            for each in events
        ]
        emit({"events": listed})
    else:
        say(*(f"{clock(each.at, now)}  {each.kind}  {each.subject}  {each.summary}" for each in events))
    return 0
