"""Logins that only the asking profile's `.env` holds. They are read when needed, and never stored."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from holdshort.model.requests import Push
from holdshort.survey.hermes import Hermes
from holdshort.text import some
from holdshort_probes.files import Unreadable
from holdshort_probes.remotes import is_missing, refuses_login

_NAMED = re.compile(r"\$\{?([A-Za-z_]\w*)", re.ASCII)
_READ_BY_HELPER = {
    "gh": ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    "glab": ("GITLAB_TOKEN",),
}
_MAY_LOG_IN = re.compile(r"^GIT_(ASKPASS|SSH)|(?<!BOT_)TOKEN$|_PAT$|PASSWORD$")


def variables_for(commands: Iterable[str], profile: str | None) -> dict[str, str]:
    """Those that these commands are known to read, and that our own environment lacks."""
    names = set()
    for command in commands:
        names.update(_NAMED.findall(command))
        if tool := re.search(r"\b(gh|glab)['\"]? auth git-credential", command):
            names.update(_READ_BY_HELPER[tool[1]])
    env = _only_in(profile) if names else {}
    return {name: env[name] for name in sorted(names) if name in env}


def login_remedy(push: Push, complaint: str) -> str:
    """To follow the reason that a remote gave. A private repository is "not found" without a login."""
    if not (refuses_login(complaint) or is_missing(complaint)):
        return ""
    names = sorted(filter(_MAY_LOG_IN.search, _only_in(push.profile)))
    if not names:
        return ""
    cause = f"the .env of profile {push.profile} sets {some(names)}, and your environment does not"
    return f" ({cause}: if the agent logs in with that, export it and try again)"


def _only_in(profile: str | None) -> dict[str, str]:
    if profile and (home := Hermes().home_of(profile)):
        from holdshort_probes.envfile import read_env

        with suppress(Unreadable):
            return {
                name: value for name, value in read_env(home.path / ".env").items() if not os.getenv(name)
            }
    return {}
