"""The host that a command is pointed at."""

from argparse import Namespace

from holdshort.config.load import find_places
from holdshort.errors import BadUsage
from holdshort.host.local import LocalHost


def local_host(args: Namespace) -> LocalHost:
    return LocalHost(find_places(args.config), read_only=args.read_only)


def pairs(flag: str, words: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for key, equals, value in (word.partition("=") for word in words):
        if not equals or not key:
            raise BadUsage(f"{flag} takes KEY=VALUE, not {key}{equals}{value}")
        if values.setdefault(key, value) != value:
            raise BadUsage(f"{flag} gives {key} twice")
    return values
