"""Host data is text, and secrets stay put."""

import asyncio
import json
import os
import re
import shutil
import subprocess

from hypothesis import example, given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from holdshort.show.lines import line
from holdshort.show.wrapping import cut, wrapped
from holdshort.text import inert

from support import console

PIECES = [
    *(
        "[/",
        "[b",
        "[@click=app.quit]x[/]",
        ":smile:",
        "$accent",
        "{x}",
        "%s",
        "'",
        '"',
        "\\",
        " ",
        "日本語",
        "e\u0301",
    ),
    *(
        "\x1b]0;title\x07",
        "\x1b[2J",
        "\x9b31m",
        "\r",
        "\n",
        "\t",
        "\x7f",
        "\u202e",
        "\u2066",
        "\u200b",
        "\udcff",
        "w" * 90,
    ),
]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@given(st.one_of(HOSTILE, st.text()), st.integers(4, 60), st.integers(0, 20))
def test_any_text_fits_its_width_and_wrapping_drops_nothing(text, width, hang):
    safe = inert(text)
    assert not CONTROL.search(safe) and "\n" not in safe and cell_len(cut(safe, width)) == width
    rows = ["".join(piece for piece, _ in row) for row in wrapped(line(text, hang=hang), width)]
    assert all(cell_len(row) <= width for row in rows)
    assert "".join(rows).replace(" ", "") == line(text).text.replace(" ", "")


async def every_screen(size=(100, 30)):
    seen = []
    async with console(size=size) as terminal:
        await terminal.settled()
        for number in "12345":
            await terminal.press(number, "enter")
            await terminal.pilot.pause(0.25)
            seen.append(terminal.text)
            await terminal.press("end", "y", "x")
            seen.append(terminal.text + terminal.toasts + terminal.app.clipboard)
            while len(terminal.app.screen_stack) > 1:
                await terminal.press("escape")
        await terminal.press("a")
        await terminal.see("a Approve")
        seen.append("\n".join(each.text for each in terminal.app.screen.query_one("Document").lines))
        await terminal.press("a")
        seen.append(terminal.text)
    return seen


def every_output(box, clone, request):
    commands = [
        ("status",),
        ("queue", "--all"),
        ("show", request),
        ("pass", "--clone", clone),
        ("log",),
        ("census", clone, "--by", "k"),
    ]
    results = [box.cli(*command, *flag) for command in commands for flag in ((), ("--json",))]
    return [result.stdout + result.stderr for result in results]


@settings(max_examples=3)
@given(HOSTILE)
@example("".join(PIECES))
def test_nothing_crashes_and_no_control_sequence_is_shown(box, text):
    for folder in (*box.home.iterdir(), box.root / "remotes"):
        shutil.rmtree(folder, ignore_errors=True)
    name, long = "n" + text[:100], text + "y" * 20_000
    name = name.replace("/", "|")
    clone = box.repos.clone(box.repos.remote("site"), name)
    box.guard(clone)
    branch = "b" + re.sub(r"[\x00-\x20\x7f~^:?*\[\\@{.]", "", name)
    box.git(clone, "switch", "-qc", branch, "--track", "origin/main")
    box.git(clone, "config", "user.name", f"a{text}a")
    box.repos.commit(
        clone,
        f"m{long}",
        {f"{name}.md": f"---\nk: {json.dumps(text.replace(chr(0xDCFF), ''))}\n---\n{long}\n"},
    )
    request = box.park(clone, "origin", branch, env={"HOLDSHORT_REASON": text})
    box.write(clone / f"{name}.new", "")
    box.write(
        box.profiles.create("writer", json.dumps(long.replace("\udcff", ""))) / "logs/gateway.log", long
    )
    box.write(box.profiles.home(name), "")
    box.write(
        ".hermes/profiles/writer/gateway_state.json",
        json.dumps({"gateway_state": "startup_failed", "exit_reason": long}),
    )
    box.profiles.job(
        "writer", long, id=name, workdir=f"/{name}", last_status="error", last_error=f"e{long}", prompt=long
    )
    box.write(".crontab", f"* * * * * c{long}\n")
    outputs = every_output(box, clone, request)
    for seen in (*outputs, *asyncio.run(every_screen())):
        assert (
            not CONTROL.search(seen)
            and "panel.unmeasured" not in seen
            and "could not be measured" not in seen
        )
    assert str(clone) in [row["id"] for row in json.loads(outputs[1])["clones"]]


def test_planted_secrets_are_in_no_screen_output_or_record(box):
    planted = {
        place: f"{place}{os.urandom(8).hex()}7" for place in ("env", "url", "argv", "crontab", "bearer")
    }
    _, clone = box.guarded()
    box.repos.commit(
        clone,
        f"Use {planted['env']}",
        {"notes.md": f"---\nk: v\n---\nAuthorization: Bearer {planted['bearer']}\n"},
    )
    request = box.park(clone)
    box.git(clone, "remote", "set-url", "origin", f"http://bot:{planted['url']}@127.0.0.1:{box.port()}/site")
    home = box.profiles.create("default", OPENROUTER_API_KEY=planted["env"])
    box.write(
        home / "logs/gateway.log", f"bad key {planted['env']}\nAuthorization: Bearer {planted['bearer']}\n"
    )
    box.profiles.job(
        "default",
        "digest",
        last_status="error",
        last_error=f"401 for {planted['env']}",
        prompt=planted["env"],
    )
    box.write(".crontab", f"* * * * * PGPASSWORD={planted['crontab']} backup --token {planted['argv']}\n")
    holder = ["flock", str(clone), "sh", "-c", "echo; read _", "--password", planted["argv"]]
    box.spawn(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE).stdout.readline()
    seen = [*every_output(box, clone, request), *asyncio.run(every_screen((200, 60)))]
    box.cli("reject", request, "--reason", f"it leaks {planted['env']}")
    seen += [os.fsdecode(path.read_bytes()) for path in box.state.glob("*.db*")]
    assert "held by pid" in "".join(seen) and "bad key [redacted]" in "".join(seen)
    assert [place for place, secret in planted.items() if any(secret in text for text in seen)] == []
