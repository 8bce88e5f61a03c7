"""Recognising secrets. Every screen, and all free text in JSON or the store, passes through `redact`."""

import os
import re
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from holdshort.secret_values import SHORTEST, is_word, may_be_masked, secrets_among

MASK = "[redacted]"

# A value of one word, long enough to be a secret, in YAML or JSON.
_SETTING = r""": *["']?([^\s"',\]}]{8,}+)(?=["',}]| *(?:#|\r?$))"""
# No character that a shell or a program would act on: a mask must never hide code from a reviewer.
_VALUE = r"[\w+/=.~!@#%^*-]"
_RANDOM = rf"(?={_VALUE}{{0,200}}\d)(?={_VALUE}{{0,200}}[A-Za-z]){_VALUE}{{8,}}+(?![(\[])"
_NOT_A_PATH = r"(?![/~.])"
_PASSWORD = rf"{_NOT_A_PATH}{_VALUE}{{4,}}+(?![(\[])"
_SHOUTED = r"(?:PASSWORD|PASSWD|_PASS|(?:MYSQL|DB)_PWD|TOKEN|SECRET)="
# Docker, gcloud and the like take the name of a secret that they keep.
_A_SECRETS_NAME = r"secret[= ](?:id=|[a-z]+(?:[_-](?:[a-z]+|v?\d{1,2}))+(?!\S))"
_FLAG = (
    rf"--(?:(?!no-|{_A_SECRETS_NAME})(?:\w+-)?(?:password|secret)|(?:auth-|access-|api-)?token|api-key)[= ]"
)
_SAME_COMMAND = r"(?:[^\n;|&]|\\\n){0,300}?"
_CLIENT = (
    rf"(?:(?:mysql|mariadb){_SAME_COMMAND} -p|sshpass -p *|redis-cli{_SAME_COMMAND} -a +"
    rf"|gh secret set{_SAME_COMMAND} (?:--body|-b)[ =]|vercel(?: {_SAME_COMMAND})? -t[ =]"
    rf"|(?:(?:docker|podman|buildah|skopeo|nerdctl|oras|registry|az|oc) login|mongo(?:sh|dump|restore)? (?=-|mongo))"
    rf"{_SAME_COMMAND}(?<= )-p[ =]?)"
)
_CLIENT_HINTS = ("mysql", "mariadb", "sshpass", "redis-cli", " login", "mongo", "gh secret", "vercel")
# Between quotes a password can hold spaces, or signs that start or redirect a command, but not both.
_SIGNS = ";|&<>()`"
_PHRASE = rf"""(?:[^"'{_SIGNS}$\n]|\$(?![({{])){{4,100}}+"""
_WORD = r"""(?:[^"'`$\s]|\$(?![({])){4,100}+"""
_QUOTED = rf"""((?:{_SHOUTED}|{_FLAG}|{_CLIENT})(["']))(?![$/~.{{\s])({_PHRASE}|{_WORD})(?=\2)"""
_NAMED = (
    r"(?:(?:api|access|account|secret|private|server)[_-]?key|token|(?<!existing)secret|password|passwd|;pwd)"
)
_IS_SET_TO = r"""(?:["']? *(?::=|=>|[=:]) *["']?| = `|["'], *["'](?=[^"']*[A-Z])(?=[^"']*[a-z]))"""
_MIXED = rf"(?=\w*[A-Z])(?=\w*[a-z])(?=\w{{14}}){_RANDOM}"
_NAMED_AND_MORE = r"(?:TOKEN|SECRET|PASSWORD|API_KEY)_(?!ID|FILE|PATH|NAME)[A-Z0-9_]{1,30}="
_URL_PASSWORD = (
    r"(://[^/\s:\[]{0,200}:)(?!\$|(?:\d{1,5}|%[ds]|PORT)[/?#])"  # a port is no password
    r"((?:[^/\s$]|\$(?![({])){1,500}|[\w+/=.~!#%^*?&-]{1,500}(?:@[^/\s@]*)*)(?=@(?!sha256:))"
)
# A quick test for each pattern, then the pattern: group 1 stays, and the rest of the match is the secret.
_PATTERNS = (
    (("key=", "sig"), rf"(?i)([?&](?:key|sig|signature)=){_RANDOM}"),
    (("://",), r"(https?://)[\w.~%-]{16,500}(?=[@:][^/\s]*@|@)"),
    (("hooks",), r"(hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/-]+"),
    (("gh", "github_pat_", "glpat-"), r"()\b(?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,}"),
    (("sk-", "k_live_"), rf"()(?<![\w-])(?:sk-|[sr]k_live_)(?=[\w-]{{20}}){_RANDOM}"),
    (("xox", "xapp-"), r"()\b(?:xox[abeprs]|xapp)-[\w-]{10,}"),
    (("hf_", "npm_", "pypi-"), r"()\b(?:(?:hf_|npm_)[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,})"),
    (("akia", "asia", "aiza"), r"()\b(?:A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35})"),
    ((":aa",), r"()\d{8,10}:AA[\w-]{30,}"),
    (("age-secret",), r"()AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    (("eyj",), r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"),
    (("bearer", "authorization"), rf"(?i)(authorization: *(?:basic|token|bearer) +){_VALUE}{{8,}}"),
    (("bearer",), rf"(?i)(bearer +){_RANDOM}"),
    (("pass", "_pwd", "token", "secret"), rf"({_SHOUTED}[\"']?){_PASSWORD}"),
    (("key", "pass", "pwd", "token", "secret"), rf"((?i:{_NAMED}){_IS_SET_TO}){_NOT_A_PATH}{_RANDOM}"),
    (("key", "token", "secret"), rf"((?i:{_NAMED}) +[\"']?){_MIXED}"),
    (("cookie:",), rf"(?i)(cookie: *[\w.-]+=){_RANDOM}"),
    (("password", "pass:", '"auth"'), rf"((?i:\bpassword(?:>| +'?))|\bpass:|\"auth\": *\"){_NOT_A_PATH}{_RANDOM}"),
    (("token_", "secret_", "password_", "key_"), rf"({_NAMED_AND_MORE}[\"']?){_NOT_A_PATH}(?={_VALUE}{{20}}){_RANDOM}"),
    (("_key=",), rf"(_KEY=[\"']?){_NOT_A_PATH}{_RANDOM}"),
    (("--",), rf"({_FLAG}[\"']?)(?!-){_PASSWORD}"),
    (("curl",), rf"(curl\b[^\n]{{0,300}}? (?:-u|--user) *[\"']?[\w.@-]+:){_VALUE}+"),
    (_CLIENT_HINTS, rf"({_CLIENT}[\"']?)(?!-){_VALUE}+"),
)  # fmt: skip
_ANY_HINT = re.compile("|".join(re.escape(hint) for hints, _ in _PATTERNS for hint in hints))
# Between a key's lines: a diff's marks, the quotes of a string in code, and headers, which stay in sight.
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*"
_KEY_GAP = rf"""(?:[\s"',#>+-]|\\+[nr]?|{_KEY_HEADER})*+"""
_KEY_LINE = r"(?<!\\)[A-Za-z0-9/][A-Za-z0-9+/]{31,}+=*"
_KEY_BLOCK = (
    rf"(?:-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----|Private-Lines: \d+)(?:{_KEY_GAP}{_KEY_LINE})++"
    rf"(?:{_KEY_GAP}(?P<last>[A-Za-z0-9+/]++=*)(?={_KEY_GAP}(?:=[\w+/]{{4}}|END |Private-MAC)))?"
)
_known: tuple[str, ...] = ()
_teacher: threading.Thread | None = None
_learning = threading.Lock()


