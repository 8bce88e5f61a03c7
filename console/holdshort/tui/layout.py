"""Sharing the screen among the panels."""

from collections.abc import Mapping, Sequence

from textual.geometry import Region

FRAME = 2
DETAIL = "detail"
SMALLEST_DETAIL = 8
TWO_COLUMNS_FROM = 140

_URGENCY = {"fail": 0, "unknown": 0, "parked": 1, "warn": 1, "pending": 2, "snoozed": 2, "ok": 2}
# Paths and schedules need width; profiles and gateways are many and short.
_LEFT, _RIGHT = ("clones", "cron", "queue"), ("profiles", "gateways")

Statuses = Mapping[str, Sequence[str]]  # of each panel's rows


def overview_regions(panels: Statuses, width: int, height: int) -> dict[str, Region]:
    """The detail pane gets what the panels leave over, if that is enough to read."""
    if width < TWO_COLUMNS_FROM:
        return _column(panels, Region(0, 0, width, height), detail=True)
    left, right = Region(0, 0, width, height).split_vertical(width * 53 // 100)
    return _column({name: panels[name] for name in _LEFT}, left, detail=True) | _column(
        {name: panels[name] for name in _RIGHT}, right, detail=False
    )


def single_regions(name: str, rows: int, width: int, height: int) -> dict[str, Region]:
    whole = Region(0, 0, width, height)
    if height < 2 * SMALLEST_DETAIL:
        return {name: whole}
    top, bottom = whole.split_horizontal(min(max(3, rows + 1) + FRAME, height // 2))
    return {name: top, DETAIL: bottom}


def _column(panels: Statuses, space: Region, *, detail: bool) -> dict[str, Region]:
    """Every panel gets one row; further ones go to trouble before calm, and in turn among equals."""
    names = list(panels)
    claims = sorted(
        (_URGENCY[status], line, index)
        for index, name in enumerate(names)
        for line, status in enumerate(panels[name][1 : space.height])
    )
    heights = [FRAME + 1] * len(names)
    for _, _, index in claims[: max(0, space.height - sum(heights))]:
        heights[index] += 1
    if not detail or space.height - sum(heights) < SMALLEST_DETAIL:
        heights[-1] += max(0, space.height - sum(heights))
    regions = {}
    for name, height in zip(names, heights, strict=True):
        regions[name], space = space.split_horizontal(height)
    return regions | ({DETAIL: space} if space.height else {})
