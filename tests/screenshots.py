"""Regenerate screenshots/ from the demo: `make screenshots`. With a folder and a theme, every screen at both sizes."""

import asyncio
import json
import os
import re
import sys
import time
from pathlib import Path

from holdshort.demo.drifting import build_drifting_host

from support import Box, console

SMALL, LARGE = (80, 24), (160, 45)

# Name: the keys that lead there, and a text that shows it has arrived.
SCREENS = {
    "overview": ((), "8 behind"),
    "clones": (("1", "j"), "Measured"),
    "evidence": (("tab", "tab", "enter"), "Kernel says"),
    "pass": (("j", "p", "enter"), "Identity"),
    "review": (("a",), "Digest"),
    "approve": (("a", "wait:Digest", "a"), "y Yes"),
    "fix": (("j", "x"), "Nothing is lost"),
    "history": (("h",), "you last looked"),
    "compare": (("c",), "odd one out"),
    "help": (("question_mark",), "Here"),
}
PUBLISHED = [
    ("overview", LARGE),
    ("clones", LARGE),
    *((name, SMALL) for name in ("overview", "pass", "review")),
]


async def shoot(box, folder, screen, size, theme, name):
    keys, arrived = SCREENS[screen]
    box.write(box.state / "console.json", json.dumps({"theme": theme, "looked_at": time.time() - 43200}))
    host = box.host()
    host.name = "demo"
    async with console(host, size=size) as terminal:
        await terminal.settled()
        for key in keys:
            await (terminal.see(key[5:]) if key.startswith("wait:") else terminal.press(key))
        await terminal.see(arrived)
        terminal.app.clear_notifications()
        await terminal.pilot.pause(0.6)
        picture = terminal.app.export_screenshot(title="holdshort", simplify=True)
    # No font is downloaded, and renderers that ignore textLength still get the columns right.
    picture = re.sub(r"@font-face \{.*?\}\s*", "", picture, flags=re.DOTALL)
    picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1).replace(
        "font-size: 20px", "font-size: 19.82px"
    )
    (folder / f"{name}.svg").write_text(picture)


async def main(folder=None, theme=None):
    folder = Path(folder or Path(__file__).parent.parent / "screenshots").resolve()
    with Box() as box:
        os.environ.clear()
        os.environ.update(box.env | {"COLORTERM": "truecolor", "TERM": "xterm-256color"})
        os.environ.pop("NO_COLOR", None)
        os.chdir(box.home)
        build_drifting_host(box)
        for screen, size in (
            [(screen, size) for screen in SCREENS for size in (SMALL, LARGE)] if theme else PUBLISHED
        ):
            await shoot(box, folder, screen, size, theme or "dark", f"{screen}-{size[0]}x{size[1]}")
        for other in () if theme else ("light", "high-contrast", "colour-blind", "16-colour"):
            await shoot(box, folder, "overview", SMALL, other, f"theme-{other}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
