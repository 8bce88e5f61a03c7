"""The console in the hand."""

import re

import pytest
from rich.cells import cell_len

from support import console


@pytest.fixture
def clones(box):
    remote = box.repos.remote("site")
    made = {name: box.repos.clone(remote, name) for name in ("alpha", "beta", "日本語のサイト")}
    box.write(made["beta"] / "draft", "")
    return made


def selected(terminal):
    return terminal.app.screen.selected.row.cells[0]


def listed(terminal):
    return [item.row.cells[0] for item in terminal.app.screen.query_one("#clones").contents.items]


async def test_the_cursor_stays_on_its_row_when_rows_move(box, clones):
    async with console() as terminal:
        await terminal.settled()
        await terminal.press("j", "down", "k")
        assert (listed(terminal)[:2], selected(terminal)) == (["~/beta", "~/alpha"], "~/alpha")
        (clones["beta"] / "draft").unlink()
        await terminal.see("✓ all ok")
        assert (listed(terminal)[0], selected(terminal)) == ("~/alpha", "~/alpha")


async def test_a_panel_that_is_left_shows_its_worst_rows_again(box, clones):
    for number in range(12):
        box.git(box.home, "init", "-q", f"new-{number}")
    async with console() as terminal:
        await terminal.settled()
        worst = listed(terminal)[0]
        await terminal.press("end")
        await terminal.gone(f"{worst} ")
        await terminal.press("tab")
        await terminal.see(f"{worst} ")


async def test_after_a_snooze_the_cursor_is_on_the_next_problem(box, clones):
    box.write(clones["alpha"] / "draft", "")
    async with console() as terminal:
        await terminal.settled()
        await terminal.press("j", "k")
        box.cli("snooze", "~/alpha", "clone.dirty", "--for", "1h", "--reason", "drafting")
        await terminal.see("1 snoozed")
        assert selected(terminal) == "~/beta"


async def test_a_workdir_that_is_refused_can_be_corrected(box):
    box.profiles.create("writer")
    box.profiles.job("writer", "publish", workdir=None)
    async with console() as terminal:
        await terminal.settled()
        await terminal.press("4", "x", "enter", "ctrl+u")
        await terminal.type("~/sight")
        await terminal.see("there is no folder ~/sight", "enter OK")
        assert terminal.app.focused.value == "~/sight"


async def test_a_source_that_breaks_says_so_and_recovers(box, clones, monkeypatch):
    async with console() as terminal:
        await terminal.settled()
        with monkeypatch.context() as broken:
            broken.setattr("holdshort.survey.clones.discover", lambda *_: 1 / 0)
            await terminal.press("r")
            await terminal.see("measuring failed")
        box.git(box.home, "init", "-q", "new")
        await terminal.see("~/new")
        await terminal.gone("measuring failed")


async def test_filter_problems_sort_and_escape(clones):
    async with console() as terminal:
        await terminal.settled()
        await terminal.press("s")
        assert listed(terminal)[0] == "~/alpha"
        await terminal.press("!")
        await terminal.see("1 of 3 shown", "problems only")
        await terminal.press("escape", "/", *"ALP")
        await terminal.wait(lambda: listed(terminal) == ["~/alpha"])
        await terminal.press("enter", "y")
        assert terminal.app.clipboard == str(clones["alpha"])
        await terminal.press("escape")
        await terminal.wait(lambda: len(listed(terminal)) == 3)


async def test_the_footer_has_only_keys_that_apply_and_the_others_say_why(box, clones):
    box.repos.advance(box.root / "remotes/site.git")
    async with console(read_only=True) as terminal:
        await terminal.settled()
        assert "x Fix" not in terminal.text and "a Review" not in terminal.text
        for key, reason in (("x", "read-only mode"), ("a", "Nothing is parked.")):
            await terminal.press(key)
            await terminal.wait(lambda reason=reason: reason in terminal.toasts)
    async with console() as terminal:
        await terminal.see("x Fix")


async def test_on_a_narrow_header_the_clock_gives_way_first(box, clones):
    host = box.host(read_only=True)
    host.name = "atlas"
    async with console(host, size=(42, 12)) as terminal:
        await terminal.wait(lambda: re.match(r".*1 warn.*read-only \n", terminal.text))


async def test_mouse_help_palette_and_toolchain(box, clones):
    box.config('[toolchain]\ntools = ["git"]\nmanifest = "~/tools.json"')
    stated = box.cli("toolchain", "write").stdout.split()[-1]
    async with console() as terminal:
        await terminal.settled()
        await terminal.pilot.double_click("#clones", offset=(5, 2))
        await terminal.see("Clones · ~/alpha", "Remote has")
        await terminal.press("?")
        await terminal.see("Keys", "Copy id")
        await terminal.press("escape", "escape", ":", *"toolch")
        await terminal.see("The manifest beside")
        await terminal.press("enter")
        await terminal.see("toolchain ok: git", stated)
        await terminal.press("?")
        await terminal.see("Everywhere")


async def test_evidence_leads_from_a_job_to_its_gateway_and_its_clone(box, clones):
    box.profiles.create("writer")
    box.profiles.job("writer", "publish", workdir=clones["alpha"])
    async with console() as terminal:
        await terminal.settled()
        await terminal.press("tab", "tab", "tab", "enter", "g", "enter")
        await terminal.see("Gateways · writer", "1 job waiting")
        await terminal.press("escape", "g", "j", "j", "enter")
        await terminal.see("Clones · ~/alpha")
        await terminal.press("end")
        await terminal.see("Cron: writer/publish")


@pytest.mark.parametrize("size", [(80, 24), (81, 23), (139, 30), (140, 24), (160, 45), (50, 12), (20, 5)])
async def test_every_size_is_whole(clones, size):
    async with console(size=size) as terminal:
        await terminal.settled()
        await terminal.see("Clones")
        lines = terminal.text.split("\n")
        assert [cell_len(each) for each in lines] == [size[0]] * size[1]
        if size[0] >= 80:
            assert terminal.text.count("╭") == terminal.text.count("╯") >= 5
            assert len({cell_len(each[: each.index("main")]) for each in lines if " main  " in each}) == 1
        else:
            await terminal.press("tab")
            await terminal.see("2 Profiles")


async def test_a_pass_asks_for_its_params_and_checks_them(box, clones):
    box.config('[pass.post]\nclone = "~/alpha"\nparams = {slug = "[a-z]+"}\nabsent = ["{slug}.md"]')
    async with console() as terminal:
        await terminal.settled()
        await terminal.press("2", "p")
        await terminal.type("A")
        await terminal.see("It must match [a-z]+")
        await terminal.press("backspace")
        await terminal.type("new")
        await terminal.see("pass post clear", "new.md is free")


async def test_a_decision_made_elsewhere_shows_and_a_config_typo_costs_only_a_notice(box):
    request = box.json("park", "--", "true")["id"]
    async with console() as first:
        await first.see(request)
        box.cli("reject", request, "--reason", "decided elsewhere")
        await first.gone(request)
        box.config("[clonez]")
        await first.see("config.toml: ", "clonez")


async def test_a_queue_that_cannot_be_read_is_not_called_empty(box):
    box.cli("park", "--", "true")
    for database in box.state.glob("*.db"):
        database.write_text("damaged" * 1000)
    async with console() as terminal:
        await terminal.settled()
        await terminal.press("a")
        await terminal.see("a queue is unread")