def learn(variables: Mapping[str, str], public: Collection[str] = ()) -> None:
    """Remember the values of variables that are named like secrets, to mask them wherever they turn up."""
    learn_values(value for value in secrets_among(variables) if value not in public)


def learn_env(variables: Mapping[str, str], public: Collection[str] = ()) -> None:
    """A `.env` is where secrets are kept, so there a value needs no telling name."""
    learn_values(value for value in secrets_among(variables, whatever_the_name=True) if value not in public)


def learn_from_text(settings: str, public: Collection[str] = ()) -> None:
    """From YAML or JSON that has not been parsed, which is far quicker, and works for a broken file too."""
    for value in re.finditer(_SETTING, settings):
        name = settings[max(0, value.start() - 200) : value.start()].rpartition("\n")[2]
        if " #" not in f" {name}":
            learn({name.rstrip(" \"'"): value[1]}, public)


def learn_values(values: Iterable[str]) -> None:
    global _known
    found = {value for value in values if may_be_masked(value)}
    with _learning:
        if not found.issubset(_known):
            _known = tuple(sorted(found.union(_known), key=len, reverse=True))


def learn_meanwhile(teach: Callable[[], None]) -> None:
    """Read secrets from files while other work goes on. Nothing is shown or stored until that is done."""
    global _teacher
    _teacher = threading.Thread(target=teach, daemon=True)
    _teacher.start()


