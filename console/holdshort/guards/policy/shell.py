"""The simple commands that a line of shell would run, with wrappers such as sudo, env and bash -c peeled off."""

import os
import re
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

UNKNOWN = "\ufffc"  # stands for an expansion whose value only the shell knows
SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}

# Programs that run another: the options of theirs that take a value, and how many plain words come first.
_WRAPPERS = {
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C --unset --chdir", 0),
    "xargs": ("-I -n -P -d -a -E -L -s", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "flock": ("-w -E", 1),
    "nice": ("-n", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "watch": ("-n", 0),
    "npx": ("-p --package", 0),
    "uvx": ("--from --with", 0),
    **dict.fromkeys(("command", "builtin", "exec", "time", "nohup", "setsid", "bunx"), ("", 0)),
}
_RUNNERS = {
    ("uv", "run"),
    ("poetry", "run"),
    ("pipx", "run"),
    ("pnpm", "exec"),
    ("npm", "exec"),
    ("bundle", "exec"),
}
_MAX_DEPTH = 8

_parser = Parser(Language(tree_sitter_bash.language()))


class Simple:
    """One program with its arguments."""

    def __init__(
        self, words: list[str], source: str, cwd: str, dropped: list[str], writes: list[str]
    ) -> None:
        self.words = words
        self.source = source  # as the agent wrote it, wrappers included
        self.cwd = cwd
        self.dropped = dropped  # variables that it sets or unsets; "*" for all of them
        self.writes = writes  # by redirection

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0]) if self.words else ""

    def path(self, word: str) -> str:
        return os.path.normpath(os.path.join(self.cwd, word))


class Script:
    def __init__(self, cwd: str, variables: dict[str, str]) -> None:
        self._cwd = cwd
        self._variables = dict(variables)

    def commands(self, text: str, depth: int = 0, source: str | None = None) -> Iterator[Simple]:
        if depth > _MAX_DEPTH:
            raise ValueError("shells are nested too deeply to check")
        pending: list[Node | str] = [_parser.parse(os.fsencode(text)).root_node]
        while pending:
            node = pending.pop()
            if isinstance(node, str):  # a subshell has ended
                self._cwd = node
                continue
            if node.type in ("subshell", "command_substitution"):
                pending.append(self._cwd)
            if node.type == "command":
                yield from self._command(node, depth, source)
            elif node.type in ("variable_assignment", "unset_command"):
                yield self._assignment(node)
            elif node.type == "file_redirect" and (target := self._written(node)):
                yield Simple([], _text(node), self._cwd, [], [target])
            pending += reversed(node.named_children)

    def _command(self, node: Node, depth: int, source: str | None) -> Iterator[Simple]:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        words, dropped = _unwrapped([self._word(part) for part in parts])
        command = Simple(words, source or _text(node), self._cwd, dropped, [])
        yield command
        if command.program in ("cd", "pushd"):
            places = [word for word in words[1:] if word == "-" or not word.startswith("-")]
            place = places[0] if places else self._variables.get("HOME", UNKNOWN)
            self._cwd = f"/{UNKNOWN}" if place == "-" or place.startswith(UNKNOWN) else command.path(place)
        for inner in self._scripts_run_by(command, node):
            yield from Script(self._cwd, self._variables).commands(inner, depth + 1, source)

    def _scripts_run_by(self, command: Simple, node: Node) -> Iterator[str]:
        words = command.words
        if command.program == "eval":
            yield " ".join(words[1:])
        elif command.program == "find":
            starts = (at for at, word in enumerate(words) if word in ("-exec", "-execdir"))
            yield from (" ".join(map(_quote, words[at + 1 :])).replace("{}", UNKNOWN) for at in starts)
        elif command.program in SHELLS or command.program == "su":
            flag = next((at for at, word in enumerate(words) if re.fullmatch(r"-[a-z]*c[a-z]*", word)), None)
            yield from words[flag + 1 : flag + 2] if flag else self._standard_input(node)

    def _standard_input(self, node: Node) -> Iterator[str]:
        redirects = node.children_by_field_name("redirect")
        if node.parent and node.parent.type == "redirected_statement":
            redirects += node.parent.children_by_field_name("redirect")
        for redirect in redirects:
            if redirect.type == "herestring_redirect":
                yield self._word(redirect.named_children[-1])
            yield from (_text(child) for child in redirect.named_children if child.type == "heredoc_body")
        feeder = node.prev_named_sibling if node.parent and node.parent.type == "pipeline" else None
        if feeder and _text(feeder).startswith(("echo ", "printf ")):
            yield " ".join(map(self._word, feeder.children_by_field_name("argument")))

    def _assignment(self, node: Node) -> Simple:
        names = [_text(child) for child in node.named_children if child.type == "variable_name"]
        if names and node.type == "variable_assignment":
            value = node.child_by_field_name("value")
            self._variables[names[0]] = self._word(value) if value else ""
        return Simple([], _text(node), self._cwd, names, [])

    def _written(self, node: Node) -> str | None:
        target = node.child_by_field_name("destination")
        if target is None or target.type == "number" or not any(">" in child.type for child in node.children):
            return None
        return None if (path := self._word(target)).startswith("/dev/") else path

    def _word(self, node: Node) -> str:
        text = _text(node)
        if node.type in ("raw_string", "ansi_c_string"):
            return text[text.index("'") + 1 : -1]
        if node.type in ("simple_expansion", "expansion"):
            name = text.strip().lstrip("$").strip("{}")
            lead = text[: len(text) - len(text.lstrip())]
            return lead + (self._cwd if name == "PWD" else self._variables.get(name, UNKNOWN))
        if node.type in ("command_substitution", "process_substitution", "arithmetic_expansion"):
            return UNKNOWN
        if node.type == "string":
            return self._quoted(node)
        if node.type in ("concatenation", "command_name"):
            return "".join(map(self._word, node.children))
        if text == "~" or text.startswith("~/"):
            text = self._variables.get("HOME", UNKNOWN) + text[1:]
        return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text

    def _quoted(self, node: Node) -> str:
        raw, at, pieces = node.text or b"", 1, []
        for child in node.named_children:
            if child.type != "string_content":
                pieces += [_unescaped(raw[at : child.start_byte - node.start_byte]), self._word(child)]
                at = child.end_byte - node.start_byte
        return "".join([*pieces, _unescaped(raw[at:-1])])


