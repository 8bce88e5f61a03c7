"""The simple commands that a line of shell would run, those inside `bash -c` and the like included."""

import os
import re
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from holdshort.guards.policy.simple import SHELLS, UNKNOWN, Place, Simple
from holdshort.guards.policy.wrappers import unwrapped

_MAX_DEPTH = 8
_SHELLS_OWN = ("declaration_command", "unset_command", "process_substitution", "function_definition")
_SHELLS_OWN_COMMANDS = "source . nvm conda eval command builtin exec time".split()

_parser = Parser(Language(tree_sitter_bash.language()))


class Script:
    def __init__(self, cwd: str, variables: dict[str, str]) -> None:
        self._cwd = cwd
        self._variables = dict(variables)

    def commands(self, text: str, depth: int = 0, place: Place | None = None) -> Iterator[Simple]:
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
                yield from self._command(node, depth, place if depth else _place_of(node))
            elif node.type in ("variable_assignment", "unset_command"):
                yield self._assignment(node)
            elif node.type == "for_statement" and (values := node.children_by_field_name("value")):
                self._variables[_text(node.named_children[0])] = self._word(values[0])
            elif node.type == "file_redirect" and (target := self._written(node)):
                yield Simple([], self._cwd, None, [], [target])
            pending += reversed(node.named_children)

    def _command(self, node: Node, depth: int, place: Place | None) -> Iterator[Simple]:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        for redirect in _redirects(node):  # the grammar takes later arguments for more destinations
            parts += redirect.children_by_field_name("destination")[1:]
        words, altered = unwrapped([self._word(part) for part in parts])
        command = Simple(words, self._cwd, place, altered, [])
        yield command
        if command.program in ("cd", "pushd"):
            folder = (
                UNKNOWN
                if "-" in words
                else next(iter(command.operands), self._variables.get("HOME", UNKNOWN))
            )
            self._cwd = f"/{UNKNOWN}" if folder.startswith(UNKNOWN) else command.path(folder)
        for inner in self._scripts_run_by(command, node):
            yield from Script(self._cwd, self._variables).commands(inner, depth + 1, place)

    def _scripts_run_by(self, command: Simple, node: Node) -> Iterator[str]:
        words = command.words
        if command.program == "eval":
            yield " ".join(words[1:])
        elif command.program == "find":
            import shlex

            starts = (at for at, word in enumerate(words) if word in ("-exec", "-execdir"))
            yield from (shlex.join(words[at + 1 :]).replace("{}", UNKNOWN) for at in starts)
        elif command.program in SHELLS or command.program == "su":
            flag = next((at for at, word in enumerate(words) if re.fullmatch(r"-[a-z]*c[a-z]*", word)), None)
            yield from words[flag + 1 : flag + 2] if flag else self._standard_input(node)

    def _standard_input(self, node: Node) -> Iterator[str]:
        for redirect in _redirects(node):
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
        return Simple([], self._cwd, None, names, [])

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


def _redirects(command: Node) -> list[Node]:
    """The grammar hangs those of a list's last command on the whole list."""
    found, node = command.children_by_field_name("redirect"), command
    while node.parent and node.parent.type in ("list", "pipeline") and not node.next_named_sibling:
        node = node.parent
    if node.parent and node.parent.type == "redirected_statement":
        found += node.parent.children_by_field_name("redirect")
    return found


def _place_of(command: Node) -> Place | None:
    """Only for a last step that stands by itself. `park` fails, and the shell would carry on without it."""
    node = command
    while node.parent:
        if node.parent.type not in ("program", "list") or not _only_comments(node.next_named_sibling):
            return None
        node = node.parent
    if _redirects(command) or _cannot_be_carried(node):
        return None
    return Place(command.start_byte, any(child.type == "variable_assignment" for child in command.children))


def _only_comments(node: Node | None) -> bool:
    while node and node.type == "comment":
        node = node.next_named_sibling
    return node is None


def _cannot_be_carried(call: Node) -> bool:
    """A parked command gets its arguments and its folder, and nothing else of the agent's shell."""
    pending = [call]
    while pending:
        node = pending.pop()
        if node.type in _SHELLS_OWN or (node.type == "command_name" and _text(node) in _SHELLS_OWN_COMMANDS):
            return True
        pending += node.named_children
    return False


def _unescaped(raw: bytes) -> str:
    text = os.fsdecode(raw)
    return re.sub(r'\\([$`"\\])', r"\1", text) if "\\" in text else text


def _text(node: Node) -> str:
    return os.fsdecode(node.text or b"")
