"""`park`."""

from argparse import Namespace

from holdshort.actions.askers import current_asker
from holdshort.actions.notifying import notify_of_parking
from holdshort.actions.park import park_command, word_to_agent
from holdshort.cli.documents import request_document
from holdshort.cli.hosts import local_host
from holdshort.cli.output import complain, emit
from holdshort.errors import BadUsage
from holdshort.survey.hermes import Hermes


def park(args: Namespace) -> int:
    if not args.command:
        raise BadUsage("park needs a command: holdshort park -- CMD")
    host = local_host(args)
    config = host.config()
    Hermes().learn_every_secret()
    parked = park_command(config, host.store, args.command, args.verify, current_asker(args.reason))
    complain(word_to_agent(parked, "NOT RUN"))
    notify_of_parking(config.places, parked)
    if args.json:
        emit(request_document(parked.request))
    return 1
