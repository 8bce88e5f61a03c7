"""Regenerate screenshots/ from the demo: `make screenshots`. Given a folder and a theme: every screen, at both sizes."""

import asyncio
import json
import os
import re
import sys
import time
from pathlib import Path

from holdshort.demo.drifting import build_drifting_host
from holdshort.host.remote import remote_host

from servers import Sshd
from support import Box, console

SMALL, LARGE = (80, 24), (160, 45)
FLEET = ("atlas", "borealis", "cirrus")

# The keys that lead to each screen, and a text that shows it has arrived.
SCREENS = {
    "overview": ((), "8 behind"),
    "clones": (("1", "j"), "Measured"),
    "evidence": (("tab", "tab", "enter"), "Kernel says"),
    "pass": (("j", "p", "enter"), "Run again"),
    "review": (("a",), "Digest"),
    "approve": (("a", "wait:Digest", "a"), "y Yes"),
    "fix": (("j", "x"), "Nothing is lost"),
    "history": (("h",), "appeared"),
    "compare": (("c",), "odd one out"),
    "reject": (("a", "wait:Digest", "r"), "enter OK"),
    "snooze": (("z",), "For how long?"),
    "toolchain": (("t",), "sha256"),
    "help": (("question_mark",), "Here"),
    "palette": (("colon",), "Evidence"),
    "hosts": ((), "connection refused"),
}
PUBLISHED = [
    ("overview", LARGE),
    *((name, SMALL) for name in ("overview", "history", "review", "hosts", "pass")),
]


async def shoot(box, file, screen, size, theme):
    keys, arrived = SCREENS[screen]
    box.write(box.state / "console.json", json.dumps({"theme": theme, "looked_at": time.time() - 43200}))
    hosts = (
        [remote_host(name, [name], "holdshort", read_only=False) for name in FLEET]
        if screen == "hosts"
        else [box.host()]
    )
    hosts[0].name = FLEET[0]
    async with console(*hosts, size=size) as terminal:
        await terminal.wait(
            lambda: terminal.app.snapshots.get(FLEET[0]) and terminal.app.snapshots[FLEET[0]].complete
        )
        for key in keys:
            await (terminal.see(key[5:]) if key.startswith("wait:") else terminal.press(key))
        await terminal.see(arrived)
        await terminal.pilot.pause(0.4)
        terminal.app.clear_notifications()
        await terminal.pilot.pause(0.1)
        picture = terminal.app.export_screenshot(title="holdshort", simplify=True)
    # No font is downloaded, and renderers that ignore textLength still get the columns right.
    picture = re.sub(r"@font-face \{.*?\}\s*", "", picture, flags=re.DOTALL)
    picture = picture.replace("Fira Code,", "DejaVu Sans Mono, Menlo,").replace("size: 20px", "size: 20.27px")
    file.write_text(picture.replace("<svg ", '<svg xml:space="preserve" ', 1))


async def main(folder=None, theme=None):
    folder = Path(folder or Path(__file__).parent.parent / "screenshots").resolve()
    with Box() as box, Box() as calm:
        os.environ.clear()
        os.environ.update(box.env | {"COLORTERM": "truecolor", "TERM": "xterm-256color"})
        os.environ.pop("NO_COLOR", None)
        os.chdir(box.home)
        build_drifting_host(box)
        calm.site()
        calm.profiles.create("default")
        sshd = Sshd(box)
        for name, options in zip(FLEET, ({}, {"target": calm}, {"port": box.port()}), strict=True):
            sshd.add(name, **options)
        for other in () if theme else ("light", "high-contrast", "colour-blind", "16-colour"):
            await shoot(box, folder / f"theme-{other}.svg", "overview", SMALL, other)
        for screen, size in (
            [(screen, size) for screen in SCREENS for size in (SMALL, LARGE)] if theme else PUBLISHED
        ):
            await shoot(box, folder / f"{screen}-{size[0]}x{size[1]}.svg", screen, size, theme or "dark")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
