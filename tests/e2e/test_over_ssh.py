"""However the link ends, the console ends with it and leaves no child behind."""

import os
import pty
import signal
import subprocess

import pytest

from servers import silent_server
from support import Tmux, processes_of, until


@pytest.fixture
def sshd(box, sshd):
    box.run("ssh", "-tt", "forge", "true")
    if "chown(/dev/pts/" in sshd.log.read_text():
        pytest.skip("here only root's sshd can open a terminal: /dev/pts is mounted without gid=tty")
    return sshd


@pytest.fixture
def busy(box):
    """A host on which the console always has a child: a question to a remote that never answers."""
    _, clone = box.site()
    box.config('[clones]\ntimeout = "1h"')
    with silent_server() as port:
        box.git(clone, "remote", "set-url", "origin", f"git://127.0.0.1:{port}/x")
        yield lambda *words: processes_of(box.home, *words)


def test_a_dropped_link(box, sshd, busy):
    terminal = Tmux(box, "exec ssh -tt forge 'exec holdshort'")
    terminal.see("asking origin")
    until(lambda: busy("ls-remote"))
    os.kill(int(terminal("display", "-p", "#{pane_pid}")), signal.SIGKILL)
    until(lambda: not busy("ls-remote", "-Pm"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_ends_it_and_the_terminal_is_restored(box, sshd, busy, number):
    terminal = Tmux(
        box, """exec ssh -tt forge 'holdshort; echo "ended $?"; stty -a | grep -o " -*echo "; read x'"""
    )
    terminal.see("asking origin")
    until(lambda: busy("ls-remote"))
    busy("-Pm")[0].send_signal(number)
    terminal.see(f"ended {128 + number}", " echo")
    assert terminal("display", "-p", "#{alternate_on}#{mouse_any_flag}").strip() == "00" and not busy(
        "fetch", "-Pm"
    )


def test_a_pty_that_closes_without_a_signal(box, busy):
    ours, theirs = pty.openpty()
    process = box.spawn(
        ["holdshort"], stdin=theirs, stdout=theirs, stderr=theirs
    )  # not its controlling terminal
    os.close(theirs)
    seen = b""
    while b"asking origin" not in seen:
        seen += os.read(ours, 65536)
    os.close(ours)
    process.wait(20)
    until(lambda: not busy("ls-remote"))


def test_an_approved_action_outlives_the_link(box, sshd):
    request = box.json(
        "park", "--", "sh", "-c", "touch started; until [ -e go ]; do sleep 0.05; done; echo x >> ran"
    )["id"]
    terminal = Tmux(box, "exec ssh -tt forge 'exec holdshort'")
    for text, key in ((request, "a"), ("Digest", "a"), ("y Yes", "y")):
        terminal.see(text)
        terminal.press(key)
    until((box.home / "started").exists)
    terminal.server.kill()
    until(lambda: not processes_of(box.home, "-Pm"))
    box.write("go", "")
    assert box.json("wait", request)["state"] == "done" and (box.home / "ran").read_text() == "x\n"


@pytest.mark.parametrize("env", [{"LC_ALL": "C"}, {"NO_COLOR": "1"}])
def test_it_is_legible_without_utf8_or_colour(box, env):
    remote, _ = box.site("café")
    box.repos.advance(remote)
    terminal = Tmux(box, "exec holdshort", env=env)
    terminal.see("! ~/caf", "1 behind", "1 warn")
    styled = terminal("capture-pane", "-pe")
    assert terminal.text.isascii() if "LC_ALL" in env else "\x1b[7m" in styled and "38;" not in styled
    assert "LC_ALL" not in env or box.cli("status", env=env).stdout.isascii()


def test_two_consoles_on_one_host_agree(box, sshd):
    small, large = (Tmux(box, "exec ssh -tt forge 'exec holdshort'", size) for size in ((80, 24), (160, 45)))
    request = box.json("park", "--", "true")["id"]
    small.see(f"■ {request}")
    for text, key in ((f"■ {request}", "a"), ("a Approve", "a"), ("y Yes", "y")):
        large.see(text)
        large.press(key)
    for terminal in (small, large):
        terminal.see("5 Parked · 0")


def test_a_filter_typed_in_one_burst_is_not_taken_for_commands(box):
    box.site("projects/qx")
    box.site("other")
    terminal = Tmux(box, "exec holdshort")
    terminal.see("all ok")
    terminal.press("-l", "/s/qx")
    terminal.see("1 of 2 shown")


def test_a_correction_typed_in_one_burst_keeps_its_order(box):
    request = box.json("park", "--", "true")["id"]
    terminal = Tmux(box, "holdshort")
    for sight, key in ((request, "a"), ("Digest", "r")):
        terminal.see(sight)
        terminal.press(key)
    terminal.see("Why?")
    terminal.press("no", "C-u", "wrp", "BSpace", "ong date", "Enter")
    terminal.see("rejected: wrong date")


def test_piped_output_is_plain_and_a_closed_pipe_is_quiet(box):
    box.site()
    assert "✓ ~/site" in box.cli().stdout and "\x1b" not in box.cli(env={"FORCE_COLOR": "1"}).stdout
    reader, writer = os.pipe()
    os.close(reader)
    process = box.spawn(["holdshort", "status"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert process.communicate()[1] == b""


@pytest.mark.parametrize(
    "command",
    [
        "bogus", "status bogus", "show 12", "show 12345678", "pass nope", "pass --clone /nowhere", "guard clone /nowhere",
        "guard clone", "park", "wait 12345678 --timeout soon", "log --since never", "census /dev/null", "merge x",
        "toolchain write /dev/null/x", "resolve commit abcd --in /nowhere", "reject 12345678",
        "--config / status", "pass --",
    ],
)  # fmt: skip
def test_no_user_error_ends_in_a_traceback(box, command):
    result = box.cli(*command.split())
    assert result.returncode in (1, 2) and (result.stderr or result.stdout)
