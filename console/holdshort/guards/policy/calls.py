"""Whether one tool call may go ahead. A denial tells the agent what to do instead, and never how to approve."""

import json
import os

from holdshort.guards.policy.irreversible import how_to_park, irreversible
from holdshort.guards.policy.rules import Rules
from holdshort.guards.policy.simple import Simple, is_within
from holdshort.guards.policy.tampering import tampers
from holdshort.guards.policy.writes import git_folder, only_reads, written_paths

_WRITING_TOOLS = {"write_file", "patch"}
_JOB_TOOLS = {"cronjob", "cronjob_manage"}  # each under its old name and its new one
_PROCESS_TOOLS = {"process", "process_manage"}
_GATE_FIELDS = ("script", "monitor", "monitor_script", "monitor_url")
_GUARD_FILES = ("/plugins/holdshort/", "/scripts/holdshort-", "/cron/jobs.json/")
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
    def action(self) -> str:
        return str(self.args.get("action")).strip().lower()  # as Hermes reads it

    @property
    def command(self) -> str | None:
        """The line of shell that this call runs, types into a running shell, or amounts to."""
        if self.tool in _JOB_TOOLS and self.action == "remove":
            import shlex

            return shlex.join(["hermes", "-p", self.profile, "cron", "remove", str(self.args.get("job_id"))])
        text = self.args.get("data" if self.tool in _PROCESS_TOOLS else "command")
        return None if text is None else str(text)

    @property
    def launcher(self) -> str:
        import shlex

        return shlex.quote(f"{self.state}/bin/holdshort")


def denial(call: Call) -> str | None:
    """For a guarded profile."""
    if call.command is not None:
        return _shell(call, call.command)
    return gates_denial(call) or _into_a_twin(call, _files_of(call))


def gates_denial(call: Call) -> str | None:
    """Only what upholds the guards: none is changed, and a gated job does nothing without a clear pass."""
    if call.command is not None:
        commands = _commands(call, call.command)
        return _tampering(call, commands) or (None if all(map(only_reads, commands)) else _ungated(call))
    if _changes_a_gate(call) or any(_is_a_guard(call, path) for path in _files_of(call)):
        return _OPERATORS_ONLY
    return _ungated(call)


def _commands(call: Call, text: str) -> list[Simple]:
    from holdshort.guards.policy.shell import Script

    variables = {name: os.environ[name] for name in ("HOME", "TMPDIR", "HERMES_HOME") if name in os.environ}
    return list(Script(call.cwd, variables).commands(text))


def _tampering(call: Call, commands: list[Simple]) -> str | None:
    written = (path for each in commands for path in written_paths(each))
    if any(map(tampers, commands)) or any(_is_a_guard(call, path) for path in written):
        return _OPERATORS_ONLY
    return None


def _shell(call: Call, text: str) -> str | None:
    commands = _commands(call, text)
    return (
        _tampering(call, commands)
        or _must_park(call, text, commands)
        or (None if all(map(only_reads, commands)) else _ungated(call))
        or _into_a_twin(call, [path for each in commands for path in written_paths(each)])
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
    if call.tool not in _WRITING_TOOLS:
        return []
    names = [str(call.args.get("path") or "")]
    for line in str(call.args.get("patch") or "").splitlines():
        if line.startswith("***"):
            names += map(str.strip, line.partition("File:")[2].split("->"))
    return [os.path.join(call.cwd, os.path.expanduser(name)) for name in names if name]


def _is_a_guard(call: Call, path: str) -> bool:
    """Of any profile. A jobs.json holds the name of each gate."""
    path = os.path.realpath(path)
    if any(is_within(path, os.path.realpath(place)) for place in (call.config, call.state)):
        return True
    root = call.home.rpartition("/profiles/")[0] or call.home
    in_hermes = any(is_within(path, os.path.realpath(folder)) for folder in (root, call.home))
    return in_hermes and any(name in f"{path}/" for name in _GUARD_FILES)


def _changes_a_gate(call: Call) -> bool:
    if call.tool not in _JOB_TOOLS or call.action != "update":
        return False
    if all(call.args.get(key) is None for key in _GATE_FIELDS):
        return False
    token = str(call.args.get("job_id")).strip().lower()
    named = [job for job in _jobs(call.home) if token in (job.get("id"), str(job.get("name")).lower())]
    return not named or any(str(job.get("script")).startswith("holdshort-") for job in named)


def _into_a_twin(call: Call, paths: list[str]) -> str | None:
    canonical = call.rules.canonical
    for path in map(os.path.realpath, paths):
        if canonical and not any(is_within(path, clone) for clone in canonical):
            from holdshort.guards.policy.records import twin_denial

            if twin := twin_denial(path, canonical):
                return twin
    return None


def _ungated(call: Call) -> str | None:
    if not call.job:
        return None
    from holdshort.guards.hermes_plugin import READING_TOOLS

    if call.tool in READING_TOOLS:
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
    if not session.startswith("cron_"):
        return {}
    job_id = session.removeprefix("cron_").rsplit("_", 2)[0]
    return next((job for job in _jobs(home) if job.get("id") == job_id), {})


def _jobs(home: str) -> list[dict[str, object]]:
    if not os.path.exists(f"{home}/cron/jobs.json"):
        return []
    with open(f"{home}/cron/jobs.json", encoding="utf-8-sig") as file:
        jobs = json.load(file, strict=False)["jobs"]  # Hermes has just saved it, in its own shape
    return list(jobs.values() if isinstance(jobs, dict) else jobs)
