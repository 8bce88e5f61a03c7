"""Git's remote helper for `holdshort::` addresses. It parks the push, and always answers `error`.

Answering `ok` would move the agent's tracking ref; answering nothing would print "Everything up-to-date".
"""

import codecs
import os
import sys
from collections.abc import Iterator, Sequence

from holdshort import secrets
from holdshort.actions.askers import current_asker, inside_agent
from holdshort.actions.objects import Remote, list_remote
from holdshort.actions.park import word_to_agent
from holdshort.actions.park_push import Attempt, Wish, park_push
from holdshort.config.places import Places, places_from
from holdshort.errors import Refused
from holdshort.guards.notify import notify_of_parking
from holdshort.guards.push_rule import CANARY
from holdshort.model.requests import object_format_of
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.text import short, shown
from holdshort_probes.git import GitError, git, git_output, short_reason
from holdshort_probes.urls import absolute

# Not `pushcert`: a certificate signed now could not cover a push made later, so --signed is refused.
_ACCEPTED_OPTIONS = (
    "progress verbosity atomic dry-run force force-if-includes cas push-option object-format".split()
)


class Session:
    def __init__(self, places: Places, remote_name: str, url: str) -> None:
        self._places = places
        self._remote_name = remote_name
        git_dir = os.path.realpath(os.getenv("GIT_DIR") or ".")
        self._clone = git(".", "rev-parse", "--show-toplevel").out.removesuffix("\n") or git_dir
        # The address arrives with the user's insteadOf aliases unexpanded.
        self._url = absolute(git_output(self._clone, "ls-remote", "--get-url", "--", url), self._clone)
        self._remote = Remote({})
        self._options: list[tuple[str, str]] = []

    def serve(self, lines: Iterator[str]) -> None:
        for line in lines:
            verb, _, rest = line.partition(" ")
            if verb == "capabilities":
                _reply("push", "option", "object-format", "")
            elif verb == "option":
                name, _, value = rest.partition(" ")
                self._options.append((name, _unquoted(value)))
                _reply("ok" if name in _ACCEPTED_OPTIONS else "unsupported")
            elif line == "list for-push":
                self._list()
            elif verb == "push":
                self._push([rest, *(more.removeprefix("push ") for more in iter(lines.__next__, ""))])
            elif line:
                raise Refused(f"a holdshort:: address is only for pushes, and git asked to {line}")

    def _list(self) -> None:
        ours = git_output(self._clone, "rev-parse", "--show-object-format")
        self._remote = list_remote(self._clone, self._url)
        if self._remote.refs and (theirs := object_format_of(self._remote.refs.values())) != ours:
            raise Refused(f"this repository uses {ours}, and the remote {theirs}")
        _reply(f":object-format {ours}", *(f"{tip} {ref}" for ref, tip in self._remote.refs.items()), "")

    def _push(self, refspecs: Sequence[str]) -> None:
        try:
            status = self._park(refspecs)
        except (Refused, GitError, OSError) as error:
            status = shown(str(error))
            _tell(f"NOT PUSHED, and not parked: {status}")
        _reply(*(f"error {refspec.rpartition(':')[2]} {status}" for refspec in refspecs), "")

    def _park(self, refspecs: Sequence[str]) -> str:
        if ("dry-run", "true") in self._options:
            return "dry run: would be parked"
        if not self._places.state.is_dir():
            raise Refused(f"the state folder {self._places.state} is gone; tell the operator")
        wishes = self._wishes(refspecs)
        options = [value for name, value in self._options if name == "push-option"]
        attempt = Attempt(self._clone, self._remote_name, self._url, self._remote, wishes, options)
        parked = park_push(Store(self._places.state), attempt, current_asker())
        request = parked.request
        _tell(word_to_agent(parked, "NOT PUSHED"))
        notify_of_parking(self._places, parked)
        if request.state == "rejected":
            return f"rejected by an operator as {request.id}"
        if sys.stderr.isatty() and not inside_agent():
            _tell(f"To review and approve it: holdshort approve {request.id}")
        # The id of each commit, because a pre-push hook can commit after git has printed its own.
        return f"parked as {request.id} at {', '.join(short(wish.new) for wish in wishes[:3])}, awaiting approval"

    def _wishes(self, refspecs: Sequence[str]) -> list[Wish]:
        leased = {value.rpartition(":")[0] for name, value in self._options if name == "cas"}
        pairs = [refspec.removeprefix("+").rpartition(":")[::2] for refspec in refspecs]
        sources = [source for source, _ in pairs if source]
        names = "".join(f"{source}\n" for source in sources)
        ids = git_output(self._clone, "cat-file", "--batch-check=%(objectname)", stdin=names).split("\n")
        if any(" " in answer for answer in ids):
            raise Refused("a ref to be pushed has gone")
        tips = dict(zip(sources, ids, strict=False))
        return [
            Wish(ref, tips.get(source), refspec.startswith("+") or ref in leased)
            for refspec, (source, ref) in zip(refspecs, pairs, strict=True)
        ]


def main(paths: Sequence[str], arguments: Sequence[str]) -> int:
    places = places_from(paths)
    if arguments[-1] == CANARY:
        _tell("canary: reached" if places.state.is_dir() else f"the state folder {places.state} is gone")
        return 1
    secrets.learn_meanwhile(Hermes().learn_secrets)
    try:
        session = Session(places, *arguments)
        session.serve(os.fsdecode(line.rstrip(b"\n")) for line in sys.stdin.buffer)
    except GitError as error:
        _tell(f"NOT PUSHED, and not parked: the remote could not be read: {short_reason(str(error))}")
        return 1
    except Refused as error:
        _tell(f"NOT PUSHED, and not parked: {error}")
        return 1
    return 0


def _unquoted(value: str) -> str:
    if not value.startswith('"'):
        return value
    return os.fsdecode(codecs.decode(os.fsencode(value[1:-1]), "unicode_escape").encode("latin-1"))


def _reply(*lines: str) -> None:
    sys.stdout.buffer.write(os.fsencode("".join(f"{line}\n" for line in lines)))
    sys.stdout.buffer.flush()


def _tell(message: str) -> None:
    print(f"holdshort: {shown(message)}", file=sys.stderr, flush=True)
