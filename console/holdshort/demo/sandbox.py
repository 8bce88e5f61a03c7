"""A throw-away HOME, and the processes that belong to it."""

import fcntl
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

AUTHOR = "Site Bot <bot@example.com>"

_INHERITED = (
    "PATH",
    "TERM",
    "COLORTERM",
    "NO_COLOR",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "SHELL",
    "USER",
    "TMPDIR",
)
_GIT_CONFIG = """\
[user]
name = Site Bot
email = bot@example.com
[init]
defaultBranch = main
templateDir =
[core]
fsync = none
[maintenance]
auto = false
"""


class Sandbox:
    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="holdshort-demo-")).resolve()
        self.home, self.bin = self.root / "home", self.root / "bin"
        self.env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self.env |= {
            "HOME": str(self.home),
            "XDG_RUNTIME_DIR": str(self.root),
            "GIT_CONFIG_NOSYSTEM": "1",
            "PATH": f"{self.bin}:{os.environ['PATH']}",
        }
        self._cleanup = ExitStack()
        # If we are killed, the kernel closes this pipe and drops this lock: the folder and the stand-ins then go.
        self.spawn(["sh", "-c", 'read _; sleep 1; rm -rf "$0"', str(self.root)], stdin=subprocess.PIPE)
        self._cleanup.callback(shutil.rmtree, self.root, ignore_errors=True)
        lifeline = self._cleanup.enter_context((self.root / "lifeline").open("w"))
        fcntl.flock(lifeline, fcntl.LOCK_EX)

        self.write(".gitconfig", _GIT_CONFIG)
        standin = [sys.executable, "-IS", str(Path(__file__).with_name("standin.py")), lifeline.name]
        self.program("hermes", f'exec {shlex.join(standin)} "$@"')
        self.program("holdshort", f'exec {shlex.quote(sys.executable)} -Pm holdshort "$@"')
        # A crontab belongs to the account, not to HOME, so the real one must be kept out of sight.
        self.program(
            "crontab", 'cat "$HOME/.crontab" 2>/dev/null || { echo "no crontab for demo" >&2; exit 1; }'
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def write(self, name: str | Path, text: str, mode: int = 0o644) -> Path:
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", "surrogateescape")
        path.chmod(mode)
        return path

    def program(self, name: str, script: str) -> Path:
        return self.write(self.bin / name, f"#!/bin/sh\n{script}\n", 0o755)

    def run(
        self, *argv: str | Path, cwd: Path | None = None, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        env = self.env | options.pop("env", {})
        defaults = {"capture_output": True, "timeout": 60, "errors": "surrogateescape", "input": ""}
        return subprocess.run(argv, cwd=cwd or self.home, env=env, **defaults | options)  # type: ignore[call-overload, no-any-return]

    def spawn(self, argv: list[str], **options: Any) -> subprocess.Popen[bytes]:
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        settings: dict[str, Any] = {
            "env": self.env,
            "cwd": "/",
            "start_new_session": True,
            **quiet,
            **options,
        }
        process: subprocess.Popen[bytes] = self._cleanup.enter_context(subprocess.Popen(argv, **settings))
        self._cleanup.callback(process.kill)
        return process

    def port(self) -> int:
        """A loopback port that stays ours. It refuses connections until a server of ours listens on it."""
        reserved = self._cleanup.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        return int(reserved.getsockname()[1])
