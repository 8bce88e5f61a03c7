"""Recognising secrets. Every screen, JSON document and stored text passes through `redact`."""

import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any

MASK = "[redacted]"

_IN_CAPITALS = r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|_PAT)S?(?:_\d+)?"
_IN_SETTINGS = (
    r"api_?keys?|(?:access|secret|private|agent)_key|extra\.key|token|secret|pass(?:word|wd|phrase)|_pass"
)
_SECRET_NAME = re.compile(rf"(?:{_IN_CAPITALS}|{_IN_SETTINGS}|Authorization)$")
# A value of one word, long enough to be a secret, in YAML or JSON.
_SETTING = r""": *["']?([^\s"',\]}]{8,}+)(?=["',}]| *(?:#|\r?$))"""
# No character that a shell or a program would act on: a mask must never hide code from a reviewer.
_VALUE = r"[\w+/=.~!@#%^*-]"
_RANDOM = rf"(?={_VALUE}{{0,200}}\d)(?={_VALUE}{{0,200}}[A-Za-z]){_VALUE}{{8,}}+(?![(\[])"
_NOT_A_PATH = r"(?![/~.])"
_PASSWORD = rf"{_NOT_A_PATH}{_VALUE}{{4,}}+(?![(\[])"
_SHOUTED = r"(?:PASSWORD|PASSWD|_PASS|(?:MYSQL|DB)_PWD|TOKEN|SECRET)="
_FLAG = r"--(?:(?!no-)(?:\w+-)?(?:password|secret)|(?:auth-|access-|api-)?token|api-key)[= ]"
_CLIENT = r"(?:(?:mysql|mariadb)[^\n]{0,300}? -p|sshpass -p *)"
# Between quotes a password can hold spaces, or signs that start or redirect a command, but not both.
_SIGNS = ";|&<>()"
_PHRASE = rf"""(?:[^"'`{_SIGNS}$\n]|\$(?![({{])){{4,100}}+"""
_WORD = r"""(?:[^"'`$\s]|\$(?![({])){4,100}+"""
_QUOTED = rf"""((?:{_SHOUTED}|{_FLAG}|{_CLIENT})(["']))(?![$/~.{{\s])({_PHRASE}|{_WORD})(?=\2)"""
_NAMED = r"(?:(?:api|access|secret|private|server)[_-]?key|token|secret|password|passwd)"
# A quick test for each pattern, then the pattern: group 1 stays, and the rest of the match is the secret.
_PATTERNS = (
    (("://",), r"(://[^/\s:@]{0,200}:)(?!\$)(?:[^/\s$]|\$(?![({])){1,500}(?=@)"),
    (("key=", "sig"), rf"(?i)([?&](?:key|sig|signature)=){_RANDOM}"),
    (("://",), r"(https?://)[\w.~%-]{16,500}(?=[@:][^/\s]*@|@)"),
    (("hooks",), r"(hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/-]+"),
    (("gh", "github_pat_", "glpat-"), r"()\b(?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,}"),
    (("sk-", "k_live_"), rf"()(?<![\w-])(?:sk-|[sr]k_live_)(?=[\w-]{{20}}){_RANDOM}"),
    (("xox", "xapp-"), r"()\b(?:xox[abeprs]|xapp)-[\w-]{10,}"),
    (("hf_", "npm_", "pypi-"), r"()\b(?:(?:hf_|npm_)[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,})"),
    (("akia", "asia", "aiza"), r"()\b(?:A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35})"),
    ((":aa",), r"()\d{8,10}:AA[\w-]{30,}"),
    (("eyj",), r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"),
    (("bearer", "authorization"), rf"(?i)(authorization: *(?:basic|token|bearer) +){_VALUE}{{8,}}"),
    (("bearer",), rf"(?i)(bearer +){_RANDOM}"),
    (("pass", "_pwd", "token", "secret"), rf"({_SHOUTED}[\"']?){_PASSWORD}"),
    (("key", "pass", "token", "secret"), rf"(?i)({_NAMED}[\"']? *[=:] *[\"']?){_NOT_A_PATH}{_RANDOM}"),
    (("_key=",), rf"(_KEY=[\"']?){_NOT_A_PATH}{_RANDOM}"),
    (("--",), rf"({_FLAG}[\"']?)(?!-){_PASSWORD}"),
    (("curl",), rf"(curl\b[^\n]{{0,300}}? (?:-u|--user) *[\"']?[\w.@-]+:){_VALUE}+"),
    (("mysql", "mariadb", "sshpass"), rf"({_CLIENT}[\"']?){_VALUE}+"),
)  # fmt: skip
_ANY_HINT = re.compile("|".join(re.escape(hint) for hints, _ in _PATTERNS for hint in hints))
_KEY_BLOCK = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\n|[+-]?[A-Za-z0-9+/=]{16,}|[+-](?=\n))++")

