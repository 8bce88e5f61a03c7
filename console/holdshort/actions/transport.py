"""How the store reaches a remote: the approver's environment, and only such settings as log in."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field

from holdshort.store.queue import digest_of
from holdshort_probes.git import GitError, config_in_effect, git
from holdshort_probes.guards import PUSH_PREFIX
from holdshort_probes.urls import without_login

# Nothing here can add a ref or an option to a push, or send it to another address.
_ALLOWED = re.compile(
    r"core\.(sshcommand|askpass)|ssh\.variant|safe\.directory"
    r"|credential\.(.+\.)?(helper|username|usehttppath)"
    r"|http\.(.+\.)?(extraheader|cookiefile|proxy|proxyauthmethod|emptyauth|version|postbuffer|pinnedpubkey"
    r"|ssl(cainfo|capath|cert|key|verify|version|backend))",
    re.DOTALL,
)
_CLONE_SCOPES = ("local", "worktree")


@dataclass(frozen=True)
class Transport:
    url: str
    env: dict[str, str] = field(repr=False)
    shown: tuple[str, ...]
    clone_settings: tuple[
        str, ...
    ]  # digests of those that the clone supplies, and so an agent could have set


def sealed_environment(*config: tuple[str, str]) -> dict[str, str]:
    """Ours, with no git config but the given. That also lifts our own push rule."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_CONFIG")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": str(len(config))}
    for index, (key, value) in enumerate(config):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env


def transport_for(url: str, clone: str, remote: str, *, given_url: str | None = None) -> Transport:
    """The address is always the recorded one. The clone, while it exists, may only add a login to it."""
    in_effect = []
    for place in ("/", clone):
        with suppress(GitError):
            in_effect = config_in_effect(place)
    allowed = [(scope, key, value) for scope, key, value in in_effect if _ALLOWED.fullmatch(key)]
    config = [(key, value) for _, key, value in allowed]
    shown = [
        f"{key} = {'(hidden)' if key.endswith('extraheader') else value} ({'clone' if scope in _CLONE_SCOPES else scope})"
        for scope, key, value in allowed
        if key != "safe.directory"
    ]
    shown += [
        f"{name} = {os.environ[name]} (environment)"
        for name in ("GIT_SSH_COMMAND", "GIT_SSH")
        if name in os.environ
    ]
    if "://" in url:
        addresses = [given_url] if given_url else _addresses(clone, remote)
        if login := next((each for each in addresses if each != url and without_login(each) == url), None):
            config.append((f"url.{login}.insteadOf", url))
            shown.append("the login in the clone's own address")
    # A header is a credential, which may be renewed without making the push another one.
    from_clone = [
        digest_of([key, "" if key.endswith("extraheader") else value])
        for scope, key, value in allowed
        if scope in _CLONE_SCOPES
    ]
    return Transport(url, sealed_environment(*config), tuple(shown), tuple(sorted(set(from_clone))))


def _addresses(clone: str, remote: str) -> list[str]:
    listings = (
        git(clone, "remote", "get-url", "--all", *flag, "--", remote).out for flag in (["--push"], [])
    )
    return [line.removeprefix(PUSH_PREFIX) for listing in listings for line in listing.splitlines()]
