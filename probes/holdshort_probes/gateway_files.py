"""What a gateway wrote about itself. All of it outlives the process, so all of it is only a claim."""

import os
from contextlib import suppress
from itertools import starmap
from pathlib import Path
from typing import Any

from msgspec import Struct

from holdshort_probes.files import Problem, Unreadable, dig, modified, number, read_json, scalar
from holdshort_probes.times import epoch

STATE = "gateway_state.json"
RECORDS = ("gateway.pid", "gateway.lock", STATE)
HEARTBEAT = "state/gateway.heartbeat"
PAUSE = "ESTOP"


class Record(Struct, frozen=True):
    file: str
    pid: int
    start_ticks: int | None
    program: str | None


class Platform(Struct, frozen=True):
    profile: str | None  # set for a profile that the gateway serves
    name: str
    state: str | None
    error: str | None
    updated_at: float | None
    writer_pid: int | None


class Pause(Struct, frozen=True):
    """What `hermes pause` leaves. That of `default` holds for every profile."""

    profile: str
    at: float
    reason: str | None


class Claims(Struct, frozen=True):
    records: tuple[Record, ...]
    state: str | None
    state_pid: int | None
    state_at: float | None
    exit_reason: str | None
    restart_requested: bool
    platforms: tuple[Platform, ...]
    served: tuple[str, ...]
    code_sha: str | None
    code_version: str | None
    newer: bool  # written by a release after 0.19
    parked: bool
    heartbeat_pid: int | None
    heartbeat_at: float | None
    locked_at: float | None  # when it took its lock, which is after it read its settings
    last_trace_at: float | None
    problems: tuple[Problem, ...]

    @property
    def older(self) -> bool:
        """Written by 0.19. A gateway that has never run is neither older nor newer."""
        return self.state_pid is not None and not self.newer


def read_pause(profile: str, home: Path) -> Pause | None:
    if (at := modified(home / PAUSE)) is None:
        return None
    with suppress(Unreadable):  # an empty file pauses too
        return Pause(profile, at, scalar(dig(read_json(home / PAUSE), "reason")))
    return Pause(profile, at, None)


def read_claims(home: Path) -> Claims:
    documents, problems = {}, []
    for file in (*RECORDS, HEARTBEAT):
        try:
            documents[file] = read_json(home / file)
        except Unreadable as error:
            problems.append(error.problem)
    state, heartbeat = documents.get(STATE), documents.get(HEARTBEAT)
    platforms, served = dig(state, "platforms"), dig(state, "served_profiles")
    traces = [at for file in (STATE, HEARTBEAT) if (at := modified(home / file))]
    return Claims(
        records=tuple(record for file in RECORDS if (record := _record(file, documents.get(file)))),
        state=scalar(dig(state, "gateway_state")),
        state_pid=number(dig(state, "pid")),
        state_at=modified(home / STATE),
        exit_reason=scalar(dig(state, "exit_reason")),
        restart_requested=bool(dig(state, "restart_requested")),
        platforms=tuple(starmap(_platform, platforms.items())) if isinstance(platforms, dict) else (),
        served=tuple(map(str, served)) if isinstance(served, list) else (),
        code_sha=scalar(dig(state, "code_sha")),
        code_version=scalar(dig(state, "code_version")),
        newer=any(dig(state, key) for key in ("hermes_home", "code_version", "code_sha")),
        parked=home.parent.name == "profiles" and os.path.lexists(home / "gateway.parked"),
        heartbeat_pid=number(dig(heartbeat, "pid")),
        heartbeat_at=epoch(dig(heartbeat, "updated_at")),
        locked_at=modified(home / "gateway.lock"),
        last_trace_at=max(traces, default=None),
        problems=tuple(problems),
    )


def _record(file: str, document: Any) -> Record | None:
    pid = number(dig(document, "pid") if isinstance(document, dict) else document)  # once a bare number
    argv = dig(document, "argv")
    program = scalar(argv[0]) if isinstance(argv, list) and argv else None
    return Record(file, pid, number(dig(document, "start_time")), program) if pid else None


def _platform(key: str, entry: Any) -> Platform:
    profile, _, name = key.rpartition(":")
    mounted = "connected" if dig(entry, "ingress_url") else None  # on its host's listener, some give no state
    return Platform(
        profile or None,
        name,
        scalar(dig(entry, "state")) or mounted,
        scalar(dig(entry, "error_message")),
        epoch(dig(entry, "updated_at")),
        number(dig(entry, "writer_pid")),
    )
