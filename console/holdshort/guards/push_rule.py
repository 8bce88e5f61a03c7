"""The two git settings that hand every push to us."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from holdshort.config.load import Places
from holdshort.guards.entry import VERSION

RULE_KEY = "url.holdshort::.pushInsteadOf"  # empty, so it is a prefix of every address
HELPER_KEY = "alias.remote-holdshort"


def entry_command(places: Places, guard: str) -> list[str]:
    """Absolute throughout, and deaf to the agent's PYTHONPATH and current folder."""
    paths = map(str, (places.config, places.state, places.home))
    return [sys.executable, "-EP", "-m", "holdshort.guards.entry", VERSION, *paths, guard]


def places_from(paths: Sequence[str]) -> Places:
    config, state, home = map(Path, paths)
    return Places(config, state, home)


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
        *((f"url.{local}.pushInsteadOf", local) for local in ("/", ".", "file://")),
    ]
    variables = {"GIT_CONFIG_COUNT": str(first_index + len(settings))}
    for index, (key, value) in enumerate(settings, first_index):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables | {"GIT_LFS_SKIP_PUSH": "1"}  # or its hook uploads content before approval


def settings_already_in(env: Mapping[str, str]) -> int:
    count = env.get("GIT_CONFIG_COUNT", "")
    return int(count) if count.isdigit() else 0
