"""How the store reaches a remote: the approver's environment, and only such settings as log in."""

import os
import re
from contextlib import suppress

from holdshort.model.requests import Push
from holdshort.store.queue import digest_of
from holdshort_probes.confidential import Confidential
from holdshort_probes.git import GitError, config_variables, git, push_addresses, scoped_config
from holdshort_probes.push_rule import PUSH_PREFIX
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
_SSH_VARIABLES = ("GIT_SSH_COMMAND", "GIT_SSH")


class Transport(Confidential, frozen=True):
    url: str
    env: dict[str, str]
    shown: tuple[str, ...]
    # Digests of those that the clone supplies, and so an agent could have set.
    clone_settings: tuple[str, ...]


def sealed_environment(*config: tuple[str, str]) -> dict[str, str]:
    """Ours, with no git config but the given. That also lifts our own push rule."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_CONFIG")}
    return env | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | config_variables(config)


def transport_of(push: Push) -> Transport:
    return transport_for(push.url, push.clone, push.remote)


def transport_for(url: str, clone: str, remote: str, *, given_url: str | None = None) -> Transport:
    """The address is always the recorded one. The clone, while it exists, may only add a login to it."""
    config, shown, from_clone = [], [], set()
    for scope, key, value in _login_settings(clone):
        config.append((key, value))
        # A header is a credential, which may be renewed without making the push another one.
        is_header, source = key.endswith("extraheader"), "clone" if scope in _CLONE_SCOPES else scope
        if source == "clone":
            from_clone.add(digest_of([key, "" if is_header else value]))
        if key != "safe.directory":
            shown.append(f"{key} = {'(hidden)' if is_header else value} ({source})")
    shown += (f"{name} = {os.environ[name]} (environment)" for name in _SSH_VARIABLES if name in os.environ)
    if "://" in url:
        addresses = [given_url] if given_url else _addresses(clone, remote)
        if login := next((each for each in addresses if each != url and without_login(each) == url), None):
            config.append((f"url.{login}.insteadOf", url))
            shown.append("the login in the clone's own address")
    return Transport(url, sealed_environment(*config), tuple(shown), tuple(sorted(from_clone)))


def _login_settings(clone: str) -> list[tuple[str, str, str]]:
    for place in (clone, "/"):
        with suppress(GitError):
            return [entry for entry in scoped_config(place) if _ALLOWED.fullmatch(entry[1])]
    return []


def _addresses(clone: str, remote: str) -> list[str]:
    fetched_from = git(clone, "remote", "get-url", "--all", "--", remote).out.splitlines()
    return [url.removeprefix(PUSH_PREFIX) for url in (*push_addresses(clone, remote), *fetched_from)]
