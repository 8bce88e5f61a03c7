"""`completion`."""

from argparse import ArgumentParser, Namespace

import shtab

from holdshort.cli.parser import build_parser
from holdshort.model.events import KINDS
from holdshort.model.panels import PANELS

# By the name that --help gives the value.
_PATHS = {"FILE": shtab.FILE, "DIR": shtab.DIRECTORY, "PATH": shtab.DIRECTORY, "SUBJECT": shtab.DIRECTORY}
_WORDS = {"PANEL": PANELS, "KIND": KINDS}


def completion(args: Namespace) -> int:
    parser = build_parser(grouped_help=False)
    _annotate(parser)
    print(shtab.complete(parser, args.shell))
    return 0


def _annotate(parser: ArgumentParser) -> None:
    for action in parser._actions:  # shtab reads them there too
        if isinstance(action.choices, dict):
            for subparser in action.choices.values():
                _annotate(subparser)
        elif action.metavar in _PATHS:
            vars(action)["complete"] = _PATHS[str(action.metavar)]
        elif action.metavar in _WORDS:
            action.choices = _WORDS[str(action.metavar)]
