"""The control sockets of shared ssh connections: whether to have one, and where."""

import hashlib
import os
import re
import stat
from contextlib import suppress
from typing import Any, NamedTuple

from holdshort_probes.git import git_environment
from holdshort_probes.runner import Result, run

_PLAIN_SSH = re.compile(r"""['"]?(\S*/)?ssh['"]?( |$)""")
_SHELL_SYNTAX = re.compile(r"[;&|<>#`\n]")
_OWN_CONTROL_OPTION = re.compile(r"control(master|path)| -S", re.IGNORECASE)
# In what `ssh -G` prints.
_OWN_CONTROL_PATH = re.compile(r"^controlpath (?!none$)", re.MULTILINE)
_RELATIVE_KEY = re.compile(r"^(identityfile|certificatefile|identityagent) (?![/~]|none$)", re.MULTILINE)


class Login(NamedTuple):
    """How git would reach a server from one clone."""

    command: str  # shell code, as git runs it
    destination: tuple[str, ...]
    clone: str

    def run(self, *options: str, **how: Any) -> Result:
        argv = ["sh", "-c", f'{self.command} "$@"', "ssh", *options, *self.destination]
        return run(argv, cwd=self.clone, env=git_environment(), **how)


def socket_name(login: Login) -> str | None:
    """Named for everything that decides who we log in as. None where sharing is not ours to arrange."""
    if not _PLAIN_SSH.match(login.command) or _SHELL_SYNTAX.search(login.command):
        return None  # a wrapper or a script, which may not pass our options on
    effective = login.run("-G", deadline=5)
    shared_by_user = _OWN_CONTROL_PATH.search(effective.out) or _OWN_CONTROL_OPTION.search(login.command)
    if not effective.ok or shared_by_user or (folder := _private_folder()) is None:
        return None
    clone = login.clone if _RELATIVE_KEY.search(effective.out) else ""
    agent, home = os.getenv("SSH_AUTH_SOCK", ""), os.getenv("HOME", "")
    identity = "\0".join((effective.out, login.command, clone, agent, home))
    return f"{folder}/{hashlib.sha256(os.fsencode(identity)).hexdigest()[:20]}"


def _private_folder() -> str | None:
    folder = f"{os.getenv('XDG_RUNTIME_DIR') or '/tmp'}/holdshort-ssh-{os.getuid()}"
    with suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        status = os.lstat(folder)
        # A socket's path is short, and ssh reads some characters in it as its own.
        usable = len(folder) < 65 and re.fullmatch(r"[\w/.-]+", folder, re.ASCII)
        private = status.st_uid == os.getuid() and not status.st_mode & 0o077
        if usable and private and stat.S_ISDIR(status.st_mode):
            return folder
    return None


def master_answers(path: str) -> bool:
    import socket

    with socket.socket(socket.AF_UNIX) as probe:
        try:
            probe.connect(path)
        except ConnectionRefusedError:  # left by a master that was killed; ssh would not replace it
            with suppress(OSError):
                os.unlink(path)
            return False
        except OSError:
            return False
    return True