def redact(text: str) -> str:
    if _teacher and _teacher.is_alive():
        _teacher.join()
    if len(text) < SHORTEST:
        return text
    for secret in _known:
        if secret in text:
            text = _without(secret, text)
    lowered = text.lower()
    if "private key" in lowered or "private-lines" in lowered:
        text = re.sub(_KEY_BLOCK, _mask_key, text)
    if "://" in text and "@" in text:
        text = re.sub(_URL_PASSWORD, lambda found: found[1] + _mask(found[2]), text)
    if _ANY_HINT.search(lowered):
        text = re.sub(_QUOTED, _mask_if_opened, text) if "'" in text or '"' in text else text
        for hints, pattern in _PATTERNS:
            if any(hint in lowered for hint in hints):
                text = re.sub(pattern, rf"\1{MASK}", text)
    return text


def hidden_parts(masked: str, text: str) -> tuple[str, ...]:
    """What is under each mask, if `masked` can be a masking of this text; otherwise nothing."""
    found = re.fullmatch(f"(.{{{SHORTEST},}})".join(map(re.escape, masked.split(MASK))), text)
    return found.groups() if found else ()


def _without(secret: str, text: str) -> str:
    if is_word(secret):  # as a part of a path or of a longer name, it is just a word
        return re.sub(rf"(?<![\w/.-]){secret}(?![\w/-]|\.\w|://)", MASK, text)
    return text.replace(secret, _mask(secret))


def _mask(secret: str) -> str:
    return re.sub(f"[^{_SIGNS}]+", MASK, secret)


def _mask_key(block: re.Match[str]) -> str:
    """What is all in lower case, or a path, may be a command between a pretended key's markers."""

    def mask_line(found: re.Match[str]) -> str:
        line = found["line"]
        return MASK if line and may_be_masked(line) and not line.islower() else found[0]

    lines, last = block[0], block["last"]
    if last and not last.islower():
        lines = lines.removesuffix(last) + MASK
    return re.sub(f"{_KEY_HEADER}|(?P<line>{_KEY_LINE})", mask_line, lines)


def _mask_if_opened(found: re.Match[str]) -> str:
    """In `echo "TOKEN=" rm "x"` the quote closes a string, and what follows it is code."""
    before = found.string[max(0, found.start(2) - 2000) : found.start(2)].rpartition("\n")[2]
    return found[0] if before.count(found[2]) % 2 else found[1] + _mask(found[3])


def redact_tree(tree: Any) -> Any:
    if isinstance(tree, str):
        return redact(tree)
    if isinstance(tree, dict):
        return {redact_tree(key): redact_tree(value) for key, value in tree.items()}
    return [redact_tree(item) for item in tree] if isinstance(tree, list | tuple) else tree


learn(os.environ)
