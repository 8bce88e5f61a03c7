"""How the store reaches a remote: the approver's environment, and only such settings as log in."""

import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from holdshort.actions.profile_logins import variables_for
from holdshort.model.requests import Push
from holdshort.store.queue import digest_of
from holdshort_probes.confidential import Confidential
from holdshort_probes.git import GitError, config_variables, git, push_addresses, repository_at, scoped_config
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
_CONFIG_FILES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
# What git's object checks may let pass: old tools wrote these, and they can neither hide nor overwrite anything.
HARMLESS_QUIRKS = (
    "badDate badDateOverflow badEmail badFilemode badName badTagName badTimezone missingAuthor missingEmail "
    "missingNameBeforeEmail missingSpaceBeforeDate missingSpaceBeforeEmail missingTaggerEntry multipleAuthors "
    "nullSha1 treeNotSorted zeroPaddedDate zeroPaddedFilemode"
).split()
_CHECKED_FETCH = (
    ("fetch.fsckObjects", "true"),
    *((f"fetch.fsck.{name}", "ignore") for name in HARMLESS_QUIRKS),
)
_LENT = "HOLDSHORT_LENT_"  # hides a profile's variable from all but the programs that log in


class Transport(Confidential, frozen=True):
    url: str
    env: dict[str, str]
    folder: str | None  # the clone, while it exists: settings may name files relative to it
    shown: tuple[str, ...]
    # Digests of those that the clone supplies, and so an agent could have set.
    clone_settings: tuple[str, ...]

    @property
    def options(self) -> dict[str, Any]:
        return {"env": self.env, "cwd": self.folder}


def sealed_environment(*config: tuple[str, str]) -> dict[str, str]:
    """Ours, with no git config but the given. That also lifts our own push rule."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_CONFIG")}
    return env | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | config_variables(config)


def transport_of(push: Push) -> Transport:
    return transport_for(push.url, push.clone, push.remote, profile=push.profile)


def transport_for(
    url: str, clone: str, remote: str, *, profile: str | None = None, given_url: str | None = None
) -> Transport:
    """The address is always the recorded one. The clone, while it exists, may only add a login to it."""
    clone, config, shown, from_clone = repository_at(clone), [], [], set()
    settings = _login_settings(clone)
    lent = variables_for(
        (value for _, key, value in settings if key.endswith(("helper", "command"))), profile
    )
    for scope, key, value in settings:
        config.append((key, _as_in_the_clone(key, value, lent)))
        # A header is a credential, which may be renewed without making the push another one.
        is_header, source = key.endswith("extraheader"), "clone" if scope in _CLONE_SCOPES else scope
        if source == "clone":
            from_clone.add(digest_of([key, "" if is_header else value]))
        if key != "safe.directory":
            shown.append(f"{key} = {'(hidden)' if is_header else value} ({source})")
    shown += (f"{name} = {os.environ[name]} (environment)" for name in _SSH_VARIABLES if name in os.environ)
    shown += (f"{name} (the .env of profile {profile})" for name in lent)
    if "://" in url:
        addresses = [given_url] if given_url else _addresses(clone, remote)
        if login := next((each for each in addresses if each != url and without_login(each) == url), None):
            config.append((f"url.{login}.insteadOf", url))
            shown.append("the login in the clone's own address")
    env = sealed_environment(*_CHECKED_FETCH, *config) | {_LENT + name: value for name, value in lent.items()}
    folder = str(clone) if os.access(clone, os.X_OK) else None
    return Transport(url, env, folder, tuple(shown), tuple(sorted(from_clone)))


def _as_in_the_clone(key: str, value: str, lent: Iterable[str]) -> str:
    """A program that logs in finds the clone and the user's git config, which git itself must not."""
    steps = [f"unset GIT_DIR GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS {' '.join(_CONFIG_FILES)}"]
    steps += (
        f"export {name}={shlex.quote(os.environ[name])}" for name in _CONFIG_FILES if name in os.environ
    )
    steps += (f'export {name}="${_LENT}{name}"' for name in lent)
    unsealing = "; ".join(steps)
    if key == "core.sshcommand":
        return f"{unsealing}; {value}"
    if key.endswith(".helper") and value:
        # Only `get`: after a 401, git would have it erase the user's saved login.
        getting = shlex.quote(f"{_helper_command(value)} get")
        return f'!f() {{ test "$1" = get || return 0; {unsealing}; sh -c {getting}; }}; f'
    return value


def _helper_command(helper: str) -> str:
    if helper.startswith(("!", "/")):
        return helper.removeprefix("!")
    return f"git credential-{helper}"


def _login_settings(clone: str) -> list[tuple[str, str, str]]:
    for place in (clone, "/"):
        with suppress(GitError):
            return [entry for entry in scoped_config(place) if _ALLOWED.fullmatch(entry[1])]
    return []


def _addresses(clone: str, remote: str) -> list[str]:
    fetched_from = git(clone, "remote", "get-url", "--all", "--", remote).out.splitlines()
    return [url.removeprefix(PUSH_PREFIX) for url in (*push_addresses(clone, remote), *fetched_from)]
