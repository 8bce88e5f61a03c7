"""`guard`."""

import os
from argparse import Namespace

from holdshort.cli.hosts import local_host
from holdshort.cli.output import emit, say
from holdshort.errors import BadUsage
from holdshort.guards import clone
from holdshort.text import tilde


def guard(args: Namespace) -> int:
    host = local_host(args)
    if args.kind != "clone" or len(args.subjects) != 1:
        raise BadUsage("guard clone takes one PATH")
    path = clone.clone_at(os.path.expanduser(args.subjects[0]))
    if args.remove:
        host.may_decide()
    changes = list(
        clone.plan_removal(path) if args.remove else clone.plan_install(path, host.config().places)
    )
    if not args.dry_run:
        with host.store.reading():
            for change in changes:
                change.apply()
    described = [f"{tilde(change.place)}: {change.description}" for change in changes if change.description]
    if args.json:
        emit({"changes": described})
    else:
        say(*described, "Every push from it is parked, your own included." * (not args.remove))
    return 0
