"""`serve`."""

from argparse import Namespace

from holdshort.config.places import find_places
from holdshort.host.server import Server


def serve(args: Namespace) -> int:

    Server(find_places(args.config), read_only=args.read_only, operator=args.operator).serve()
    return 0
