"""A review."""

from collections.abc import Iterator

from holdshort.model.requests import SINCE, CommitLine, Request, Review
from holdshort.show.lines import BLANK, Line, heading, labelled, line, mark, paragraph, span
from holdshort.text import clock, short, shown_lines

_STATUS = {
    "parked": "parked",
    "running": "pending",
    "done": "ok",
    "failed": "fail",
    "bypassed": "fail",
    "unknown": "unknown",
}


def state_line(request: Request) -> Line:
    note = f": {request.note}" if request.note else ""
    return line(mark(_STATUS.get(request.state, "warn")), f"{request.id} {request.state}{note}", hang=2)


def warning_lines(review: Review) -> list[Line]:
    return [line(mark("warn"), check.text, hang=2) for check in review.checks if check.verdict == "warn"]


def review_lines(review: Review, now: float) -> list[Line]:
    request = review.request
    groups: dict[bool, list[Line]] = {True: [], False: []}
    for title, commits in review.commits.items():
        is_news = title.startswith(SINCE)
        groups[is_news] += heading(f"{title} · {len(commits):,}")
        groups[is_news] += (each for commit in commits for each in _commit(commit, now, whole=not is_news))
    lines = [line(span(request.action.target, "strong"), span(f"  {request.action.effect}", "muted"))]
    lines += [] if request.state == "parked" else [state_line(request)]
    lines += [*groups[True], BLANK] if groups[True] else []
    lines += (line(mark(check.verdict), check.text, hang=2) for check in review.checks)
    lines += [BLANK, *labelled([*review.facts, ("Digest", request.digest)]), *groups[False]]
    if review.files:
        lines += heading(f"Files · {len(review.files):,}")
        lines += (line("  ", file.path, span(f"  {file.change}", "muted"), hang=4) for file in review.files)
    for path, text in review.scripts.items():
        lines += [*heading(f"Script · {path}"), *paragraph(text, indent=2)]
    if review.output:
        lines += [*heading("Output"), *paragraph(review.output, indent=2)]
    return lines + ([*heading("Diff, commit by commit"), *_diff(review.diff)] if review.diff else [])


def _commit(commit: CommitLine, now: float, *, whole: bool) -> Iterator[Line]:
    subject, _, body = commit.message.partition("\n")
    byline = f"  {commit.author}, {clock(commit.at, now)}"
    yield line("  ", span(short(commit.id), "accent"), "  ", subject, span(byline, "muted"), hang=13)
    if whole and body.strip():
        yield from paragraph(body.strip(), "muted", indent=13)


def _diff(diff: str) -> Iterator[Line]:
    """Headers are told by where they stand: a file's own lines can look like any of them."""
    in_header = False
    for text in shown_lines(diff).split("\n"):
        if text.startswith(("commit ", "diff --git ")):
            in_header = True
            style = "accent" if text[0] == "c" else "file"
        elif text.startswith("@@"):
            in_header, style = False, "accent"
        elif in_header:
            if text.startswith(("index ", "--- ", "+++ ")) or not text:
                continue
            style = "muted"
        else:
            style = {"+": "added", "-": "removed", "\\": "muted"}.get(text[:1], "")
        if style == "file" or (in_header and style == "accent"):
            yield BLANK
        yield Line(((text, style),), 1)