_known: tuple[str, ...] = ()
_teacher: threading.Thread | None = None
_learning = threading.Lock()


def learn(variables: Mapping[str, str]) -> None:
    """Remember the values of variables that are named like secrets, to mask them wherever they turn up."""
    named = [value for name, value in variables.items() if is_secret_name(name) and not _is_word(name, value)]
    learn_values([*named, *(item for value in named for item in value.split(", "))])  # a list, item by item


def learn_from_text(settings: str) -> None:
    """From YAML or JSON that has not been parsed, which is far quicker, and works for a broken file too."""
    for value in re.finditer(_SETTING, settings):
        name = settings[max(0, value.start() - 200) : value.start()].rpartition("\n")[2]
        if " #" not in f" {name}":
            learn({name.rstrip(" \"'"): value[1]})


def learn_values(values: Iterable[str]) -> None:
    global _known
    found = {value for value in values if len(value) >= 8 and not value.startswith(("/", "~", "${"))}
    with _learning:
        if not found.issubset(_known):
            _known = tuple(sorted(found.union(_known), key=len, reverse=True))


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _is_word(name: str, value: str) -> bool:
    """`PRIMARY_KEY: customer_id`, or a placeholder. Only a password is ever chosen to look like that."""
    return bool(re.fullmatch(r"[a-z_-]{,15}", value)) and not re.search(r"(?i:passw|phrase|pwd)|_PASS", name)


def learn_meanwhile(teach: Callable[[], None]) -> None:
    """Read secrets from files while other work goes on. Nothing is shown or stored until that is done."""
    global _teacher
    _teacher = threading.Thread(target=teach, daemon=True)
    _teacher.start()


def redact(text: str) -> str:
    if _teacher and _teacher.is_alive():
        _teacher.join()
    if len(text) < 8:
        return text
    for secret in _known:
        text = text.replace(secret, MASK)
    lowered = text.lower()
    if "private key" in lowered:
        text = _KEY_BLOCK.sub(lambda block: re.sub(r"[A-Za-z0-9/][A-Za-z0-9+/=]{15,}", MASK, block[0]), text)
    if _ANY_HINT.search(lowered):
        text = re.sub(_QUOTED, _mask_if_opened, text) if "'" in text or '"' in text else text
        for hints, pattern in _PATTERNS:
            if any(hint in lowered for hint in hints):
                text = re.sub(pattern, rf"\1{MASK}", text)
    return text


def _mask_if_opened(found: re.Match[str]) -> str:
    """In `echo "TOKEN=" rm "x"` the quote closes a string, and what follows it is code."""
    before = found.string[max(0, found.start(2) - 2000) : found.start(2)].rpartition("\n")[2]
    return found[0] if before.count(found[2]) % 2 else found[1] + re.sub(f"[^{_SIGNS}]+", MASK, found[3])


def redact_tree(tree: Any) -> Any:
    if isinstance(tree, str):
        return redact(tree)
    if isinstance(tree, dict):
        return {redact_tree(key): redact_tree(value) for key, value in tree.items()}
    return [redact_tree(item) for item in tree] if isinstance(tree, list | tuple) else tree


learn(os.environ)
