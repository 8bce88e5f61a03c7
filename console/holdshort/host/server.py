"""The far end of a link: answers calls from stdin on stdout, until stdin closes."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from holdshort import __version__
from holdshort.config.places import Places
from holdshort.errors import Refused
from holdshort.host.local import LocalHost
from holdshort.host.protocol import VERSION, frame, signatures, unframe
from holdshort.model.panels import Panel, PanelName, Snapshot
from holdshort.model.wire import encode

PULSE_EVERY = 10


class Server:
    def __init__(self, places: Places, *, read_only: bool, operator: str | None) -> None:
        self._writing = threading.Lock()
        self._host: LocalHost | Refused
        try:
            self._host = LocalHost(places, read_only=read_only, operator=operator)
        except Refused as error:  # said in answer to each call, where the operator will see it
            self._host = error

    def serve(self) -> None:
        self._send({"hello": VERSION, "release": __version__})
        closed = threading.Event()
        threading.Thread(target=self._pulse, args=(closed,), daemon=True).start()
        for line in sys.stdin.buffer:
            with suppress(ValueError):
                if call := unframe(line):
                    threading.Thread(target=self._answer, args=(call,), daemon=True).start()
        closed.set()
        if isinstance(self._host, LocalHost):
            self._host.close()

    def _answer(self, call: dict[str, Any]) -> None:
        number = call.get("call")
        try:
            if isinstance(self._host, Refused):
                raise self._host
            signature = signatures()[call["method"]]
            arguments = [
                msgspec.convert(*pair) for pair in zip(call["arguments"], signature.arguments, strict=True)
            ]
            if signature.progress:
                trim = _unchanged_panels_left_out() if call["method"] == "watch" else lambda value: value
                arguments.append(lambda value: self._send({"call": number, "progress": trim(value)}))
            self._send({"call": number, "result": getattr(self._host, call["method"])(*arguments)})
        except Exception as error:  # the caller waits for an answer, whatever went wrong
            self._send(
                {"call": number, "error": str(error) or repr(error), "exit": getattr(error, "exit_code", 1)}
            )

    def _pulse(self, closed: threading.Event) -> None:
        while not closed.wait(PULSE_EVERY):
            self._send({})

    def _send(self, message: dict[str, Any]) -> None:
        data = memoryview(frame(encode(message)))
        with self._writing, suppress(OSError):
            while data:  # unbuffered, so that a daemon thread holds no lock of stdout's at exit
                data = data[os.write(sys.stdout.fileno(), data) :]


def _unchanged_panels_left_out() -> Callable[[Snapshot], Snapshot]:
    sent: dict[PanelName, Panel] = {}

    def trim(snapshot: Snapshot) -> Snapshot:
        changed = {panel.name: panel for panel in snapshot.panels if sent.get(panel.name) != panel}
        sent.update(changed)
        return msgspec.structs.replace(snapshot, panels=tuple(changed.values()))

    return trim
