"""Whether one tool call may go ahead. A denial tells the agent what to do instead, and never how to approve."""

import json
import os

from holdshort.guards.policy.rules import Rules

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
        self.paths, self.profile, self.home, self.rules = paths, profile, home, rules
        self.job = _job_of(str(question.get("session")), home)
        self.folder = str(self.job.get("workdir") or question["cwd"])
        self.cwd = os.path.join(self.folder, os.path.expanduser(str(self.args.get("workdir") or "")))

    @property
    def launcher(self) -> str:
        import shlex

        return shlex.quote(f"{self.paths[1]}/bin/holdshort")


def denial(call: Call) -> str | None:
    if call.tool == "terminal":
        return _shell(call, str(call.args.get("command", "")))
    if call.tool == "cronjob" and call.args.get("action") == "remove":
        import shlex

        return _shell(
            call, shlex.join(["hermes", "-p", call.profile, "cron", "remove", str(call.args.get("job_id"))])
        )
    if call.tool == "cronjob" and call.args.get("action") == "update" and "script" in call.args:
        return _OPERATORS_ONLY
    if call.tool in _WRITING_TOOLS:
        return _ungated(call) or _misplaced(call, _files_of(call))
    return _ungated(call) if call.tool in _OPAQUE_TOOLS else None


def _shell(call: Call, text: str) -> str | None:
    from holdshort.guards.policy import commands
    from holdshort.guards.policy.shell import Script

    variables = {name: os.environ[name] for name in ("HOME", "TMPDIR", "HERMES_HOME") if name in os.environ}
    simple = list(Script(os.path.normpath(call.cwd), variables).commands(text))
    rules = [rule for rule in (*commands.IRREVERSIBLE, *call.rules.deny) if rule not in call.rules.allow]
    for command in simple:
        if commands.tampers(command):
            return _OPERATORS_ONLY
        rule = commands.irreversible(command, rules, [call.folder])
        if rule and not any(commands.matches(allowed, command) for allowed in call.rules.allow):
            lead = "env " if "=" in command.source.split()[0] else ""
            return (
                f"{rule} cannot be undone, so it waits for an operator. None of this call was run. From the same "
                f"folder, run this line instead, then report the id that it prints:\n"
                f"{call.launcher} park -- {lead}{command.source}"
            )
    if not all(map(commands.only_reads, simple)) and (ungated := _ungated(call)):
        return ungated
    changes_path = any(
        "PATH" in each.dropped or each.program in ("source", ".") or "install" in each.words
        for each in simple
    )
    programs = [] if changes_path else [(each.words[0], each.cwd) for each in simple if each.words]
    return _misplaced(call, [path for each in simple for path in commands.written_paths(each)]) or _absent(
        call, programs
    )


def _files_of(call: Call) -> list[str]:
    headers = (
        line
        for line in str(call.args.get("patch") or "").splitlines()
        if line.startswith("***") and "File:" in line
    )
    names = [
        str(call.args.get("path") or ""),
        *(name.strip() for line in headers for name in line.partition("File:")[2].split("->")),
    ]
    return [os.path.join(call.cwd, os.path.expanduser(name)) for name in names if name]


def _misplaced(call: Call, paths: list[str]) -> str | None:
    config, state, _ = call.paths
    ours = (config, state, f"{call.home}/plugins/holdshort")
    for path in map(os.path.realpath, paths):
        is_gate = path.startswith(os.path.realpath(f"{call.home}/scripts/holdshort-"))
        if is_gate or any(f"{path}/".startswith(f"{os.path.realpath(place)}/") for place in ours):
            return _OPERATORS_ONLY
        if call.rules.canonical and not any(
            f"{path}/".startswith(f"{clone}/") for clone in call.rules.canonical
        ):
            from holdshort.guards.policy.records import twin_denial

            if twin := twin_denial(path, call.rules.canonical):
                return twin
    return None


def _ungated(call: Call) -> str | None:
    if not call.job:
        return None
    from holdshort.guards.policy.records import gate_denial

    return gate_denial(call.paths[1], call.profile, call.job, call.launcher)


def _absent(call: Call, programs: list[tuple[str, str]]) -> str | None:
    if not (call.rules.manifest and programs and os.path.isfile(call.rules.manifest)):
        return None
    with open(call.rules.manifest, encoding="utf-8-sig") as file:
        absent = {tool["name"] for tool in json.load(file)["tools"] if not tool.get("path")}
    for name, cwd in programs:
        if name in absent:
            from holdshort.guards.policy.records import still_absent

            if still_absent(name, cwd):
                return f"{name} is absent from this host. Do not work round it: say that it is missing, and stop."
    return None


def _job_of(session: str, home: str) -> dict[str, object]:
    """A hook's session id names the right job, unlike the variables that a command sees."""
    if not session.startswith("cron_") or not os.path.exists(f"{home}/cron/jobs.json"):
        return {}
    job_id = session.removeprefix("cron_").rsplit("_", 2)[0]
    with open(f"{home}/cron/jobs.json", encoding="utf-8-sig") as file:
        jobs = json.load(file, strict=False)["jobs"]  # Hermes has just saved it, in its own shape
    return next(
        (job for job in (jobs.values() if isinstance(jobs, dict) else jobs) if job.get("id") == job_id), {}
    )
