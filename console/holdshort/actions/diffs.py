"""The files and patches of some commits, read so that a commit cannot hide anything from its reviewer."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from tempfile import TemporaryFile

from msgspec import Struct

from holdshort.actions.objects import Objects
from holdshort.model.requests import Check, FileLine
from holdshort.secrets import redact
from holdshort.text import count, size, some
from holdshort_probes.commits import object_sizes

LARGE_FILE = 1_000_000
MAX_FILE = 8_000_000
MAX_BINARY = 16_000
MAX_PATCH = 32 * 2**20
MAX_LINE = 4000

# Every commit by itself, as text: a range's net diff, attributes and textconv can each hide a line.
_EACH_COMMIT = "log --no-walk=unsorted --stdin --root --no-renames --diff-merges=first-parent".split()
_RAW = re.compile(r":(\d+) (\d+) \w+ (\w+) (\w)\0([^\0]*)\0")
_NEXT_PART = re.compile(r"^(?=diff --git |commit [0-9a-f]{40,64} )", re.MULTILINE)
_RUNS_BY_ITSELF = re.compile(
    r"(^|/)(\.github/(workflows|actions)/|\.(circleci|buildkite|woodpecker|ci|husky|githooks|forgejo|gitea)/"
    r"|(\.gitlab-ci|\.travis|\.drone|azure-pipelines|bitbucket-pipelines|\.?lefthook|\.pre-commit-config)\.ya?ml$"
    r"|Jenkinsfile$|\.gitmodules$)"
)
_SECRET_FILE = re.compile(
    r"(^|/)(\.env(\.(?!example|sample|template)[\w.]+)?|id_(rsa|ed25519|ecdsa)|\.netrc|auth\.json)$"
)
_VERBS = {"A": "added", "M": "changed", "D": "deleted", "T": "changed type"}
_ABSENT, _PLAIN, _EXECUTABLE, _SYMLINK, _SUBMODULE = "000000", "100644", "100755", "120000", "160000"
_MODES = {_EXECUTABLE: "executable", _SYMLINK: "symlink", _SUBMODULE: "submodule"}
_MODE_CHANGES = {(_EXECUTABLE, _EXECUTABLE): None, (_EXECUTABLE, _PLAIN): "not executable"}


class Diff(Struct, frozen=True):
    files: tuple[FileLine, ...] = ()
    text: str = ""
    flags: tuple[Check, ...] = ()


def read_diff(objects: Objects, commits: Sequence[str]) -> Diff:
    if not commits:
        return Diff()
    oldest_first = "\n".join(reversed(commits))
    files = _touched(objects, oldest_first)
    huge = [path for path, file in files.items() if file.largest > MAX_FILE]
    large = [f"{path} ({size(file.largest)})" for path, file in files.items() if file.largest > LARGE_FILE]
    text, leaks, cuts = _patch(objects, oldest_first, huge)
    flagged = {
        "likely secrets, masked here but not in the commits": [*leaks, *filter(_SECRET_FILE.search, files)],
        "large files": large,
        "CI or hook changes": list(filter(_RUNS_BY_ITSELF.search, files)),
        "the diff is cut": [*(f"{path} is too large to show" for path in huge), *cuts],
    }
    warnings = (f"{label}: {some(list(dict.fromkeys(found)))}" for label, found in flagged.items() if found)
    listed = tuple(FileLine(path, str(file)) for path, file in files.items())
    return Diff(listed, text, tuple(Check("warn", warning) for warning in warnings))


class _Touched(Struct):
    """What all the commits did to one path."""

    words: list[str] = []
    largest: int = 0

    def __str__(self) -> str:
        words = ", ".join(dict.fromkeys(self.words))
        return f"{words}, {size(self.largest)}" if self.largest else words


def _touched(objects: Objects, commits: str) -> dict[str, _Touched]:
    entries = _RAW.findall(
        objects.git(*_EACH_COMMIT, "--raw", "--no-abbrev", "-z", "--format=", stdin=commits)
    )
    blobs = {blob for _, mode, blob, _, _ in entries if mode not in (_ABSENT, _SUBMODULE)}
    sizes, files = object_sizes(objects.path, blobs), defaultdict[str, _Touched](_Touched)
    for old_mode, mode, blob, status, path in entries:
        kind = _MODE_CHANGES.get((old_mode, mode), _MODES.get(mode))
        files[path].words += filter(None, (_VERBS.get(status, status), kind))
        files[path].largest = max(files[path].largest, sizes.get(blob, 0))
    return files


def _patch(objects: Objects, commits: str, left_out: Sequence[str]) -> tuple[str, list[str], list[str]]:
    """The masked text, the files that seem to gain a secret, and what was cut."""
    flags = ("--patch", "--text", "--no-ext-diff", "--no-textconv", "--format=commit %H %s")
    paths = ["--", *(f":(exclude,literal){path}" for path in left_out)] if left_out else []
    with TemporaryFile() as output:
        objects.git(*_EACH_COMMIT, *flags, *paths, stdin=commits, stdout=output)
        output.seek(0)
        text = os.fsdecode(output.read(MAX_PATCH))
        cuts = [f"only its first {MAX_PATCH >> 20} MB are shown"] if output.read(1) else []
    parts, leaks = [], []
    for part in _NEXT_PART.split(text.rpartition("\n")[0] if cuts else text):
        header = part.partition("\n")[0]
        name = re.split(' "?b/', header)[-1].rstrip('"') if header.startswith("diff") else "a commit message"
        if "\0" in part and len(part) > MAX_BINARY:
            parts.append(f"{header}\n\\ binary, not shown\n")
            cuts.append(f"{name} is binary")
            continue
        masked = redact(part)
        if masked != part and _added(masked) != _added(part):
            leaks.append(name)
        lines = masked.split("\n")
        if long_lines := sum(len(line) > MAX_LINE for line in lines):
            cuts.append(f"{count(long_lines, 'long line')} of {name}")
            masked = "\n".join(map(_shortened, lines))
        parts.append(masked)
    return "".join(parts).removesuffix("\n"), leaks, cuts


def _added(patch: str) -> list[str]:
    return re.findall(r"^\+.*", patch, re.MULTILINE)


def _shortened(line: str) -> str:
    over = len(line) - MAX_LINE
    return f"{line[:MAX_LINE]}… {over:,} more characters" if over > 0 else line
