"""What this host can execute."""

import os
import pwd
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct

from holdshort_probes.runner import pool, run

DEADLINE = 10.0

_VERSION_ARGUMENTS = {
    "go": "version",
    "java": "-version",
    "javac": "-version",
    "ssh": "-V",
    "tmux": "-V",
    "hugo": "version",
}
# Hermes would fetch its own checkout and write a cache; ssh-add would only look for its agent.
_NOT_ASKED = {"hermes", "ssh-add"}
# A tool that fails in any other way is broken, or is a version manager's shim for one that is not installed.
_WANTS_OTHER_ARGUMENTS = re.compile(
    r"usage|-help|-version|(unknown|unrecogni[sz]ed|invalid|illegal|bad) (option|flag|command|argument)",
    re.IGNORECASE,
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Tool(Struct, frozen=True):
    name: str
    path: str | None  # None: absent, or there in name only
    version: str | None
    fault: str | None = None


def read_tool(
    name: str, env: Mapping[str, str], *, cwd: str | None = None, deadline: float = DEADLINE
) -> Tool:
    path = shutil.which(os.path.join(cwd or "", name) if "/" in name else name, path=env.get("PATH"))
    program = os.path.basename(name)
    if path is None or program in _NOT_ASKED:
        return Tool(name, path, None, None if path else "not on PATH")
    result = run([path, _VERSION_ARGUMENTS.get(program, "--version")], cwd=cwd, env=env, deadline=deadline)
    said = _COLOUR.sub("", result.out.strip() or result.err.strip())
    if not (result.ok or _WANTS_OTHER_ARGUMENTS.search(said)):
        return Tool(name, None, None, f"{path} does not run: {(said or result.complaint).splitlines()[0]}")
    lines = said.splitlines() if result.ok else []
    line = next((line for line in lines if version_number(line) and not line.startswith("Picked up")), None)
    return Tool(name, path, line and line.replace('"', "").strip())


def read_tools(names: Iterable[str], env: Mapping[str, str], *, cwd: str | None = None) -> list[Tool]:
    with pool(16) as threads:
        return list(threads.map(lambda name: read_tool(name, env, cwd=cwd), names))


def version_number(line: str | None) -> tuple[int, ...]:
    found = re.search(r"\d+(?:\.\d+)+", line or "") or re.search(r"(?<![A-Za-uw-z\d])\d+", line or "")
    return tuple(map(int, found[0].split("."))) if found else ()


def login_path(env: Mapping[str, str], init_files: Sequence[object] = ()) -> str:
    """The PATH inside an agent's commands: Hermes runs them from a login shell, whatever PATH it was given."""
    files = [str(file) for file in init_files] or ["~/.profile", "~/.bash_profile", "~/.bashrc"]
    script = 'for file; do . "${file/#\\~/$HOME}"; done >/dev/null 2>&1; printf "\\n%s" "$PATH"'
    result = run(["bash", "-lc", script, "bash", *files], env=env, deadline=DEADLINE)
    return result.out.rpartition("\n")[2] if result.ok else env.get("PATH", os.defpath)


def host_line() -> str:
    return run(["uname", "-a"]).out.strip().replace('"', "")


def user_name() -> str:
    with suppress(KeyError):
        return pwd.getpwuid(os.geteuid()).pw_name
    return str(os.geteuid())
