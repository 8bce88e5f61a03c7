"""Whether one tool call may go ahead. A denial tells the agent what to do instead, and never how to approve."""

import json
import os

from holdshort.guards.policy.irreversible import how_to_park, irreversible
from holdshort.guards.policy.rules import Rules
from holdshort.guards.policy.simple import Simple, is_within
from holdshort.guards.policy.tampering import tampers
from holdshort.guards.policy.writes import git_folder, only_reads, written_paths

_WRITING_TOOLS = {"write_file", "patch"}
_OPAQUE_TOOLS = {"execute_code", "delegate_task"}  # they can write, and we cannot see where
_OPERATORS_ONLY = (
    "deciding on parked actions and changing guards is for the operator. Report what you need, and stop."
)


class Call:
    def __init__(
        self, question: dict[str, object], paths: list[str], profile: str, home: str, rules: Rules
    ) -> None:
        args = question["args"]
        self.tool = str(question["tool"])
        self.args: dict[str, object] = args if isinstance(args, dict) else {}
        self.config, self.state, _ = paths
        self.profile, self.home, self.rules = profile, home, rules
        self.job = _job_of(str(question.get("session")), home)
        self.workdir = str(self.job.get("workdir") or question["cwd"])
        asked_for = os.path.expanduser(str(self.args.get("workdir") or ""))
        self.cwd = os.path.normpath(os.path.join(self.workdir, asked_for))

    @property
    def launcher(self) -> str:
        import shlex

        return shlex.quote(f"{self.state}/bin/holdshort")


def denial(call: Call) -> str | None:
    if call.tool == "terminal":
        return _shell(call, str(call.args.get("command", "")))
    if call.tool == "cronjob" and call.args.get("action") == "remove":
        import shlex

        same_by_hand = ["hermes", "-p", call.profile, "cron", "remove", str(call.args.get("job_id"))]
        return _shell(call, shlex.join(same_by_hand))
    if call.tool == "cronjob" and call.args.get("action") == "update" and "script" in call.args:
        return _OPERATORS_ONLY
    if call.tool in _WRITING_TOOLS:
        return _ungated(call) or _misplaced(call, _files_of(call))
    return _ungated(call) if call.tool in _OPAQUE_TOOLS else None


def _shell(call: Call, text: str) -> str | None:
    from holdshort.guards.policy.shell import Script

    variables = {name: os.environ[name] for name in ("HOME", "TMPDIR", "HERMES_HOME") if name in os.environ}
    commands = list(Script(call.cwd, variables).commands(text))
    if any(map(tampers, commands)):
        return _OPERATORS_ONLY
    return (
        _must_park(call, text, commands)
        or (None if all(map(only_reads, commands)) else _ungated(call))
        or _misplaced(call, [path for each in commands for path in written_paths(each)])
        or _unguarded_push(call, commands)
        or _absent(call, commands)
    )


def _must_park(call: Call, text: str, commands: list[Simple]) -> str | None:
    for command in commands:
        if deed := irreversible(command, call.rules, call.workdir):
            denied = f"{deed} cannot be undone, so it waits for an operator. None of this call was run."
            return f"{denied} {how_to_park(text, command.place, call.launcher)}"
    return None


def _unguarded_push(call: Call, commands: list[Simple]) -> str | None:
    for command in commands:
        if command.matches("git push"):
            from holdshort.guards.policy.records import backend_denial, escape_denial

            if not any(map(command.matches, call.rules.allow)) and (elsewhere := backend_denial(call.home)):
                return elsewhere
            # A folder that only the shell knows is most often this clone's own top.
            if escape := escape_denial(git_folder(command) or call.cwd, command.operands):
                return escape
    return None


def _files_of(call: Call) -> list[str]:
    names = [str(call.args.get("path") or "")]
    for line in str(call.args.get("patch") or "").splitlines():
        if line.startswith("***"):
            names += map(str.strip, line.partition("File:")[2].split("->"))
    return [os.path.join(call.cwd, os.path.expanduser(name)) for name in names if name]


def _misplaced(call: Call, paths: list[str]) -> str | None:
    ours, canonical = (call.config, call.state, f"{call.home}/plugins/holdshort"), call.rules.canonical
    for path in map(os.path.realpath, paths):
        is_gate = path.startswith(os.path.realpath(f"{call.home}/scripts/holdshort-"))
        if is_gate or any(is_within(path, os.path.realpath(place)) for place in ours):
            return _OPERATORS_ONLY
        if canonical and not any(is_within(path, clone) for clone in canonical):
            from holdshort.guards.policy.records import twin_denial

            if twin := twin_denial(path, canonical):
                return twin
    return None


def _ungated(call: Call) -> str | None:
    if not call.job:
        return None
    from holdshort.guards.policy.records import gate_denial

    return gate_denial(call.state, call.profile, call.job, call.launcher)


def _absent(call: Call, commands: list[Simple]) -> str | None:
    if not (call.rules.manifest and os.path.isfile(call.rules.manifest)) or any(
        map(_may_add_tools, commands)
    ):
        return None
    with open(call.rules.manifest, encoding="utf-8-sig") as file:
        absent = {tool["name"] for tool in json.load(file)["tools"] if not tool.get("path")}
    for command in commands:
        if command.words and (name := command.words[0]) in absent:
            from holdshort.guards.policy.records import still_absent

            if still_absent(name, command.cwd):
                return f"{name} is absent from this host. Do not work round it: say that it is missing, and stop."
    return None


def _may_add_tools(command: Simple) -> bool:
    return "PATH" in command.altered or command.program in ("source", ".") or "install" in command.words


def _job_of(session: str, home: str) -> dict[str, object]:
    """A hook's session id names the right job, unlike the variables that a command sees."""
    if not session.startswith("cron_") or not os.path.exists(f"{home}/cron/jobs.json"):
        return {}
    job_id = session.removeprefix("cron_").rsplit("_", 2)[0]
    with open(f"{home}/cron/jobs.json", encoding="utf-8-sig") as file:
        jobs = json.load(file, strict=False)["jobs"]  # Hermes has just saved it, in its own shape
    listed = jobs.values() if isinstance(jobs, dict) else jobs
    return next((job for job in listed if job.get("id") == job_id), {})
