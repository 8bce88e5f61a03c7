"""Asking before a row is changed: a fix, or a snooze."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from holdshort.model.history import Snooze
from holdshort.model.panels import Finding
from holdshort.model.requests import Fix
from holdshort.show.lines import line, span
from holdshort.text import seconds
from holdshort.tui.dialogs import Ask, Confirm
from holdshort.tui.rows import Item

if TYPE_CHECKING:
    from holdshort.tui.app import Console


def confirm_fix(console: Console, host: str, fix: Fix, refusal: str = "") -> None:
    """A folder that was refused is asked for again, as it was typed."""

    def start(fix: Fix, refused: Callable[[str], None] | None = None) -> None:
        console.tell(f"Starting: {fix.target}")
        console.carry_out(host, partial(console.hosts[host].fix, fix), refused=refused)

    def start_with(answers: list[str] | None) -> None:
        if answers:
            filled = replace(fix, value=answers[0].strip())
            start(filled, partial(confirm_fix, console, host, filled))

    title = f"{fix.target[0].upper()}{fix.target[1:]}?"
    if fix.name == "workdir":
        console.clear_notifications()
        lines, prompts = [line(span(refusal, "fail"))] if refusal else [], {fix.effect: fix.value}
        ask = Ask(title, lines, prompts, lambda _, value: None if value.strip() else "Give a folder.")
        console.push_screen(ask, start_with)
    else:
        console.push_screen(Confirm(title, [line(fix.effect)]), lambda yes: start(fix) if yes else None)


def snooze(console: Console, item: Item, finding: Finding) -> None:
    def send(until: float, reason: str) -> None:
        call = partial(
            console.hosts[item.host].snooze, Snooze(item.row.id, finding.code, until, reason, item.panel)
        )
        console.call(
            console, call, lambda _: console.tell(f"{'Snoozed' if until else 'Awake'}: {finding.summary}")
        )

    def complaint(index: int, value: str) -> str | None:
        try:
            return None if (seconds(value) if index else value.strip()) else "This is needed."
        except ValueError as error:
            return str(error)

    if finding.snoozed_until:
        send(0, "")
    else:
        ask = Ask(
            "Snooze", [line(finding.summary)], {"Why is it accepted?": "", "For how long?": "1d"}, complaint
        )
        console.push_screen(ask, lambda said: send(time.time() + seconds(said[1]), said[0]) if said else None)
