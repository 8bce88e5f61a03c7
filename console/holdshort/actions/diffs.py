"""The files and patches of some commits, read so that a commit cannot hide anything from its reviewer."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile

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
_EACH_COMMIT = (
    "log",
    "--no-walk=unsorted",
    "--stdin",
    "--root",
    "--no-renames",
    "--diff-merges=first-parent",
)
_RAW = re.compile(r":(\d+) (\d+) \w+ (\w+) (\w)\0([^\0]*)\0")
_RUNS_BY_ITSELF = re.compile(
    r"(^|/)(\.github/(workflows|actions)/|\.(circleci|buildkite|woodpecker|ci|husky|githooks|forgejo|gitea)/"
    r"|(\.gitlab-ci|\.travis|\.drone|azure-pipelines|bitbucket-pipelines|\.?lefthook|\.pre-commit-config)\.ya?ml$"
    r"|Jenkinsfile$|\.gitmodules$)"
)
_SECRET_FILE = re.compile(
    r"(^|/)(\.env(\.(?!example|sample|template)[\w.]+)?|id_(rsa|ed25519|ecdsa)|\.netrc|auth\.json)$"
)
_VERBS = {"A": "added", "M": "changed", "D": "deleted", "T": "changed type"}
_MODES = {"100755": "executable", "120000": "symlink", "160000": "submodule"}


@dataclass(frozen=True)
class Diff:
    files: tuple[FileLine, ...] = ()
    diff: str = ""
    flags: tuple[Check, ...] = ()


def read_diff(objects: Objects, commits: Sequence[str]) -> Diff:
    if not commits:
        return Diff()
    oldest_first = "\n".join(reversed(commits))
    entries = _RAW.findall(
        objects.git(*_EACH_COMMIT, "--raw", "--no-abbrev", "-z", "--format=", stdin=oldest_first)
    )
    sizes = object_sizes(
        objects.path, {blob for _, mode, blob, _, _ in entries if mode not in ("000000", "160000")}
    )
    notes: dict[str, dict[str, None]] = {}
    largest: dict[str, int] = {}
    for old_mode, mode, blob, status, path in entries:
        kind = _MODES.get(mode, "not executable" if old_mode == "100755" != mode != "000000" else None)
        words = (_VERBS.get(status, status), kind if mode != old_mode or mode != "100755" else None)
        notes.setdefault(path, {}).update(dict.fromkeys(filter(None, words)))
        largest[path] = max(largest.get(path, 0), sizes.get(blob, 0))
    files = (
        FileLine(path, ", ".join([*words, *[size(largest[path])] * bool(largest[path])]))
        for path, words in notes.items()
    )

    huge = [path for path, bytes_ in largest.items() if bytes_ > MAX_FILE]
    diff, leaks, cuts = _patch(objects, oldest_first, huge)
    flagged = {
        "likely secrets, masked here but not in the commits": [*leaks, *filter(_SECRET_FILE.search, notes)],
        "large files": [
            f"{path} ({size(bytes_)})" for path, bytes_ in largest.items() if bytes_ > LARGE_FILE
        ],
        "CI or hook changes": list(filter(_RUNS_BY_ITSELF.search, notes)),
        "the diff is cut": [*(f"{path} is too large to show" for path in huge), *cuts],
    }
    flags = (
        Check("warn", f"{label}: {some(list(dict.fromkeys(found)))}")
        for label, found in flagged.items()
        if found
    )
    return Diff(tuple(files), diff, tuple(flags))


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
    for part in re.split(
        r"^(?=diff --git |commit [0-9a-f]{40} )", text.rpartition("\n")[0] if cuts else text, flags=re.M
    ):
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
            masked = "\n".join(_shortened(lines))
        parts.append(masked)
    return "".join(parts).removesuffix("\n"), leaks, cuts


def _added(patch: str) -> list[str]:
    return re.findall(r"^\+.*", patch, re.MULTILINE)


def _shortened(lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        yield (
            line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]}… {len(line) - MAX_LINE:,} more characters"
        )
