"""A stand-in for the `hermes` command: a real process with a real lock and socket, and Hermes's file formats.

It is run as a script, with only the standard library, and ends when its sandbox's owner does.
"""

import _thread
import fcntl
import json
import os
import socket
import sys
import time
from typing import Any

BEAT_EVERY = 30


def save(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(f"{path}.tmp", "w") as file:
        file.write(text)
    os.replace(f"{path}.tmp", path)


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime())


def end_with(lifeline: str) -> None:
    try:
        fcntl.flock(os.open(lifeline, os.O_RDONLY), fcntl.LOCK_SH)
    finally:
        os._exit(0)


def serve(server: socket.socket) -> None:
    while True:
        with server.accept()[0] as connection:
            try:
                connection.recv(4096)
                connection.sendall(b'HTTP/1.0 200 OK\r\n\r\n{"status": "ok"}')
            except OSError:
                continue


def start_api() -> dict[str, Any]:
    with open(".env") as file:
        env = dict(line.strip().split("=", 1) for line in file if "=" in line)
    if not (env.get("API_SERVER_KEY") or env.get("API_SERVER_ENABLED") == "true"):
        return {}
    state, problem = "connected", None
    if len(env.get("API_SERVER_KEY", "")) < 16:
        state, problem = "retrying", "Refusing to start: API_SERVER_KEY is required for the API server"
    else:
        try:
            _thread.start_new_thread(
                serve, (socket.create_server(("127.0.0.1", int(env["API_SERVER_PORT"]))),)
            )
        except OSError:
            state, problem = "fatal", f"Port {env['API_SERVER_PORT']} already in use."
    save(
        "logs/gateway.log",
        f"{now()} INFO Starting gateway\n{now()} {problem or 'INFO API server listening'}\n",
    )
    return {"api_server": {"state": state, "error_message": problem, "updated_at": now()}}


def run_gateway() -> None:
    with open("/proc/self/stat") as file:
        ticks = int(file.read().rpartition(")")[2].split()[19])
    record = {"pid": os.getpid(), "kind": "hermes-gateway", "argv": sys.argv, "start_time": ticks}
    lock = os.open("gateway.lock", os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    os.write(lock, json.dumps(record).encode())
    save("gateway.pid", json.dumps(record))
    state: dict[str, Any] | None = record | {
        "gateway_state": "running",
        "platforms": start_api(),
        "updated_at": now(),
    }
    while True:
        save("state/gateway.heartbeat", json.dumps({"pid": os.getpid(), "updated_at": now()}))
        save("cron/ticker_heartbeat", str(time.time()))
        if state:
            save("gateway_state.json", json.dumps(state))
            print("ready", flush=True)
            state = None
        time.sleep(BEAT_EVERY)


def edit_job(verb: str, job_id: str, *flags: str) -> None:
    changes: dict[str, Any] = {
        flag.lstrip("-"): value or None for flag, value in zip(flags[::2], flags[1::2], strict=True)
    }
    if verb != "edit":
        changes = {"enabled": verb == "resume", "state": "scheduled" if verb == "resume" else "paused"}
    with open("cron/jobs.json") as file:
        jobs = json.load(file)["jobs"]
    save(
        "cron/jobs.json",
        json.dumps({"jobs": [job | changes if job["id"] == job_id else job for job in jobs]}),
    )


if __name__ == "__main__":
    _, lifeline, _, profile, noun, *rest = sys.argv
    _thread.start_new_thread(end_with, (lifeline,))
    os.chdir(os.path.expanduser("~/.hermes" if profile == "default" else f"~/.hermes/profiles/{profile}"))
    run_gateway() if noun == "gateway" else edit_job(*rest)
