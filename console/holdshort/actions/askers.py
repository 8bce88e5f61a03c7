"""Who is asking, and whether that is an agent."""

import os
import re
import sys

from holdshort.errors import Refused
from holdshort.model.requests import Asker
from holdshort.passes.callers import current_job, profile_of
from holdshort.variables import GUARD_MARKER, STATED_REASON
from holdshort_probes.toolchain import user_name

AGENT_MARKERS = (GUARD_MARKER, "HERMES_CRON_SESSION", "HERMES_SESSION_ID", "HERMES_REAL_HOME")
_STARTS_AGENTS = re.compile(r"(\S+ )?(\S*/)?hermes( |$)|.* hermes_cli\b|.*holdshort .*guard run ")


def current_asker(reason: str | None = None) -> Asker:
    job = current_job()
    profile = job.partition("/")[0] if job else profile_of(os.environ)
    return Asker(user_name(), os.uname().nodename, profile, job, reason or os.getenv(STATED_REASON))


def operator_name() -> str:
    return f"{os.getenv('SUDO_USER') or user_name()}@{os.uname().nodename}"


def require_operator(*, read_only: bool) -> None:
    if read_only:
        raise Refused("refused: this is read-only mode")
    if cause := _why_not_an_operator():
        raise Refused(f"refused: {cause}, and only an operator decides. Report it and stop.")


def _why_not_an_operator() -> str | None:
    """Ancestors count, so that `env -u` or `env -i` does not shake the markers off."""
    from holdshort_probes.kernel import command_line, lineage

    processes = lineage()
    ancestors = processes[1:]
    environments = (os.environ, *(process.env for process in ancestors))
    if any(env.get(marker) for env in environments for marker in AGENT_MARKERS):
        return "this runs inside an agent"
    if not processes:
        return "this system does not show whether this runs inside an agent"
    # Linux hides only a privileged process's environment, such as sshd's. Other systems hide a shell's too.
    if sys.platform != "linux" and any(_STARTS_AGENTS.match(command_line(each.pid)) for each in ancestors):
        return "this runs inside an agent"
    return None
