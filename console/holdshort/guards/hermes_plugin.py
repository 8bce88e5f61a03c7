"""Holdshort's Hermes plugin. It is copied into a profile, and runs in Hermes's own interpreter.

It decides nothing: each tool call goes to the policy that guard.json names. Hermes allows a call when a hook
raises, so every failure here is turned into a denial of the tools that can act.
"""

import json
import os
import subprocess
from typing import Any

DEADLINE = 15
ACTING_TOOLS = {"terminal", "write_file", "patch", "execute_code", "process", "cronjob", "delegate_task"}


def _ask(**question: Any) -> str | None:
    with open(os.path.join(os.path.dirname(__file__), "guard.json")) as file:
        command = json.load(file)["command"]
    payload = json.dumps({**question, "cwd": os.getenv("TERMINAL_CWD") or os.getcwd()}, default=str)
    reply = subprocess.run(command, input=payload, capture_output=True, text=True, timeout=DEADLINE, cwd="/")
    if reply.returncode:
        raise RuntimeError(reply.stderr.strip().splitlines()[-1:])
    message: str | None = json.loads(reply.stdout)["message"]
    return message


def before_call(
    tool_name: str = "", args: Any = None, session_id: str = "", **_: Any
) -> dict[str, str] | None:
    try:
        denial = _ask(tool=tool_name, args=args or {}, session=session_id or "")
    except Exception as error:
        cause = "no answer in time" if isinstance(error, subprocess.TimeoutExpired) else error
        broken = f"holdshort: NOT RUN: the guard could not check this call ({cause}). Report that and stop."
        denial = broken if tool_name in ACTING_TOOLS else None
    return {"action": "block", "message": denial} if denial else None


def after_call(tool_name: str = "", args: Any = None, result: Any = None, **_: Any) -> str | None:
    if "search" not in tool_name or not isinstance(result, str):
        return None
    note = _ask(tool=tool_name, args=args or {}, result=result)
    return f"{result}\n{note}" if note else None


def register(ctx: Any) -> None:
    ctx.register_hook("pre_tool_call", before_call)
    ctx.register_hook("transform_tool_result", after_call)
