"""Timestamps and zones as Hermes and cron write them."""

from datetime import datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def epoch(stamp: Any) -> float | None:
    """An ISO time; without an offset it is in the system's zone, as Hermes reads it."""
    try:
        return datetime.fromisoformat(stamp).timestamp()
    except (TypeError, ValueError, OverflowError):
        return None


def zone_named(name: str | None) -> tzinfo | None:
    """None stands for the system's zone, which Hermes also falls back to."""
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
