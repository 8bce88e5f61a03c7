"""`census`."""

import os
from argparse import Namespace
from collections.abc import Iterator

import msgspec

from holdshort.cli.output import activity, complain, emit, say
from holdshort.cli.values import pairs
from holdshort.errors import BadUsage
from holdshort.survey.census import Census, take_census
from holdshort.text import count


def census(args: Namespace) -> int:
    for flag, value in (("DIR", args.folder), ("--glob", args.glob), ("--by", args.by)):
        if value is not None and not value.strip():
            raise BadUsage(f"{flag} is empty")

    with activity() as update:

        def counted(names: list[str]) -> Iterator[str]:
            for done, name in enumerate(names, 1):
                if done % 5000 == 0:
                    update(f"read {done:,} of {len(names):,} files")
                yield name

        folder = os.path.abspath(os.path.expanduser(args.folder))
        result = take_census(folder, args.glob, args.by, pairs("--where", args.where), counted)
    if args.json:
        emit(msgspec.structs.asdict(result) | {"expected": args.expect})
    else:
        say(*_census_lines(result, args))
    if args.expect is None:
        return 0
    if args.expect != result.total:
        complain(f"counted {result.total}, expected {args.expect}")
        return 1
    ungrouped = result.total - sum(result.by.values()) - result.missing if args.by else 0
    uncounted = len(result.unreadable) - ungrouped
    if args.where and (uncounted or result.unknown_keys):
        complain(f"counted {result.total}, but that is not certain")
        return 1
    return 0


def _census_lines(result: Census, args: Namespace) -> Iterator[str]:
    narrowed = f" where {', '.join(args.where)}" if args.where else ""
    yield f"{count(result.total, 'file matches', 'files match')} {result.glob} in {result.folder}{narrowed}"
    yield from (f"  no file has the key {key}" for key in result.unknown_keys)
    yield from (f"  a wider look finds {found:,} {look}" for look, found in result.wider.items())
    yield from (f"{number:>8,}  {args.by}: {value}" for value, number in result.by.items())
    if result.missing:
        yield f"{result.missing:>8,}  without {args.by}"
    lists = {
        "unreadable or ambiguous": result.unreadable_causes.items(),
        "named unlike their slug": [(each.file, each.claims) for each in result.slug_mismatches],
        "named unlike their canonicalUrl": [(each.file, each.claims) for each in result.canonical_mismatches],
    }
    for title, entries in lists.items():
        if entries:
            yield f"{len(entries):>8,}  {title}"
            yield from (f"            {file}: {detail}" for file, detail in entries)
