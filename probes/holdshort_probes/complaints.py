"""Finding the cause in what git, ssh and a forge print when they fail."""

import re

LONGEST_REASON = 500
NOT_ASKED = "not asked"  # what follows its colon was said of another repository

_KNOWN_CAUSES = re.compile(
    r"connection (refused|timed out|reset)|no route to host|network is unreachable|could not resolve host\w*"
    r"|could(n't| not) connect to server|host key verification failed|permission denied( \(.*?\))?"
    r"|authentication failed|could not read (username|password)|repository not found"
    r"|does not appear to be a git repository",
    re.IGNORECASE,
)
_SPEAKER = re.compile(r"^((remote|error|fatal):\s*)*(unable to access '.*?': )?", re.IGNORECASE)
_SAYS_NOTHING = re.compile(
    r"\W*$|warning:|hint:|.\t|To \S+$|Done$|Everything up-to-date|failed to push some refs|[\w ]+: +\d+% \("
    r"|Could not read from remote repository|Please make sure you have|and the repository exists",
    re.IGNORECASE,
)
_FROM_A_FORGE = ("remote:", "error:")  # over ssh, its words come without `remote:`


def short_reason(complaint: str) -> str:
    """The few words of a git error that say why."""
    if complaint.startswith(NOT_ASKED):
        return complaint.partition(": ")[0]
    first = next(iter(_statements(complaint.splitlines())), complaint.strip().partition("\n")[0])
    return _with_status(_known_cause(complaint) or first, complaint)


def full_reason(complaint: str) -> str:
    """On one line, with all that the forge said."""
    lines, known = complaint.splitlines(), _known_cause(complaint)
    if known:
        lines = [line for line in lines if line.lower().startswith(_FROM_A_FORGE)]
    said = "; ".join(_statements(lines))
    if len(said) > LONGEST_REASON:  # a hook logs its work first, and its verdict last
        said = f"…{said[-LONGEST_REASON:].partition(' ')[2]}"
    if known and known.lower() not in said.lower():
        said = f"{known}; {said}" if said else known
    return _with_status(said, complaint)


def http_status(complaint: str) -> str | None:
    found = re.search(r"(?:RPC failed; HTTP|The requested URL returned error:) (\d{3})", complaint)
    return found[1] if found else None


def _known_cause(complaint: str) -> str | None:
    known = _KNOWN_CAUSES.search(complaint)
    return known[0][0].lower() + known[0][1:] if known else None


def _statements(lines: list[str]) -> list[str]:
    bare = (_SPEAKER.sub("", line.rstrip()) for line in lines)
    return list(dict.fromkeys(line for line in bare if not _SAYS_NOTHING.match(line)))


def _with_status(reason: str, complaint: str) -> str:
    status = http_status(complaint)
    return f"{reason} (HTTP {status})" if status and status not in reason else reason