def _unwrapped(words: list[str]) -> tuple[list[str], list[str]]:
    dropped = []
    while words:
        program = os.path.basename(words[0])
        if program == "command" and words[1:2] in (["-v"], ["-V"]):
            break
        if program.startswith("python") and (
            flag := next((w for w in words[1:3] if re.fullmatch(r"-[A-Z]*m", w)), None)
        ):
            words = words[words.index(flag) + 1 :]
            words[:1] = ["hermes" if module.startswith("hermes_cli") else module for module in words[:1]]
        elif program == "holdshort" and "--" in words and "park" not in words[: words.index("--")]:
            words = words[words.index("--") + 1 :]
        elif program in _WRAPPERS or (program, *words[1:2]) in _RUNNERS:
            with_value, plain = _WRAPPERS.get(program, ("--with --project", 1))
            words = words[1:]
            while words and (
                words[0].startswith("-") or re.match(r"\w+=", words[0]) or (plain := plain - 1) >= 0
            ):
                if program == "env":
                    named = (
                        words[1:2]
                        if words[0] in ("-u", "--unset")
                        else [words[0].removeprefix("--unset=").partition("=")[0]]
                    )
                    dropped += ["*"] if words[0] in ("-i", "-", "--ignore-environment") else named
                words = words[2 if words[0] in with_value.split() else 1 :]
        else:
            break
    return words, dropped


def _unescaped(raw: bytes) -> str:
    text = os.fsdecode(raw)
    return re.sub(r'\\([$`"\\])', r"\1", text) if "\\" in text else text


def _quote(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"


def _text(node: Node) -> str:
    return os.fsdecode(node.text or b"")
