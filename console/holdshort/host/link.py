"""One ssh connection to another Holdshort, and the calls in flight on it."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from tempfile import TemporaryFile
from typing import Any

import msgspec

from holdshort.errors import BadUsage, Refused
from holdshort.host.protocol import LONGEST_LINE, VERSION, frame, signatures, unframe
from holdshort.model.wire import encode_exactly
from holdshort_probes.complaints import short_reason
from holdshort_probes.runner import Conversation

HELLO_DEADLINE = 15.0
SILENCE_DEADLINE = 35.0  # the far end sends a pulse every 10 s
MOST_JUNK = 2**20


class LinkDown(Refused):
    pass


class SshLink:
    def __init__(self, argv: Sequence[str]) -> None:
        self.trouble: str | None = None
        self._numbers = count()
        self._inboxes: dict[int, SimpleQueue[dict[str, Any]]] = {}
        self._ready = threading.Event()
        self._heard = threading.Event()
        self._junk: deque[str] = deque(maxlen=1)
        self._writing = threading.Lock()
        self._stderr = TemporaryFile("a+b")  # noqa: SIM115
        self._ssh = Conversation(argv, self._stderr)
        for task in (self._read, self._watch_for_silence):
            threading.Thread(target=task, daemon=True).start()

    def call(self, method: str, arguments: Sequence[object], progress: Callable[[Any], None] | None) -> Any:
        signature, number = signatures()[method], next(self._numbers)
        inbox = self._inboxes[number] = SimpleQueue()
        try:
            self._ready.wait()
            with self._writing, suppress(OSError, ValueError):  # the reader says why it has closed
                self._ssh.send(
                    frame(encode_exactly({"call": number, "method": method, "arguments": arguments}))
                )
            while "progress" in (reply := self._next(inbox)):
                if progress:
                    progress(msgspec.convert(reply["progress"], signature.progress))
            if "error" in reply:
                raise (BadUsage if reply.get("exit") == BadUsage.exit_code else Refused)(str(reply["error"]))
            return msgspec.convert(reply.get("result"), signature.result)
        except msgspec.ValidationError as error:
            self.close(f"its answer is not in our schema: {error}")
            raise LinkDown(self.trouble) from None
        finally:
            del self._inboxes[number]

    def close(self, cause: str = "closed") -> None:
        self.trouble = self.trouble or cause
        self._ssh.end()
        self._ready.set()
        self._heard.set()
        for inbox in self._inboxes.copy().values():
            inbox.put({})

    def _next(self, inbox: SimpleQueue[dict[str, Any]]) -> dict[str, Any]:
        with suppress(Empty):
            if reply := inbox.get(block=not self.trouble):
                return reply
        raise LinkDown(self.trouble)

    def _read(self) -> None:
        junk = 0
        try:
            while junk < MOST_JUNK and (
                line := self._ssh.read_line(LONGEST_LINE if self._ready.is_set() else MOST_JUNK)
            ):
                if (message := unframe(line)) is not None:
                    self._receive(message)
                elif line.strip():
                    junk += len(line)
                    self._junk.append(os.fsdecode(line.strip()[:80]))
            self.close(self._why_it_ended() if junk < MOST_JUNK else "it prints junk without end")
        except (ValueError, TypeError) as error:
            self.close(f"it sent something that is not our protocol: {error}")
        self._ssh.release()
        self._stderr.close()

    def _receive(self, message: dict[str, Any]) -> None:
        self._heard.set()
        if "hello" in message:
            if message["hello"] != VERSION:
                self.close(
                    f"its Holdshort {message.get('release')} speaks schema {message['hello']}, and ours {VERSION}"
                )
            self._ready.set()
        elif inbox := self._inboxes.get(message.get("call", -1)):
            inbox.put(message)

    def _watch_for_silence(self) -> None:
        deadline = HELLO_DEADLINE
        while self._heard.wait(deadline) and not self.trouble:
            self._heard.clear()
            deadline = SILENCE_DEADLINE
            with suppress(OSError, ValueError):  # the reader has closed it
                if os.fstat(self._stderr.fileno()).st_size > MOST_JUNK:
                    self._stderr.truncate(0)
        self.close(f"no answer in {deadline:g} s{self._junk_note}")

    def _why_it_ended(self) -> str:
        code = self._ssh.exit_code()
        self._stderr.seek(0)
        said = os.fsdecode(self._stderr.read()[-4000:]).strip().rpartition("\n")[2]
        if self._ready.is_set():
            return f"the link was lost{said and ': ' + short_reason(said)}"
        if code == 127:
            return f"Holdshort is not installed there, or not on its PATH (set hosts.command): {said}"
        return short_reason(said) if said else f"it exited {code} without answering{self._junk_note}"

    @property
    def _junk_note(self) -> str:
        return f'; it printed "{self._junk[0]}"' if self._junk else ""
