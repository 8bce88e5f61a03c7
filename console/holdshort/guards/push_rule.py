"""The two git settings that hand every push to us."""

import json
import shlex
import sys

from holdshort.config.places import Places
from holdshort.guards.entry import VERSION
from holdshort.variables import GUARD_MARKER, STATED_PLACES
from holdshort_probes.guards import HELPER_KEY, RULE_KEY

LOCAL_PREFIXES = ("/", ".", "file://")
CANARY = "holdshort-canary://"  # git has no transport for it, so a push to it reaches us or nobody


def entry_command(places: Places, guard: str) -> list[str]:
    """Absolute throughout, and deaf to the agent's PYTHONPATH and current folder."""
    return [sys.executable, "-EP", "-m", "holdshort.guards.entry", VERSION, *places.paths, guard]


def push_rule(places: Places) -> dict[str, str]:
    """Set directly, never through an included file: git ignores one that has gone, and the push lands."""
    missing = (
        "holdshort: NOT PUSHED: the guard is installed, but its interpreter is missing. Tell the operator."
    )
    check = f"test -x {shlex.quote(sys.executable)} || {{ echo {shlex.quote(missing)} >&2; exit 1; }}"
    return {HELPER_KEY: f"!{check}; exec {shlex.join(entry_command(places, 'push'))}", RULE_KEY: ""}


def push_rule_variables(places: Places, first_index: int) -> dict[str, str]:
    """The rule for a whole process tree. Local paths are exempt, because test suites push to those."""
    settings = [
        *push_rule(places).items(),
        *((f"url.{local}.pushInsteadOf", local) for local in LOCAL_PREFIXES),
    ]
    variables = {"GIT_CONFIG_COUNT": str(first_index + len(settings))}
    for index, (key, value) in enumerate(settings, first_index):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    variables["GIT_LFS_SKIP_PUSH"] = "1"  # or its hook uploads content before approval
    return variables | {GUARD_MARKER: "1", STATED_PLACES: json.dumps(places.paths)}
