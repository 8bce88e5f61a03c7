"""What a stranger meets: the README, the help and the docs."""

import re
import shlex
from pathlib import Path

import pytest

from holdshort import __version__
from holdshort.cli.commands import GROUPS
from holdshort.cli.parser import parse
from holdshort.config.load import parse_config

from support import Tmux

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_readmes_five_minutes_work_as_typed(box):
    commands = re.search(r"## Five minutes.*?```sh\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[
        1
    ].splitlines()
    terminal = Tmux(box, "PS1='ready$ ' exec sh", size=(200, 200))
    for number, command in enumerate(commands, 1):
        command = command.partition("#")[0]
        if " ID" in command:
            terminal.press(command.replace("ID", re.search(r"Parked as (\w{8})", terminal.text)[1]), "Enter")
            terminal.see("+hello", "[y/N]")
            command = "y"
        terminal.press(command, "Enter")
        terminal.wait(lambda number=number: terminal.text.count("ready$") > number)
    assert all(
        words in terminal.text
        for words in ("site clear", "NOT PUSHED", "done: landed", "in sync with origin")
    )
    assert box.git(box.home / "try-holdshort/origin.git", "log", "-1", "--format=%s") == "Add a post"


def test_every_example_in_the_help_parses():
    for command in (command for commands in GROUPS.values() for command in commands):
        assert command.examples
        for example in command.examples:
            assert parse(shlex.split(example.partition(" > ")[0])).subcommand == command


def test_the_version_and_completion(box):
    assert box.cli("--version").stdout == f"holdshort {__version__}\n"
    assert f"## {__version__}\n" in (ROOT / "docs/changelog.md").read_text()
    script = box.write("completion", box.cli("completion", "bash").stdout)
    complete = f". {script}; COMP_WORDS=(holdshort appr); COMP_CWORD=1; _shtab_holdshort; echo $COMPREPLY"
    assert box.run("bash", "-c", complete).stdout == "approve\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_config_examples_load(page):
    text = page.read_text()
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", text)):
        target = (page.parent / file if file else page).read_text()
        assert not anchor or anchor in (
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", target, re.M)
        )
    for example in re.findall(r"```toml\n(\[.*?)```", text, re.DOTALL):
        parse_config(example)
