"""What the Hermes plugin calls: one JSON question on stdin, one answer on stdout."""

import json
import os
import sys

from holdshort.guards.policy.calls import Call, denial
from holdshort.guards.policy.rules import load_rules


def main(paths: list[str], arguments: list[str]) -> int:
    (_, state, _), (profile, home), question = paths, arguments, json.load(sys.stdin)
    if "result" in question:
        from holdshort.guards.policy.searches import search_note

        message = search_note(question["tool"], question["args"], question["result"])
    else:
        reason = denial(Call(question, paths, profile, home, load_rules(paths)))
        message = reason and f"holdshort: NOT RUN: {reason}"
        if not question.get("canary"):
            os.makedirs(f"{state}/seen", exist_ok=True)
            open(f"{state}/seen/{profile}", "w").close()
    print(json.dumps({"message": message}))
    return 0
