"""Separate homes as hosts, behind a real sshd."""

import subprocess
import sys
import time
from contextlib import ExitStack, closing

import pytest

from holdshort.host import link, remote
from holdshort.host.remote import remote_host

from servers import SSH, silent_server
from support import Box, console, kill, processes_of, until


@pytest.fixture
def fleet(box, sshd):
    with ExitStack() as stack:

        def add(name):
            host = stack.enter_context(Box())
            host.config('[toolchain]\ntools = ["mine"]')
            sshd.add(name, host)
            return host

        yield add


def open_host(name):
    return remote_host(name, [name], "holdshort", read_only=False)


def cut_links(box):
    kill(processes_of(box.home, "BatchMode=yes"))


def test_park_on_one_host_and_approve_from_another(box, fleet):
    atlas, _ = fleet("atlas"), fleet("borealis")
    target, clone = atlas.guarded()
    commit = atlas.repos.commit(clone)
    request = atlas.park(clone)
    box.config('[hosts]\nssh = ["atlas", "borealis"]')
    assert [(row["host"], row["id"]) for row in box.json("queue", "--all-hosts")["queue"]] == [
        ("atlas", request)
    ]
    digest = box.json("show", request, "--host", "atlas")["digest"]
    for refused, env in (
        (("--digest", "0" * 16), {}),
        (("--digest", digest, "--read-only"), {}),
        (("--digest", digest), {"HOLDSHORT_GUARD": "1"}),
    ):
        assert box.cli("approve", request, "--host", "atlas", *refused, env=env).returncode == 1
    assert (
        box.json("approve", request, "--all-hosts", "--digest", digest, env={"SUDO_USER": "nightshift"})[
            "state"
        ]
        == "done"
    )
    (approval,) = box.json("--host", "atlas", "log", "--kind", "approved")["events"]
    assert (
        atlas.tip(target) == commit
        and approval["by"].startswith("nightshift@")
        and approval["digest"] == digest
    )
    assert box.json("pass", "--host", "atlas", "--clone", "~/site")["ok"]


def test_a_link_cut_mid_approval_neither_loses_nor_repeats_it(box, fleet):
    atlas = fleet("atlas")
    target, clone = atlas.guarded()
    atlas.write(
        target / "hooks/pre-receive",
        "#!/bin/sh\necho x >> ~/pushes\nuntil [ -e ~/go ]; do sleep 0.02; done\n",
        0o755,
    )
    commit = atlas.repos.commit(clone)
    request = atlas.park(clone)
    argv = ["approve", request, "--host", "atlas", "--digest", atlas.json("show", request)["digest"]]
    approver = box.spawn(["holdshort", *argv])
    until((atlas.home / "pushes").exists)
    cut_links(box)
    assert approver.wait(20) == 1 and box.cli(*argv).returncode == 1
    atlas.write("go", "")
    assert box.json("wait", request, "--host", "atlas")["state"] == "done"
    assert (atlas.tip(target), (atlas.home / "pushes").read_text()) == (commit, "x\n")


def test_each_way_of_not_answering_is_one_unknown_with_its_cause(box, sshd, fleet):
    scripts = {
        "banner": ('printf "Welcome!\\n{\\"a\\": 1} and no newline"; exec "$0.real" "$@"', None),
        "bare": ('echo "sh: holdshort: not found" >&2; exit 127', "not installed there"),
        "junk": ("echo 'Please change your password'", "Please change your password"),
        "flood": ("exec yes", "junk without end"),
        "future": (r"""printf '\036holdshort {"hello": 99, "release": "9.0"}\n'; cat""", "speaks schema 99"),
        "garbled": (
            r"""printf '\036holdshort {"hello": 2}\n'; read a; read a; printf '\036holdshort {"call": 0, "result": 7}\n'; cat""",
            "not in our schema",
        ),
    }
    for name, (script, _) in scripts.items():
        host = fleet(name)
        (host.bin / "holdshort").rename(host.bin / "holdshort.real")
        host.program("holdshort", script)
    fleet("typo").config("[clonez]")
    sshd.add("down", port=box.port())
    sshd.add("locked", authorized=False)
    causes = {name: cause for name, (_, cause) in scripts.items()}
    causes |= {"typo": "unknown key clonez", "down": "connection refused", "locked": "permission denied"}
    box.config(f"[hosts]\nssh = {list(causes)}")
    status = box.json("status", "--all-hosts")
    assert (status["exit"], status["verdict"], [each["host"] for each in status["hosts"]]) == (
        1,
        "unknown",
        list(causes),
    )
    for host in status["hosts"]:
        if cause := causes[host["host"]]:
            assert (host["verdict"], host["clones"]) == ("unknown", None) and cause in host["findings"][0][
                "summary"
            ], host
        else:
            assert (host["verdict"], host["clones"]) == ("ok", [])


