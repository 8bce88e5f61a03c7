"""What the Hermes plugin calls: one JSON question on stdin, one answer on stdout."""

import json
import os
import sys

from holdshort.guards.policy.calls import Call, denial, gates_denial
from holdshort.guards.policy.rules import load_rules

GATES_ONLY = "--gates-only"  # the profile is not guarded: the plugin is there for its jobs' gates


def main(paths: list[str], arguments: list[str]) -> int:
    _, state, _ = paths
    profile, home, *flags = arguments
    question = json.load(sys.stdin)
    if os.path.realpath(question.get("home", home)) != os.path.realpath(home):
        home = question["home"]  # the plugin was copied with its profile, and speaks for the copy
        profile = os.path.basename(home)
    if "result" in question:
        from holdshort.guards.policy.searches import search_note

        message = search_note(question["tool"], question["args"], question["result"])
    else:
        decide = gates_denial if GATES_ONLY in flags else denial
        reason = decide(Call(question, paths, profile, home, load_rules(paths)))
        message = reason and f"holdshort: NOT RUN: {reason}"
        if not question.get("canary"):
            os.makedirs(f"{state}/seen", exist_ok=True)
            open(f"{state}/seen/{profile}", "w").close()
    print(json.dumps({"message": message}))
    return 0
