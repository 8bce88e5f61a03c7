"""What a host and its profiles are made of, for setting them side by side."""

import os
import re
import time
from collections import defaultdict

from holdshort.model.traits import Traits
from holdshort.secret_values import may_name_a_secret
from holdshort.secrets import MASK, redact
from holdshort.store.database import Store
from holdshort.survey.guards import job_guards, profile_guards
from holdshort.survey.hermes import Hermes
from holdshort.survey.history import chronicle_toolchain
from holdshort.survey.panels import Survey
from holdshort.survey.toolchain import measure_manifest
from holdshort.text import short, tilde
from holdshort.verdicts.twins import by_remote
from holdshort_probes.clones import read_clone
from holdshort_probes.hermes_code import hermes_version
from holdshort_probes.runner import current_scope, pool
from holdshort_probes.settings import Settings

_OURS = re.compile(r"GIT_CONFIG_\w+|HOLDSHORT_\w+|GIT_LFS_SKIP_PUSH")


def read_traits(survey: Survey) -> Traits:
    hermes, config = survey.hermes, survey.config
    with pool(4) as threads:
        home = str(config.places.home)
        measuring = threads.submit(measure_manifest, config.file.toolchain.tools, os.environ, home)
        groups = by_remote(threads.map(read_clone, sorted(survey.choose_clones())))
    manifest = measuring.result()
    if not current_scope().cancelled:  # or every tool would look absent
        chronicle_toolchain(manifest, survey.store, time.time())
    host = {"hermes": _version(hermes) or "not found"}
    host |= {f"tool {tool.name}": tool.version or "present" for tool in manifest.tools if tool.path}
    for remote, clones in groups.items():
        host[f"HEAD of {tilde(remote)}"] = ", ".join(sorted({short(clone.head) for clone in clones}))
        if any(guarded := [clone.guarded for clone in clones]):
            host[f"guard on {tilde(remote)}"] = "guarded" if all(guarded) else "some clones"
    return Traits(host, _profiles(hermes, survey.store))


def _version(hermes: Hermes) -> str | None:
    """What is installed. Behind a launcher that is a script, only a running gateway can tell."""
    running = [each.claims for each in hermes.gateways.gateways if each.process]
    programs = [record.program for claims in running for record in claims.records if record.program]
    claimed = (claims.code_version for claims in running if claims.code_version not in (None, "unknown"))
    return hermes_version(hermes.listing.root, programs) or next(claimed, None)


def _profiles(hermes: Hermes, store: Store) -> dict[str, dict[str, str]]:
    profiles = {name: _settings(settings) for name, settings in hermes.settings.items()}
    for name, profile_guard in profile_guards(hermes, store).items():
        profiles[name]["guard"] = profile_guard.label
    gated = defaultdict(list)
    for key, guard in job_guards(hermes, store).items():
        gated[key.partition("/")[0]].append(guard.pass_name or "broken")
    for name in gated.keys() & profiles.keys():
        profiles[name]["gated jobs"] = ", ".join(sorted(gated[name]))
    return profiles


def _settings(settings: Settings) -> dict[str, str]:
    values = {"model": settings.model or "", "provider": settings.provider or ""}
    values |= {
        os.path.basename(problem.path): f"unreadable: {problem.cause}" for problem in settings.problems
    }
    for key, value in settings.flat_config.items():
        if key not in ("model", "model.default", "model.provider", "provider"):
            as_typed = value.replace(", ", " ")  # a list can hold a flag, then its value
            secret = may_name_a_secret(key) or MASK in redact(as_typed)
            values[key] = "set" if secret and value else value
    # Any of a .env may be a secret, whatever it is called.
    values |= {
        f".env {name}": "set" for name, value in settings.env.items() if value and not _OURS.fullmatch(name)
    }
    return {key: value for key, value in values.items() if value}
