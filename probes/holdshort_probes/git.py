"""Running git so that it never prompts, takes no optional lock, runs none of a clone's hooks and erases no login."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from holdshort_probes.runner import Result, run

# Set by git for its hooks and helpers; they would point our calls at the caller's repository.
_REPOSITORY_VARIABLES = re.compile(
    r"GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|NAMESPACE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES"
    r"|GRAFT_FILE|SHALLOW_FILE|QUARANTINE_PATH|CONFIG|TRACE\w*)"
)
_WAYS_TO_PROMPT = {"SSH_ASKPASS", "DISPLAY", "WAYLAND_DISPLAY", "VSCODE_GIT_IPC_HANDLE"}
_QUIET = {
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "LC_ALL": "C",
}
# Hooks that are defined in config run whatever hooksPath is.
_HOOK_EVENTS = "reference-transaction post-index-change post-merge post-checkout pre-push pre-auto-gc".split()
_HANDS_OFF = (
    *(
        "core.hooksPath=/dev/null",
        "core.fsmonitor=false",
        "core.alternateRefsCommand=exit",
        "http.saveCookies=false",
    ),
    *(f"hook.{event}.enabled=false" for event in _HOOK_EVENTS),
    # The user's helpers are only asked for a login: after a 401, git would have them erase it.
    "credential.helper=",
    'credential.helper=!f() { test "$1" = get && GIT_CONFIG_PARAMETERS=$HOLDSHORT_GIT_C git credential fill; }; f',
)


class GitError(Exception):
    """Git failed; the message is git's own."""


class GitDir(str):
    """The path of a git folder, not of a work tree. Git 3 enters a bare repository only when it is named so."""


def repository_at(path: str) -> str:
    """For a path that git itself has given us, which may be that of a bare clone."""
    is_bare = os.path.isfile(f"{path}/HEAD") and not os.path.exists(f"{path}/.git")
    return GitDir(path) if is_bare else path


def git_environment(base: Mapping[str, str] | None = None) -> dict[str, str]:
    return {
        name: value
        for name, value in (os.environ if base is None else base).items()
        if name not in _WAYS_TO_PROMPT and not _REPOSITORY_VARIABLES.fullmatch(name)
    } | _QUIET


def git(
    path: str,
    *args: str,
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
    objects: str | None = None,
    **options: Any,
) -> Result:
    """With a GitDir, `cwd` may name the folder that ssh and credential helpers start in.

    `objects` is a folder to read and write objects in, which has the repository's own as its alternate.
    """
    named = ["--git-dir", os.path.abspath(path)] if isinstance(path, GitDir) else []
    ours = () if args[0] == "config" else (word for setting in _HANDS_OFF for word in ("-c", setting))
    env = git_environment(env)
    env["HOLDSHORT_GIT_C"] = env.get("GIT_CONFIG_PARAMETERS", "")  # the caller's own `git -c`
    env |= {"GIT_OBJECT_DIRECTORY": objects} if objects else {}
    return run(["git", "-C", cwd or path, *named, *ours, *args], env=env, **options)


def offline() -> dict[str, str]:
    """Our environment, in which a partial clone does not fetch what it lacks."""
    return os.environ | {"GIT_NO_LAZY_FETCH": "1"}


def git_output(path: str, *args: str, **options: Any) -> str:
    result = git(path, *args, **options)
    if not result.ok:
        raise GitError(result.complaint)
    return result.out.removesuffix("\n")


def toplevel(path: str) -> str | None:
    """The work tree that holds `path`; None outside any. Raises if git could not tell."""
    try:
        return git_output(path, "rev-parse", "--show-toplevel")
    except GitError as error:
        if "not a git repository (or any" in str(error):
            return None
        raise


def commit_ids(path: str, *revisions: str, **options: Any) -> list[str]:
    """Newest first. `^id` leaves out what that commit reaches; one that is not in the repository is skipped."""
    flags = ("--topo-order", "--missing=allow-any", "--ignore-missing", "--stdin")
    wanted = "".join(f"{each}\n" for each in revisions)
    return git_output(path, "rev-list", *flags, stdin=wanted, **options).split()


def push_addresses(path: str, remote: str, env: Mapping[str, str] | None = None) -> list[str]:
    """After git's rewriting."""
    return git(path, "remote", "get-url", "--push", "--all", "--", remote, env=env).out.splitlines()


def author(path: str, env: Mapping[str, str] | None = None) -> str:
    """Who a commit made there would name, as `Name <email>`. Raises if git has nobody."""
    return git_output(path, "var", "GIT_AUTHOR_IDENT", env=env).rsplit(" ", 2)[0]


def author_if_any(path: str, env: Mapping[str, str] | None = None) -> str | None:
    try:
        return author(path, env)
    except GitError:
        return None


def config_count(env: Mapping[str, str]) -> int:
    """How many GIT_CONFIG_KEY_n variables this environment declares."""
    count = env.get("GIT_CONFIG_COUNT", "")
    return int(count) if count.isdigit() else 0


def config_variables(settings: Sequence[tuple[str, str]], first_index: int = 0) -> dict[str, str]:
    variables = {"GIT_CONFIG_COUNT": str(first_index + len(settings))}
    for index, (key, value) in enumerate(settings, first_index):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables


def scoped_config(path: str, env: Mapping[str, str] | None = None) -> list[tuple[str, str, str]]:
    """Scope, key and value of every setting in effect, in the order that git applies them."""
    fields = git_output(path, "config", "--list", "--show-scope", "-z", env=env).split("\0")
    entries = (entry.partition("\n") for entry in fields[1::2])
    return [
        (scope, key, value if has_value else "true")
        for scope, (key, has_value, value) in zip(fields[::2], entries, strict=False)
    ]


def config_in_effect(path: str, env: Mapping[str, str] | None = None) -> list[tuple[str, str]]:
    return [(key, value) for _, key, value in scoped_config(path, env)]


def config_and_own(path: str) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Every setting in effect, and those of the clone's own file, from one reading."""
    scoped = scoped_config(path)
    own = [(key, value) for scope, key, value in scoped if scope == "local"]
    return [(key, value) for _, key, value in scoped], own
