"""Real servers on loopback: sshd, git over HTTP with a password, a web page, and one that never answers."""

import base64
import getpass
import os
import shutil
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import until

SSH, SSHD = shutil.which("ssh"), shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:/usr/bin")


def accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


class Sshd:
    """Each alias has a key of its own, and that key decides which sandbox's HOME it logs in to."""

    def __init__(self, box, more_config=""):
        if not (SSH and SSHD):
            pytest.skip("needs openssh-server")
        self.box, self.port, self.folder = box, box.port(), box.root / "sshd"
        self.log = self.folder / "log"
        self.folder.mkdir()
        host_key = self.keygen("host")
        box.write(self.folder / "config", f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {host_key}
            AuthorizedKeysFile {self.folder}/authorized
            PidFile none
            StrictModes no
            UsePAM no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            PermitUserEnvironment yes
            PermitUserRC no
            PrintMotd no
            PrintLastLog no
            {more_config}
        """)  # fmt: skip
        box.write(self.folder / "known", f"sandbox {host_key.with_suffix('.pub').read_text()}")
        # ssh finds ~ through the account, not HOME.
        box.program("ssh", f'exec {SSH} -F "$HOME/.ssh/config" "$@"')
        for service in ("upload-pack", "receive-pack"):  # of the git that made the repositories
            box.program(f"git-{service}", f'exec git {service} "$@"')
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        self.process = box.spawn([SSHD, "-D", "-f", f"{self.folder}/config", "-E", str(self.log)])
        until(lambda: accepts(self.port))
        self.add("forge")

    def keygen(self, name):
        self.box.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name, check=True)
        return self.folder / name

    def authorize(self, key, target=None):
        env = (target or self.box).env
        options = ",".join(
            f'environment="{name}={env[name]}"' for name in ("HOME", "PATH", "GIT_CONFIG_NOSYSTEM")
        )
        with (self.folder / "authorized").open("a") as file:
            file.write(f'{options},environment="LANG=C.UTF-8" {key.with_suffix(".pub").read_text()}')

    def add(self, alias, target=None, *, authorized=True, port=None):
        key = self.keygen(alias)
        if authorized:
            self.authorize(key, target)
        config = self.box.home / ".ssh/config"
        self.box.write(config, (config.read_text() if config.exists() else "") + f"""
            Host {alias}
              HostName 127.0.0.1
              Port {port or self.port}
              User {getpass.getuser()}
              IdentityFile {key}
              IdentitiesOnly yes
              IdentityAgent none
              HostKeyAlias sandbox
              UserKnownHostsFile {self.folder}/known
        """)  # fmt: skip
        return key

    @property
    def logins(self):
        return self.log.read_text().count("Accepted publickey")


@contextmanager
def serving(answer):
    """`answer(handler, body)` returns a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            for header in {**headers, "Content-Length": len(body)}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class GitOverHttp:
    def __init__(self, box):
        self.box, self.password, self.public_reads, self.refusals = box, "hunter2-hunter2", False, 0
        self.errors = {}  # the status to answer with, by how the request's path ends
        self._serving = serving(self._answer)

    def __enter__(self):
        self.port = self._serving.__enter__()
        return self

    def __exit__(self, *error):
        self._serving.__exit__(*error)

    def url(self, remote, login=""):
        return f"http://{login}127.0.0.1:{self.port}/{remote.name}"

    def _answer(self, request, body):
        expected = "Basic " + base64.b64encode(f"bot:{self.password}".encode()).decode()
        if request.headers["Authorization"] != expected and not (
            self.public_reads and "receive" not in request.path
        ):
            self.refusals += 1
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        if status := next((code for end, code in self.errors.items() if request.path.endswith(end)), None):
            self.refusals += 1
            return status, {"Content-Type": "text/plain"}, b"The proxy says no\n"
        path, _, query = request.path.partition("?")
        env = {
            "GIT_PROJECT_ROOT": str(self.box.root / "remotes"),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": request.command,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "bot",
        }
        head, _, reply = self.box.run(
            "git", "http-backend", env=env, input=body, errors=None
        ).stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, reply


@contextmanager
def silent_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]
