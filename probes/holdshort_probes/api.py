"""What a gateway's settings ask of its API server, and whether that server answers."""

import socket
import time
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from holdshort_probes.files import dig, number, scalar
from holdshort_probes.settings import Settings, truthy

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8642
MIN_KEY_LENGTH = 16
HEALTH_DEADLINE = 2.0


class Api(Struct, frozen=True):
    enabled: bool
    host: str
    port: int
    port_is_set: bool
    key_length: int

    @property
    def key_fault(self) -> str | None:
        if self.key_length == 0:
            return "no key is set"
        return f"its key is under {MIN_KEY_LENGTH} characters" if self.key_length < MIN_KEY_LENGTH else None


class Health(Struct, frozen=True):
    at: float
    fault: str | None  # why `/health` gave no 200


def api_settings(settings: Settings, process_env: Mapping[str, str], *, newer: bool = False) -> Api:
    """`newer`: a release after 0.19, which honours more spellings in the YAML and a `false` there."""
    config = settings.config
    variables = {key: str(value) for key, value in config.items() if scalar(value)}
    variables |= {**process_env, **settings.env}
    from_env = {name: variables.get(f"API_SERVER_{name.upper()}") for name in ("host", "port", "key")}

    blocks = [dig(config, "gateway", "platforms", "api_server"), dig(config, "platforms", "api_server")]
    blocks += [dig(config, "gateway", "api_server")] if newer else []
    from_yaml: dict[str, Any] = {}
    for block in (*blocks, config.get("api_server") if newer else None):
        for source in (block if newer else None, dig(block, "extra")):
            from_yaml |= {name: value for name in from_env if (value := scalar(dig(source, name)))}
    flags = [
        flag for block in (*blocks, config.get("api_server")) if (flag := dig(block, "enabled")) is not None
    ]
    yaml_enables = truthy(flags[-1]) if flags else None

    env_enables = truthy(variables.get("API_SERVER_ENABLED")) or bool(from_env["key"])
    first, second = (from_env, from_yaml) if env_enables else (from_yaml, from_env)
    port = number(first.get("port")) or number(second.get("port"))
    return Api(
        enabled=bool(yaml_enables or (env_enables and not (newer and yaml_enables is False))),
        host=first.get("host") or second.get("host") or DEFAULT_HOST,
        port=port or DEFAULT_PORT,
        port_is_set=port is not None,
        key_length=len((first.get("key") or second.get("key") or "").strip()),
    )


def read_health(host: str, port: int) -> Health:
    return Health(time.time(), _health_fault(host, port))


def _health_fault(host: str, port: int) -> str | None:
    """A bare socket, so that no proxy or redirect can answer in the gateway's place."""
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as connection:
            connection.settimeout(HEALTH_DEADLINE)
            connection.connect((address, port))
            connection.sendall(b"GET /health HTTP/1.0\r\nHost: localhost\r\n\r\n")
            reply = connection.recv(4096).split(None, 2)
    except TimeoutError:
        return f"no answer in {HEALTH_DEADLINE:g} s"
    except OSError as error:
        return error.strerror or str(error)
    if len(reply) < 2 or not reply[0].startswith(b"HTTP/"):
        return "the answer is not HTTP"
    return None if reply[1] == b"200" else f"status {reply[1].decode(errors='replace')}"
