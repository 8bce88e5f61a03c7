"""The two git settings that hand every push to us."""

import json
import shlex
import sys
from collections.abc import Iterable

from holdshort.config.places import Places
from holdshort.guards.entry import VERSION
from holdshort.variables import GUARD_MARKER, STATED_PLACES
from holdshort_probes.git import config_variables
from holdshort_probes.push_rule import HELPER_KEY, LOCAL_PREFIXES, RULE_KEY, Setting, outbidding_rules

CANARY = "holdshort-canary://"  # git has no transport for it, so a push to it reaches us or nobody


_MISSING = "holdshort: NOT PUSHED: the guard is installed, but its interpreter is missing. Tell the operator."


def entry_command(places: Places, guard: str) -> list[str]:
    """Absolute throughout, and deaf to the agent's PYTHONPATH and current folder."""
    return [sys.executable, "-EP", "-m", "holdshort.guards.entry", VERSION, *places.paths, guard]


def push_rule(places: Places) -> dict[str, str]:
    """Set directly, never through an included file: git ignores one that has gone, and the push lands."""
    check = f"test -x {shlex.quote(sys.executable)} || {{ echo {shlex.quote(_MISSING)} >&2; exit 1; }}"
    return {HELPER_KEY: f"!{check}; exec {shlex.join(entry_command(places, 'push'))}", RULE_KEY: ""}


def push_rule_variables(places: Places, first_index: int, users_config: Iterable[Setting]) -> dict[str, str]:
    """The rule for a whole process tree. Local paths are exempt, because test suites push to those."""
    exemptions = [(f"url.{local}.pushInsteadOf", local) for local in LOCAL_PREFIXES]
    settings = [*push_rule(places).items(), *exemptions, *outbidding_rules(users_config)]
    return config_variables(settings, first_index) | {
        "GIT_LFS_SKIP_PUSH": "1",  # or its hook uploads content before approval
        GUARD_MARKER: "1",
        STATED_PLACES: json.dumps(places.paths),
    }
