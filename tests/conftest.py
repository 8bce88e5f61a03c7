import os
import time

import pytest
from hypothesis import HealthCheck, settings

from holdshort import secrets
from holdshort_probes.runner import PROCESS

from servers import GitOverHttp, Sshd
from support import Box

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def box(monkeypatch):
    """A throw-away host, which is also this process's HOME for the length of the test."""
    with Box() as box:
        box.env |= {"LANG": "C.UTF-8", "TERM": "xterm-256color", "TZ": "UTC"}
        for name in ("NO_COLOR", "LC_ALL"):
            box.env.pop(name, None)
        for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        for name, value in box.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(secrets, "_known", ())
        monkeypatch.chdir(box.home)
        time.tzset()
        PROCESS.enter()  # an earlier test may have left this thread in the scope of a host that it closed
        yield box
        os.environ.pop("HERMES_HOME", None)


@pytest.fixture
def sshd(box):
    yield Sshd(box)
    for master in box.root.glob("holdshort-ssh-*/*"):
        box.run("ssh", "-O", "exit", "-S", master, "forge")


@pytest.fixture
def http_git(box):
    with GitOverHttp(box) as server:
        yield server
