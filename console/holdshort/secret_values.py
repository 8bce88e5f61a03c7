"""Which settings hold a secret, judged by their names and by what their values look like."""

import re
from collections.abc import Iterator, Mapping

SHORTEST = 8
LONG = 12  # from here, a value needs no telling name

_IN_CAPITALS = r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|_PAT)S?(?:_\d+)?"
_IN_SETTINGS = (
    r"api_?keys?|(?:access|secret|private|agent)_key|extra\.key|token|secret|pass(?:word|wd|phrase)|_pass"
)
_SECRET_NAME = re.compile(rf"(?:{_IN_CAPITALS}|{_IN_SETTINGS}|Authorization)$")
_HINT = re.compile(
    r"(?:keys?|token|secrets?|pass(?:word|wd|phrase)?|pwd|credentials?|authorization|cookie|_pat|auth)"
    r"(?:$|_[^.]*$)|\.(?:env|headers)\.",
    re.IGNORECASE,
)
# A name that says that its value is something else. One that is missing here errs towards a mask.
_PUBLIC_NAME = (
    r"(?i)(?:^|[_.])(?:(?<!SECRET_)(?<!SESSION_)(?:UU)?IDS?|NAME|USER(?:NAME|S)?|MODELS?|HOST|DIR|FILE|PATH|CHANNELS?"
    r"|SHA\d*|COMMIT|REV(?:ISION)?|DIGEST|FINGERPRINT|VERSION|IMAGE|TAG|BRANCH|MODE|TYPE|ENV|LIMIT|PUB(?:LIC)?_?KEY)$"
)
_COMMITS_NAME = r"(?:^|_)(?:SHA|COMMIT|REV|REF|HASH|HEAD|TIP|PIN|BASE|LAST|PREV|GOOD|DEPLOYED|RELEASE|BUILD)"
_GUARDS_OWN = re.compile(r"GIT_CONFIG_(?:COUNT|KEY_\d+)|HOLDSHORT_\w+|GIT_LFS_SKIP_PUSH")
_PLAINLY_HARMLESS = (
    r"(?:[~.$]|/).*"  # a path
    r"|[\w.@+-]+(?:/[\w.@+-]+)+\.\w{1,5}"  # a relative one
    r"|(?:[\w.+!#-]+[@:])?@?(?:[a-z\d-]+\.)+[a-z]{2,}(?::\d+)?(?:[:/][\w.@:/-]*)?"  # a host, a mail address, an image
    r"|[\da-f]{40}|sha\d+:[\da-f]+"  # a commit or a digest
    r"|\[?[\da-fA-F]{0,4}(?::[\da-fA-F]{0,4}){2,}(?:\]?[:/]\d+)?"  # an IPv6 or hardware address
    r"|arn:.*|[a-z]+-0[\da-f]{16}"  # a cloud's ids
    r"|[a-z]{2}_[A-Z]{2}\.[\w-]+"  # a locale
)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _GUARDS_OWN.fullmatch(name)


def may_name_a_secret(name: str) -> bool:
    """Looser: `GITHUB_TOKEN_WORK`, or any header, but not `TOKEN_FILE`."""
    return is_secret_name(name) or bool(_HINT.search(name) and not re.search(_PUBLIC_NAME, name))


def is_word(value: str) -> bool:
    return bool(re.fullmatch(r"[a-z_-]{,15}", value))


def may_be_masked(value: str) -> bool:
    """Never a path. Nor a command: an agent can write to a `.env`, and would hide it by calling it a secret."""
    is_path = value.startswith(("~", "${", "$(")) or (value.startswith("/") and not _looks_random(value))
    is_command = re.search(r"\s", value) and re.search(r"[/$;|&<>()`]|\s[-~]", value)
    return len(value) >= SHORTEST and not is_path and not is_command


def secrets_among(variables: Mapping[str, str], *, whatever_the_name: bool = False) -> Iterator[str]:
    for name, value in variables.items():
        if len(value) < SHORTEST or _GUARDS_OWN.fullmatch(name):
            continue
        if _is_named(name, value):
            yield from _by_name(name, value, variables)
        elif whatever_the_name or may_name_a_secret(name):
            yield from _by_looks(name, value)


