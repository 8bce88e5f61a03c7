"""`init`."""

from argparse import Namespace

import msgspec

from holdshort.atomic import write_atomically
from holdshort.cli.output import emit, say
from holdshort.config.load import Config, parse_config
from holdshort.config.places import find_places
from holdshort.config.schema import File
from holdshort.errors import Refused
from holdshort.survey.draft import draft_config
from holdshort.text import tilde


def init(args: Namespace) -> int:
    places = msgspec.structs.replace(find_places(args.config), config_required=False)
    if places.config.exists() and not args.print:
        raise Refused(
            f"{places.config} exists, and is left as it is. holdshort init --print shows a fresh one."
        )
    text = draft_config(Config(places, File()))
    passes = list(parse_config(text).passes)
    if not args.print:
        write_atomically(places.config, text.encode(), mode=0o600)
    if args.json:
        emit({"file": None if args.print else str(places.config), "passes": passes, "config": text})
    elif args.print:
        say(*text.splitlines())
    else:
        say(f"Wrote {tilde(places.config)}", *(f"Try: holdshort pass {name}" for name in passes[:1]))
    return 0
