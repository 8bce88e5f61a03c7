"""`compare`."""

import shutil
from argparse import Namespace

from msgspec.structs import asdict

from holdshort.cli.hosts import answers, is_fleet
from holdshort.cli.output import activity, emit, write
from holdshort.show.compare import comparison_lines
from holdshort.verdicts.compare import compare_hosts, compare_profiles


def compare(args: Namespace) -> int:
    with activity() as update:
        update("measuring")
        by_host, failures = answers(args, lambda host: host.traits())
    if is_fleet(args):
        noun, comparison = "host", compare_hosts(by_host, args.profiles)
    else:
        noun, comparison = "profile", compare_profiles(next(iter(by_host.values())), args.profiles)
    if args.json:
        emit(asdict(comparison) | {"errors": failures})
    else:
        write(comparison_lines(comparison, noun, shutil.get_terminal_size((200, 0)).columns))
    return int(bool(failures))
