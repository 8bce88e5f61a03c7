"""A real Gitea for one sandbox, on loopback: HTTPS under a throw-away CA, and its own ssh server."""

import getpass
import json
import shutil
import ssl
from functools import cached_property
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pytest

from servers import SSH, accepts
from support import until

PROGRAM, OPENSSL = shutil.which("gitea"), shutil.which("openssl")
USER = "bot"


class Gitea:
    """It ends with its sandbox. Every repository is private, and belongs to USER."""

    def __init__(self, box):
        if not (PROGRAM and OPENSSL and SSH):
            pytest.skip("needs gitea, openssl and ssh; make test-all installs Gitea")
        self.box, self.folder = box, box.root / "gitea"
        self.port, self.ssh_port = box.port(), box.port()
        self.origin = f"https://127.0.0.1:{self.port}"
        self.folder.mkdir()
        self.ca = self._certify()
        self._configure()
        self._admin("migrate")
        account = ("--username", USER, "--email", "bot@example.com", "--must-change-password=false")
        self._admin("admin", "user", "create", *account, "--random-password")
        self.token = self.new_token("all")
        self.start()

    def start(self):
        self.process = self.box.spawn([*self._command, "web"], env=self.box.env | self._env)
        until(lambda: accepts(self.port) and accepts(self.ssh_port), patience=60)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def new_token(self, scopes):
        naming = ("--username", USER, "--token-name", scopes)
        return self._admin("admin", "user", "generate-access-token", *naming, "--scopes", scopes, "--raw")

    def api(self, method, path, **fields):
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        body = json.dumps(fields).encode() if fields else None
        trusting = HTTPSHandler(context=ssl.create_default_context(cafile=self.ca))
        request = Request(f"{self.origin}/api/v1/{path}", body, headers, method=method)
        with build_opener(ProxyHandler({}), trusting).open(request, timeout=60) as reply:
            return json.loads(reply.read() or "null")

    def create(self, name, object_format="sha1"):
        """With one commit, on main."""
        start = {"auto_init": True, "readme": "Default", "object_format_name": object_format}
        self.api("POST", "user/repos", name=name, private=True, **start)

    def url(self, name, over="https"):
        root = self.origin if over == "https" else f"ssh://git@127.0.0.1:{self.ssh_port}"
        return f"{root}/{USER}/{name}.git"

    def login(self, over="https", token=None):
        """Git settings that log in. They name their files in full, so they hold under any HOME."""
        if over == "ssh":
            return {"core.sshCommand": self.ssh_command(self._users_key())}
        saved = self.origin.replace("://", f"://{USER}:{token or self.token}@")
        file = self.box.write(self.folder / "credentials", f"{saved}\n", 0o600)
        return {"http.sslCAInfo": str(self.ca), "credential.helper": f"store --file={file}"}

    def ssh_command(self, key):
        trust = f"-o UserKnownHostsFile={self.folder}/known -o StrictHostKeyChecking=accept-new"
        return f"{SSH} -F /dev/null -o IdentitiesOnly=yes -o IdentityAgent=none {trust} -i {key}"

    def clone(self, name, over="https", folder=None):
        """In the sandbox's HOME, with the login in its own config."""
        settings = (f"--config={key}={value}" for key, value in self.login(over).items())
        return self.box.repos.clone(self.url(name, over), folder or name, *settings)

    def refs(self, name):
        """From its disk, so that no cache stands between a test and the truth."""
        return self.box.refs(self.folder / f"repositories/{USER}/{name}.git")

    def tip(self, name, branch="main"):
        return self.refs(name).get(f"refs/heads/{branch}")

    def keygen(self, path):
        """Returns the public half."""
        self.box.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path, check=True)
        return path.with_suffix(".pub").read_text()

    def _users_key(self):
        key = self.folder / "key"
        if not key.exists():
            self.api("POST", "user/keys", title="sandbox", key=self.keygen(key))
        return key

    @property
    def _command(self):
        return [PROGRAM, "--work-path", str(self.folder), "--config", str(self.folder / "app.ini")]

    @cached_property
    def _env(self):
        """A HOME of its own, and git without the rig's wrapper: a forge does not share its clients' defaults."""
        programs = self.box.run("git", "--exec-path").stdout.strip()
        return {"HOME": str(self.folder), "PATH": f"{programs}:/usr/bin:/bin", "USER": getpass.getuser()}

    def _admin(self, *args):
        result = self.box.run(*self._command, *args, env=self._env)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()

    def _certify(self):
        def issue(name, *flags):
            key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key")
            certificate = ("-x509", "-days", "2", "-subj", f"/CN={name}", "-out", f"{name}.pem")
            self.box.run(OPENSSL, "req", *key, *certificate, *flags, cwd=self.folder, check=True)

        issue("ca", "-addext", "keyUsage=keyCertSign")
        leaf = ("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE")
        issue("server", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
        return self.folder / "ca.pem"

    def _configure(self):
        self.keygen(self.folder / "host")  # or it makes a large RSA key, slowly
        self.box.write(self.folder / "app.ini", f"""
            RUN_USER = {getpass.getuser()}
            [server]
            PROTOCOL = https
            HTTP_ADDR = 127.0.0.1
            HTTP_PORT = {self.port}
            ROOT_URL = {self.origin}/
            CERT_FILE = {self.folder}/server.pem
            KEY_FILE = {self.folder}/server.key
            OFFLINE_MODE = true
            START_SSH_SERVER = true
            BUILTIN_SSH_SERVER_USER = git
            SSH_LISTEN_HOST = 127.0.0.1
            SSH_PORT = {self.ssh_port}
            SSH_SERVER_HOST_KEYS = {self.folder}/host
            [database]
            DB_TYPE = sqlite3
            SQLITE_JOURNAL_MODE = WAL
            SQLITE_TIMEOUT = 20000
            [repository]
            ROOT = {self.folder}/repositories
            ENABLE_PUSH_CREATE_USER = true
            [security]
            INSTALL_LOCK = true
            [oauth2]
            ENABLED = false
            [log]
            MODE = file
            [mirror]
            ENABLED = false
            [actions]
            ENABLED = false
            [cron.update_checker]
            ENABLED = false
        """)  # fmt: skip
