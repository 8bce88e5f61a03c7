"""`resolve`."""

import os
from argparse import Namespace

import msgspec

from holdshort.cli.hosts import local_host
from holdshort.cli.output import emit, say
from holdshort.survey.hermes import Hermes
from holdshort.survey.resolve import Where, resolve_and_log


def resolve(args: Namespace) -> int:

    where = Where(local_host(args).store, Hermes(), os.path.expanduser(args.folder), args.profile)
    resolution = resolve_and_log(args.kind, args.token, where)
    if args.json:
        emit(msgspec.structs.asdict(resolution))
    else:
        say(str(resolution))
    return int(resolution.id is None)