def test_an_unknown_host_key_is_refused_as_usual(box, sshd, fleet):
    fleet("atlas")
    box.write(sshd.folder / "known", "")
    assert "host key verification failed" in box.cli("status", "--host", "atlas").stdout


def test_hosts_are_compared_and_an_inventory_names_them(box, sshd, fleet):
    for name, version in (("a", "1.0"), ("b", "1.0"), ("c", "2.0")):
        host = fleet(name)
        host.program("mine", f"echo mine {version}")
        host.profiles.create("default", "x/odd" if name == "a" else "x/usual")
    box.program("ansible-inventory", f'exec {sys.prefix}/bin/ansible-inventory "$@"')
    box.write(
        "hosts.ini",
        f"[agents]\na\nb ansible_port={sshd.port}\nthird ansible_host=c\nhere ansible_connection=local\n",
    )
    box.config('[hosts]\ninventory = "~/hosts.ini"')
    assert {row["key"]: row["odd"] for row in box.json("compare", "--all-hosts")["rows"]} == {
        "tool mine": ["third"],
        "default: model": ["a"],
    }


@pytest.mark.parametrize("lender", ["config", "inventory", "shared connection"])
def test_the_link_never_lends_the_operators_agent(box, sshd, fleet, lender):
    atlas, agent, master = fleet("atlas"), box.root / "agent", box.root / "master"
    (atlas.bin / "holdshort").rename(atlas.bin / "holdshort.real")
    atlas.program("holdshort", 'echo "${SSH_AUTH_SOCK-none}" > ~/lent; exec "$0.real" "$@"')
    box.spawn(["ssh-agent", "-D", "-a", str(agent)])
    until(agent.exists)
    config = box.home / ".ssh/config"
    settings = f"IdentityAgent {agent}\nControlPath {master}\n"
    forwarding = "" if lender == "inventory" else "ForwardAgent yes\n"
    box.write(config, settings + forwarding + config.read_text())
    flags = ["-A", "-o", "ForwardAgent=yes"] if lender == "inventory" else []
    if lender == "shared connection":
        box.spawn(["ssh", "-M", "atlas", "touch ~/open; cat"], stdin=subprocess.PIPE)
        until((atlas.home / "open").exists)
    assert box.run("ssh", *flags, "atlas", "echo $SSH_AUTH_SOCK").stdout.strip()

    with closing(remote_host("atlas", [*flags, "atlas"], "holdshort", read_only=True)) as host:
        host.queue(False)
    assert (atlas.home / "lent").read_text() == "none\n"


def test_the_link_lends_no_display_or_kerberos_ticket(box, sshd):
    box.program("ssh", f'{SSH} -F none -G "$@" > ~/settings')
    with (
        closing(remote_host("a", ["-XYK", "a"], "holdshort", read_only=True)) as host,
        pytest.raises(link.LinkDown),
    ):
        host.queue(False)
    settings = (box.home / "settings").read_text().splitlines()
    assert "forwardx11 no" in settings
    assert "gssapidelegatecredentials yes" not in settings


async def test_the_console_over_a_fleet(box, sshd, fleet, monkeypatch):
    monkeypatch.setattr(link, "HELLO_DEADLINE", 8)
    monkeypatch.setattr(remote, "FIRST_RETRY", 60)
    calm, atlas = fleet("calm"), fleet("atlas")
    calm.site()
    target, clone = atlas.guarded()
    with silent_server() as port:
        sshd.add("slow", port=port)
        async with console(*map(open_host, ("calm", "slow", "atlas")), size=(110, 30)) as terminal:
            await terminal.see("Hosts · 3", "1 row, all ok", "connecting…")
            commit = atlas.repos.commit(clone, "Add a post")
            request = atlas.park(clone)
            await terminal.see("■ atlas")
            await terminal.press("a")
            await terminal.see("Add a post", request)
            await terminal.press("a", "y")
            await terminal.see("done: landed", "Hosts · 3")
            assert atlas.tip(target) == commit and sshd.logins == 2
            await terminal.see("? slow", "no answer in 8 s")
            await terminal.press("end", "enter", "p")
            await terminal.see("holdshort  calm", "pass ~/site clear")
            await terminal.press("escape")
            cut_links(box)
            await terminal.see("the link was lost; its last data is <1 min old", "· ~/site")
            hours = {time.strftime("%H", time.localtime(time.time() - ago)) for ago in (0, 60)}
            await terminal.wait(lambda: any(f"as of {hour}" in terminal.text for hour in hours))
            await terminal.press("r")
            await terminal.see("✓ ~/site")
    until(lambda: not processes_of(calm.home)[1:] and not processes_of(atlas.home)[1:])
