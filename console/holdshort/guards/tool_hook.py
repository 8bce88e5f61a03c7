"""What the Hermes plugin calls: one JSON question on stdin, one answer on stdout."""

import json
import os
import sys

from holdshort.guards.policy.calls import Call, denial, gates_denial
from holdshort.guards.policy.rules import load_rules
from holdshort.variables import GUARD_MARKER

MOST_CALLERS = 200
GATES_ONLY = "--gates-only"  # the profile is not guarded: the plugin is there for its jobs' gates


def main(paths: list[str], arguments: list[str]) -> int:
    _, state, _ = paths
    profile, home, *flags = arguments
    question = json.load(sys.stdin)
    if os.path.realpath(question.get("home", home)) != os.path.realpath(home):
        home = question["home"]  # the plugin was copied with its profile, and speaks for the copy
        profile = os.path.basename(home)
    if "--uninstalled" in flags and _was_released(state, profile):
        message = None
    elif "result" in question:
        from holdshort.guards.policy.searches import search_note

        message = search_note(question["tool"], question["args"], question["result"])
    else:
        decide = gates_denial if GATES_ONLY in flags else denial
        reason = decide(Call(question, paths, profile, home, load_rules(paths)))
        message = reason and f"holdshort: NOT RUN: {reason}"
        if not question.get("canary"):
            in_force = "home" in question and (GATES_ONLY in flags or GUARD_MARKER in os.environ)
            _note_call(f"{state}/seen", profile, in_force=in_force)
    print(json.dumps({"message": message}))
    return 0


def _was_released(state: str, profile: str) -> bool:
    from holdshort.guards.policy.records import has_guards

    return not has_guards(state, profile)


def _note_call(folder: str, profile: str, *, in_force: bool) -> None:
    """With the latest Hermes processes in which today's guard is whole, since those need no restart."""
    os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/{profile}", "a+") as file:
        file.seek(0)
        pids = file.read().split()
        if in_force and (caller := str(os.getppid())) not in pids:
            file.truncate(0)
            file.write(" ".join([*pids[-MOST_CALLERS:], caller]))
    os.utime(f"{folder}/{profile}")
