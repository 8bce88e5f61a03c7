"""Git's remote helper for `holdshort::` addresses. It parks the push, and always answers `error`.

Answering `ok` would move the agent's tracking ref; answering nothing would print "Everything up-to-date".
"""

import codecs
import os
import sys
from collections.abc import Iterator, Sequence

from holdshort import secrets
from holdshort.actions.askers import current_asker
from holdshort.actions.notifying import notify_of_parking
from holdshort.actions.objects import Remote, list_remote
from holdshort.actions.park import word_to_agent
from holdshort.actions.park_push import Attempt, Wish, park_push
from holdshort.actions.relaying import relay_fetch, relayed_listing
from holdshort.actions.tracking import last_heard
from holdshort.config.places import Places, places_from
from holdshort.errors import Refused
from holdshort.guards.push_rule import CANARY
from holdshort.model.requests import object_format_of
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.text import short, shown
from holdshort_probes.complaints import full_reason
from holdshort_probes.git import GitError, git, git_output, repository_at
from holdshort_probes.remotes import is_missing
from holdshort_probes.urls import absolute, server

_ACCEPTED_OPTIONS = (
    "progress verbosity atomic dry-run force force-if-includes cas push-option object-format".split()
)
# A certificate signed now could not cover a push made later. So we never ask for one, and --signed is refused.
_SIGN_IF_ASKED = "pushcert if-asked"


class Session:
    def __init__(self, places: Places, remote_name: str, url: str) -> None:
        self._places = places
        self._remote_name = remote_name
        self._git_dir = os.path.realpath(os.getenv("GIT_DIR") or ".")
        work_tree = git(".", "rev-parse", "--show-toplevel").out.removesuffix("\n")
        self._clone = work_tree or repository_at(self._git_dir)
        # The address arrives with the user's insteadOf aliases unexpanded.
        self._url = absolute(git_output(self._clone, "ls-remote", "--get-url", "--", url), self._clone)
        self._remote = Remote({})
        self._unread: GitError | None = None
        self._options: list[tuple[str, str]] = []

    def serve(self, lines: Iterator[str]) -> None:
        has_pushed = False
        for line in lines:
            verb, _, rest = line.partition(" ")
            if verb == "capabilities":
                _reply("push", "fetch", "option", "object-format", "")
            elif verb == "option":
                name, _, value = rest.partition(" ")
                self._options.append((name, _unquoted(value)))
                _reply("ok" if name in _ACCEPTED_OPTIONS or rest == _SIGN_IF_ASKED else "unsupported")
            elif line == "list for-push":
                self._list()
            elif line == "list":
                _reply(*relayed_listing(self._clone, self._url), "")
            elif verb == "fetch":
                relay_fetch(self._git_dir, self._clone, self._url, _batch(line, lines))
                _reply("")
            elif verb == "push":
                self._push(_batch(line, lines))
                has_pushed = True
            elif line:
                raise Refused(f"git asked a holdshort:: address to {line}, which it cannot do")
        if self._unread and not has_pushed:  # git's "up-to-date" rested on a guess
            raise self._unread

    def _list(self) -> None:
        ours = git_output(self._clone, "rev-parse", "--show-object-format")
        try:
            self._remote = list_remote(self._clone, self._url)
        except GitError as error:
            if not server(self._url) and self._remote_name not in git(self._clone, "remote").out.split():
                raise  # git takes a mistyped remote for a folder
            self._unread = error
            self._remote = Remote({} if is_missing(str(error)) else last_heard(self._clone, self._url))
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
        if not (store := Store(self._places.state)).exists:
            raise Refused(f"the database {store.path} is gone; tell the operator")
        wishes = self._wishes(refspecs)
        options = [value for name, value in self._options if name == "push-option"]
        attempt = Attempt(
            self._clone,
            self._remote_name,
            self._url,
            self._remote,
            wishes,
            options,
            atomic=("atomic", "true") in self._options,
            presumed=self._unread is not None,
        )
        parked = park_push(store, attempt, current_asker())
        request = parked.request
        _tell(word_to_agent(parked, "NOT PUSHED"))
        if self._unread:
            _tell(
                f"The remote could not be read ({full_reason(str(self._unread))}). It is asked again later."
            )
        notify_of_parking(self._places, parked)
        if request.state == "rejected":
            return f"rejected by an operator as {request.id}"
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
        store = Store(places.state)
        _tell("canary: reached" if store.exists else f"the database {store.path} is gone")
        return 1
    secrets.learn_meanwhile(Hermes().learn_secrets)
    try:
        session = Session(places, *arguments)
        session.serve(os.fsdecode(line.rstrip(b"\n")) for line in sys.stdin.buffer)
    except GitError as error:
        _tell(f"NOT PUSHED, and not parked: the remote could not be read: {full_reason(str(error))}")
        return 1
    except Refused as error:
        _tell(f"NOT PUSHED, and not parked: {error}")
        return 1
    return 0


def _batch(first: str, lines: Iterator[str]) -> list[str]:
    """The arguments of each line up to a blank one."""
    return [line.partition(" ")[2] for line in (first, *iter(lines.__next__, ""))]


def _unquoted(value: str) -> str:
    if not value.startswith('"'):
        return value
    return os.fsdecode(codecs.decode(os.fsencode(value[1:-1]), "unicode_escape").encode("latin-1"))


def _reply(*lines: str) -> None:
    sys.stdout.buffer.write(os.fsencode("".join(f"{line}\n" for line in lines)))
    sys.stdout.buffer.flush()


def _tell(message: str) -> None:
    print(f"holdshort: {shown(message)}", file=sys.stderr, flush=True)
