"""Who is asking, and whether that is an agent."""

import os

from holdshort.model.requests import Asker
from holdshort.passes.callers import STATED_JOB
from holdshort.passes.identity import STATED_PROFILE
from holdshort_probes.hermes import profile_named_by
from holdshort_probes.toolchain import user_name

GUARD_MARKER = "HOLDSHORT_GUARD"
AGENT_MARKERS = (GUARD_MARKER, "HERMES_CRON_SESSION", "HERMES_SESSION_ID", "HERMES_REAL_HOME")


def current_asker(reason: str | None = None) -> Asker:
    hermes_home = os.getenv("HERMES_HOME", "").strip()
    profile = os.getenv(STATED_PROFILE) or (profile_named_by(hermes_home) if hermes_home else None)
    return Asker(
        user_name(),
        os.uname().nodename,
        profile,
        os.getenv(STATED_JOB),
        reason or os.getenv("HOLDSHORT_REASON"),
    )


def operator_name() -> str:
    return f"{os.getenv('SUDO_USER') or user_name()}@{os.uname().nodename}"


def inside_agent() -> bool:
    """Ancestors count, so that `env -u` or `env -i` does not shake the markers off."""
    from holdshort_probes.kernel import lineage

    environments = (os.environ, *(process.env for process in lineage()[1:]))
    return any(env.get(marker) for env in environments for marker in AGENT_MARKERS)