def _by_name(name: str, value: str, variables: Mapping[str, str]) -> list[str]:
    if is_word(value):
        # Only a password is ever chosen to look like `customer_id`, or a placeholder.
        is_password = re.search(r"(?i:passw|phrase|pwd)|_PASS", name)
        return [value] if is_password and not _is_public(value, variables) else []
    return [value, *value.split(", "), *_random_words(value)]  # a list, item by item


def _is_named(name: str, value: str) -> bool:
    if is_secret_name(name):
        return True
    # `GITHUB_TOKEN_WORK` holds a token, unless it holds a number, an address or a sentence.
    says_so = re.search(r"(?:TOKEN|SECRET|PASSWORD|PASSPHRASE|API_KEY)_", name) and may_name_a_secret(name)
    return bool(says_so and not re.search(r"^[\d.]+$|://|\s", value))


def _is_public(word: str, variables: Mapping[str, str]) -> bool:
    """`POSTGRES_PASSWORD=postgres`: to mask the word would hide ordinary text, and give the password away."""
    return any(
        word in name.lower() or (word == other and re.search(r"_(?:USER|USERNAME|NAME|HOST|DB)$", name))
        for name, other in variables.items()
    )


def _by_looks(name: str, value: str) -> Iterator[str]:
    if "://" in value:
        passwords = re.findall(r"://[^/\s:@]*:(?!\d{1,5}/)([^\s@]+)@", value)
        # A plain word is masked only in its address.
        yield from (each for each in passwords if not is_word(each))
        if re.search(r"(?i)hook|dsn", name):  # an address that is its own login
            yield from filter(_looks_random, re.findall(r"(?<=/)[\w=-]+(?![\w.-])", value))
        yield from filter(_looks_random, re.findall(r"[?&][\w-]+=([^&\s]+)", value))
    elif re.search(_PUBLIC_NAME, name) or value.startswith(("ssh-", "ecdsa-", "-----BEGIN CERTIFICATE")):
        return
    elif re.fullmatch(r"[\da-f]{40}", value):  # some forges' tokens look just like a commit
        if may_name_a_secret(name) or not re.search(_COMMITS_NAME, name):
            yield value
    elif re.fullmatch(r"(?:[a-z\d]{4}[ -]){3}[a-z\d]{4}", value) and re.search("[a-z]", value):
        yield value  # an app password
    elif re.search(r"""[\s",]|=.*;.*=""", value):
        yield from _random_words(value)
    elif _looks_random(value):
        yield value


def _random_words(text: str) -> Iterator[str]:
    """In a sentence, a list, a command, JSON or a connection string."""
    words = re.split(r"""(?:^|[\s"',;]+)(?:[\w-]+=(?=[^=\s]))?""", text)
    return (word for word in words if "://" not in word and _looks_random(word))


def _looks_random(word: str) -> bool:
    if len(word) < LONG:
        return False
    if re.fullmatch(r"/(?![a-z]{3,}/)[A-Za-z\d+/]{31,}=*", word):  # base64 can begin as a path does
        return _is_jumble(word)
    if re.fullmatch(_PLAINLY_HARMLESS, word):
        return False
    if re.fullmatch(r"(?=.*[a-f])[\da-f-]{16,}", word, re.IGNORECASE):
        return True
    parts = re.findall(r"[A-Za-z\d]+", word)
    if any(len(part) >= LONG and (_is_jumble(part) or re.search(r"\D\d+\D+\d+\D", part)) for part in parts):
        return True
    if not re.search(r"\d", word) or len(re.findall("[A-Za-z]", word)) < 4:
        return len(parts) <= len(word) // 5 and _is_jumble(word)
    has_a_word = any(re.fullmatch(r"[A-Za-z][a-z]{3,}\d*", part) for part in parts)
    return bool(re.search(r"[!#$%^&*?]", word)) or (_is_jumble(word) and not has_a_word)


def _is_jumble(text: str) -> bool:
    """Words and numbers run for several characters; in random text, case and digits keep changing."""
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", text)
    lengths = [len(run) for run in runs if not run.isdigit()]
    return bool(lengths) and (sum(lengths) / len(lengths) < 3.5 or max(lengths) > 15)
