"""Running a clone's `check` on a commit that was approved: it cannot push, and gets none of the operator's logins."""

import os
import pwd
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from holdshort.actions.checkouts import DEPENDENCY_FOLDERS, check_out, relocated
from holdshort.actions.objects import Objects
from holdshort.model.requests import Push
from holdshort.store.database import Store
from holdshort.variables import GUARD_MARKER
from holdshort_probes import landlock
from holdshort_probes.discovery import discover
from holdshort_probes.git import GitError, config_variables
from holdshort_probes.push_rule import HELPER_KEY, RULE_KEY
from holdshort_probes.runner import Result, run

_KEPT_VARIABLES = (
    *("PATH", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ"),
    *("JAVA_HOME", "GOROOT", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
)
# Version managers look for their programs under HOME, unless they are told where.
_TOOL_HOMES = {
    "RUSTUP_HOME": ".rustup",
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "VOLTA_HOME": ".volta",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
}
_LOGINS_BESIDE_PROGRAMS = (".env*", "*credentials*", "auth.json", "config.*", "profiles", "share/keyrings")
_LEAVING_NOTHING_RUNNING = ("/bin/sh", "-c", '"$@"; code=$?; trap "" TERM; kill 0; exit $code', "check")
_NO_PUSH = "!echo 'holdshort: NOT PUSHED: a check may not push' >&2; exit 1; :"


def run_check(
    argv: Sequence[str], commit: str, push: Push, store: Store, output: IO[bytes], deadline: float
) -> Result:
    """`commit` is any in the store of this push."""
    with TemporaryDirectory(prefix="holdshort-check-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        tree = scratch / "checkout"
        try:
            check_out(Objects.of(store, push), commit, push.clone, tree)
        except (GitError, OSError) as error:
            return Result(None, "", f"could not be checked out: {error}")
        env = _environment(scratch)
        env["PATH"] = relocated(env.get("PATH", os.defpath), push.clone, tree)
        words = [relocated(word, push.clone, tree) for word in argv]
        confinement = _confinement(push, store, scratch, _programs(words, env, push.clone))
        whole = [*confinement, *_LEAVING_NOTHING_RUNNING, *words]
        return run(whole, cwd=str(tree), env=env, stdout=output, stderr=output, deadline=deadline)


def _environment(scratch: Path) -> dict[str, str]:
    env = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    for name, usual in _TOOL_HOMES.items():
        if os.path.isdir(folder := os.getenv(name) or Path.home() / usual):
            env[name] = str(folder)
    for name in ("HOME", "TMPDIR"):
        (scratch / name.lower()).mkdir()
        env[name] = str(scratch / name.lower())
    # A test suite may push to repositories of its own.
    exempt = [
        (f"url.{prefix}.pushInsteadOf", prefix) for prefix in (".", f"{scratch}/", f"file://{scratch}/")
    ]
    env |= config_variables([(HELPER_KEY, _NO_PUSH), (RULE_KEY, ""), *exempt])
    # ssh finds its keys through the account, not HOME, and the system's git config may name a keychain.
    return env | {"GIT_SSH_COMMAND": "false", "GIT_CONFIG_NOSYSTEM": "1", GUARD_MARKER: "1"}


def _programs(argv: Sequence[str], env: dict[str, str], clone: str) -> set[Path]:
    """Where the programs that a check may need are installed."""
    named = [*argv, *env["PATH"].split(os.pathsep), *env.values()]
    named += (f"{clone}/{folder}{inner}" for folder in DEPENDENCY_FOLDERS for inner in ("", "/bin/python"))
    return {Path(each) for path in named if os.path.isabs(path) for each in (path, os.path.realpath(path))}


def _confinement(push: Push, store: Store, scratch: Path, programs: set[Path]) -> list[str]:
    if not landlock.is_available():
        return []
    homes, clone = {Path.home()}, Path(push.clone)
    with suppress(KeyError):
        homes.add(Path(pwd.getpwuid(os.getuid()).pw_dir))
    homes.discard(Path("/"))
    projects = {clone, *map(Path, discover(map(str, homes), ()).clones)}
    logins = [*_logins(homes, programs), *(file for home in homes for file in home.glob("*/.env*"))]
    logins += (file for project in projects for file in (project / ".git", *project.glob(".env*")))
    destination = [Path(push.url)] if os.path.isabs(push.url) else []
    return landlock.confinement(
        unreadable=[store.folder, *logins],
        unwritable=[store.folder, clone, *homes, *destination],
        own=scratch,
    )


def _logins(homes: Iterable[Path], programs: set[Path]) -> Iterator[Path]:
    """Any dot file or folder may hold one, except that programs are installed in some."""
    for entry in (entry for home in homes for entry in home.glob(".*")):
        yield from _logins_in(entry, programs)


def _logins_in(entry: Path, programs: set[Path]) -> Iterator[Path]:
    if not any(program.is_relative_to(entry) for program in programs):
        yield entry
    elif entry.name == ".config":  # each of its entries is another program's
        yield from (login for inner in entry.iterdir() for login in _logins_in(inner, programs))
    else:
        yield from (login for pattern in _LOGINS_BESIDE_PROGRAMS for login in entry.glob(pattern))
