"""Themes, and snapshots of a recorded host. To accept a new look: HOLDSHORT_SNAPSHOTS=write pytest tests/tui"""

import os
import re
from pathlib import Path

import pytest
from textual.color import Color

from holdshort.model.panels import Panel, Row, Snapshot
from holdshort.tui.themes import load_themes
from holdshort.verdicts.findings import finding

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


class Recorded:
    """A host whose answers never vary, so that only a change of look can change a snapshot."""

    name, read_only = "atlas", False

    def watch(self, progress):
        def row(label, cell, code=None, summary=""):
            findings = (
                (finding(code, summary, path=label, profile=label, id=label, cure="Set a key"),)
                if code
                else ()
            )
            return Row(
                label,
                (label, cell),
                findings,
                summary,
                {},
                (("Path", f"/home/op/{label}"), ("Read", "at five")),
            )

        rows = {
            "clones": [
                row(
                    "~/notes",
                    "main",
                    "clone.fetch_failed",
                    "fetch failed: no route to host; last good Tue 17:40",
                ),
                row(
                    "~/サイト",
                    "main",
                    "clone.behind",
                    "8 behind origin (git status says 2), and words that cannot all fit",
                ),
                *(row(f"~/calm{number}", "main", None, "in sync with origin") for number in range(7)),
            ],
            "profiles": [
                row("Writer", "", "profile.case", "not registered"),
                row("writer", "", None, "nous/hermes-4-70b"),
            ],
            "gateways": [
                row("scout", "pid 4117", "gateway.not_bound", "no listener: API enabled, but no key is set")
            ],
            "cron": [row("writer/publish", "Mon 05:00", "cron.no_workdir", "no workdir")],
            "queue": [],
        }
        panels = (
            Panel(name, str(len(each)), ("Name", "More"), tuple(each), "Nothing here.", 1)
            for name, each in rows.items()
        )
        progress(Snapshot(self.name, 1, tuple(panels)))

    def detail(self, *_):
        return ()

    def close(self):
        pass


@pytest.mark.parametrize(
    ("name", "size", "keys", "arrived"),
    [
        ("overview", (80, 24), "", "8 behind"),
        ("wide", (160, 45), "", "at five"),
        ("clones", (80, 24), "1j", "pull --ff-only"),
        ("small", (50, 12), "", "~/notes"),
    ],
)
async def test_the_look(box, name, size, keys, arrived):
    path = Path(__file__).with_name("snapshots") / f"{name}.txt"
    async with console(Recorded(), size=size) as terminal:

        def screen():
            return (
                re.sub(
                    r" *$", "", re.sub(r" +\d\d:\d\d *\n", "\n", terminal.text, count=1), flags=re.MULTILINE
                )
                + "\n"
            )

        await terminal.settled()
        await terminal.press(*keys)
        await terminal.see(arrived)
        await terminal.pilot.pause()
        if WRITE:
            path.write_text(screen())
        await terminal.wait(lambda: screen() == path.read_text())
