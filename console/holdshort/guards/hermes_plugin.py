"""Holdshort's Hermes plugin. It is copied into a profile, and runs in Hermes's own interpreter.

It decides nothing: each tool call goes to the policy that guard.json names. Hermes allows a call when a hook
raises, so every failure here is turned into a denial of the tools that can act.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

DEADLINE = 15
# Any other tool can act, for all we know: Hermes renames its own, and servers add more.
READING_TOOLS = {
    *("read_file", "search_files", "read_terminal", "session_search", "skills_list", "skill_view"),
    *("web_search", "web_extract", "x_search", "vision_analyze", "video_analyze", "browser_snapshot"),
    *("tool_search", "tool_describe", "clarify", "todo", "todo_list"),
}

_FOLDER = Path(__file__).parent
_HOME = _FOLDER.parent.parent
_last_read: dict[str, Any] = {}


def _from_hermes(module: str, name: str, otherwise: Any) -> Any:
    """A function of releases that serve several profiles from one process."""
    try:
        __import__(module)
    except ImportError:
        return otherwise
    return getattr(sys.modules[module], name, otherwise)


def _profiles_environment() -> dict[str, str]:
    """What this profile's commands get. In a gateway that serves several, ours is another profile's."""
    env = dict(os.environ)
    launched_in = env.get("HERMES_HOME") or os.path.expanduser("~/.hermes")
    if os.path.realpath(launched_in) != os.path.realpath(_HOME):
        theirs = ("GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_", "HOLDSHORT_")
        env = {name: value for name, value in env.items() if not name.startswith(theirs)}
        env["HERMES_HOME"] = str(_HOME)
        if env.get("TMPDIR") == env.get("HERMES_SCRATCH_DIR"):  # not one that the user chose
            env["TMPDIR"] = str(_HOME / "cache/scratch")
    env |= _from_hermes("tools.env_passthrough", "scoped_passthrough_additions", dict)(())
    setting = _from_hermes("tools.terminal_scope", "terminal_env", os.getenv)
    return env | {name: setting(name, "") for name in ("TERMINAL_ENV", "TERMINAL_CWD")}


def _ask(command: list[str], **question: Any) -> str | None:
    env = _profiles_environment()
    where = {"cwd": env["TERMINAL_CWD"] or os.getcwd(), "home": str(_HOME)}
    payload = json.dumps(question | where, default=str)
    reply = subprocess.run(
        command, input=payload, capture_output=True, text=True, timeout=DEADLINE, cwd="/", env=env
    )
    if reply.returncode:
        raise RuntimeError(reply.stderr.strip().splitlines()[-1:])
    message: str | None = json.loads(reply.stdout)["message"]
    return message


def _guard() -> Any:
    """Hermes keeps calling a plugin whose files have gone. Only the policy knows whether an operator removed them."""
    try:
        _last_read.update(json.loads((_FOLDER / "guard.json").read_text()))
    except FileNotFoundError:
        return _last_read | {"command": [*_last_read["command"], "--uninstalled"]}
    return _last_read


def before_call(
    tool_name: str = "", args: Any = None, session_id: str = "", **_: Any
) -> dict[str, str] | None:
    may_go_unchecked = tool_name in READING_TOOLS
    try:
        guard = _guard()
        may_go_unchecked |= guard["gates_only"] and not str(session_id).startswith("cron_")
        denial = _ask(guard["command"], tool=tool_name, args=args or {}, session=session_id or "")
    except Exception as error:
        cause = "no answer in time" if isinstance(error, subprocess.TimeoutExpired) else error
        broken = f"holdshort: NOT RUN: the guard could not check this call ({cause}). Report that and stop."
        denial = None if may_go_unchecked else broken
    return {"action": "block", "message": denial} if denial else None


def after_call(tool_name: str = "", args: Any = None, result: Any = None, **_: Any) -> str | None:
    if "search" not in tool_name or not isinstance(result, str) or _guard()["gates_only"]:
        return None
    note = _ask(_guard()["command"], tool=tool_name, args=args or {}, result=result)
    return f"{result}\n{note}" if note else None


def register(ctx: Any) -> None:
    ctx.register_hook("pre_tool_call", before_call)
    ctx.register_hook("transform_tool_result", after_call)
    with suppress(Exception):  # then each call reports it
        _guard()
