"""Themes, and snapshots of a recorded host. To accept a new look: HOLDSHORT_SNAPSHOTS=write pytest tests/tui"""

import os
import re
from pathlib import Path

import pytest
from textual.color import Color

from holdshort.demo.drifting import build_drifting_host
from holdshort.tui.themes import load_themes

from support import console

WRITE = os.getenv("HOLDSHORT_SNAPSHOTS") == "write"
VERDICTS = ("fail", "unknown", "warn", "ok", "parked")


def luminance(colour):
    linear = [
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4
        for part in Color.parse(colour).normalized
    ]
    return 0.05 + sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize(
    ("name", "least"), [("dark", 4.5), ("light", 4.5), ("colour-blind", 4.5), ("high-contrast", 7)]
)
def test_every_colour_is_readable_and_each_verdict_has_its_own(tmp_path, name, least):
    colours = load_themes(tmp_path)[0][name]
    for ink in (*VERDICTS, "foreground", "muted", "accent"):
        darker, lighter = sorted(map(luminance, (getattr(colours, ink), colours.background)))
        assert lighter / darker >= least, ink
    assert len({getattr(colours, verdict) for verdict in VERDICTS}) == len(VERDICTS)


async def test_a_theme_is_previewed_chosen_and_remembered_and_a_broken_one_costs_a_notice(box):
    box.write(".config/holdshort/themes/mine.toml", 'dark = false\naccent = "#aa00aa"')
    box.write(".config/holdshort/themes/typo.toml", 'accent = "blurple"')
    async with console() as terminal:
        await terminal.see("theme typo.toml is not loaded")
        await terminal.press("T", "end")
        await terminal.wait(lambda: terminal.app.theme == "mine")
        await terminal.press("escape")
        await terminal.wait(lambda: terminal.app.theme == "dark")
        await terminal.press("T", "end", "enter")
    async with console() as terminal:
        assert terminal.app.theme == "mine" and "#aa00aa" in terminal.app.export_screenshot()


def steady(text):
    """The frame and the words, without what differs from run to run: lines with such values keep only their start."""
    varying = re.compile(
        r"\d\d:\d\d|\b[0-9a-f]{8,}\b|pid |127\.0\.0\.1|holdshort-demo|@|^.*→ origin main.*waiting"
    )
    return (
        "\n".join(
            re.split(r"\d", each[: found.start()])[0].rstrip(" ─") + " …"
            if (found := varying.search(each))
            else each.rstrip()
            for each in text.split("\n")
        )
        + "\n"
    )


@pytest.mark.parametrize(
    ("name", "keys", "arrived"),
    [("overview", "", "8 behind"), ("profiles", "2", "Registered"), ("help", "?", "Here")],
)
async def test_the_look(box, name, keys, arrived):
    build_drifting_host(box)
    host = box.host()
    host.name = "demo"
    async with console(host) as terminal:
        await terminal.settled()
        await terminal.press(*keys)
        await terminal.see(arrived)
        terminal.app.clear_notifications()
        await terminal.pilot.pause()
        path, seen = Path(__file__).with_name("snapshots") / f"{name}.txt", steady(terminal.text)
    if WRITE:
        path.write_text(seen)
    assert seen == path.read_text()
