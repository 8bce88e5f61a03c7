"""A page is not a census."""

import json
import re
from contextlib import suppress

DEFAULT_LIMITS = {"search_files": 50}


def search_note(tool: str, args: dict[str, object], result: str) -> str | None:
    with suppress(ValueError):
        document, _ = json.JSONDecoder().raw_decode(result)  # Hermes appends hints after the JSON
        worked = isinstance(document, dict) and not document.get("error")
        if worked and (doubt := _doubt(tool, args, document)):
            return f"[holdshort: this result {doubt}. It is a page or one query, not a census.]"
    return None


def _doubt(tool: str, args: dict[str, object], document: dict[str, object]) -> str | None:
    nested = [inner for value in document.values() if isinstance(value, dict) for inner in value.values()]
    listed = sum(len(value) for value in (*document.values(), *nested) if isinstance(value, list))
    listed += len(re.findall(r"^\s+\d+:", str(document.get("matches_text", "")), re.MULTILINE))
    counts = document.get("counts")
    entries, accounted = (len(counts), sum(counts.values())) if isinstance(counts, dict) else (listed, listed)
    total, limit = document.get("total_count"), args.get("limit") or DEFAULT_LIMITS.get(tool)
    if document.get("truncated") or document.get("limit_reason"):
        return "was truncated"
    if not entries and not total:
        return "is empty"
    if str(entries) == str(limit):
        return f"exactly fills its limit of {limit}"
    if isinstance(total, int) and total != accounted and not args.get("context"):
        return f"lists {accounted} but reports a total of {total}"
    return None
