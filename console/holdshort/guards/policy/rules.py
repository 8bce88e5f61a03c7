"""The few things that the policy needs from the config."""

import json
import os
from contextlib import suppress

from holdshort import __version__


class Rules:
    def __init__(self, deny: list[str], allow: list[str], canonical: list[str], manifest: str | None) -> None:
        self.deny, self.allow, self.canonical, self.manifest = deny, allow, canonical, manifest


def load_rules(paths: list[str]) -> Rules:
    """Validating the config costs more than a whole tool call may, so it is done once for each edit."""
    config, state, _ = paths
    stamp: list[object] = [__version__, *paths]
    with suppress(FileNotFoundError):
        status = os.stat(config)
        stamp += [status.st_ino, status.st_size, status.st_ctime_ns]
    with suppress(OSError, ValueError, KeyError), open(f"{state}/policy.json") as file:
        if (kept := json.load(file))["stamp"] == stamp:
            return Rules(**kept["rules"])
    if not os.path.isdir(state):
        raise SystemExit(f"the state folder {state} is gone")
    return _derive(paths, stamp)


def _derive(paths: list[str], stamp: list[object]) -> Rules:
    from holdshort.atomic import write_atomically
    from holdshort.config.load import load_config
    from holdshort.config.places import places_from

    config = load_config(places_from(paths))
    policy, manifest = config.file.policy, config.file.toolchain.manifest
    rules = Rules(
        list(policy.deny), list(policy.allow), config.canonical, manifest and config.expand(manifest)
    )
    write_atomically(
        config.places.state / "policy.json", json.dumps({"stamp": stamp, "rules": vars(rules)}).encode()
    )
    return rules
