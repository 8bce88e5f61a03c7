"""The one entry point of installed guards. Its arguments are a contract with files already on users' disks:

python -EP -m holdshort.guards.entry v1 CONFIG STATE HOME GUARD [ARGUMENT...]

With only `check`, it loads every guard and exits 0, to show that this install works.
"""

import sys

VERSION = "v1"
GUARDS = {
    "push": "holdshort.guards.remote_helper",
    "gate": "holdshort.guards.job_gate",
    "tool": "holdshort.guards.tool_hook",
}


def main(argv: list[str]) -> int:
    if argv == ["check"]:
        for module in (*GUARDS.values(), "holdshort.guards.policy.shell"):
            __import__(module)
        return 0
    if len(argv) < 5 or argv[0] != VERSION or argv[4] not in GUARDS:
        print("holdshort: NOT DONE: this guard comes from another release; install it again", file=sys.stderr)
        return 1
    # Not importlib, whose own import would be a fifth of what a tool call may cost.
    code: int = __import__(GUARDS[argv[4]], fromlist=["main"]).main(argv[1:4], argv[5:])
    return code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
