"""A real `systemd --user` for one sandbox, in the cgroup that the rig hands to its account."""

import os
import shutil
from pathlib import Path

import pytest

from support import until

PROGRAM = shutil.which("systemd", path="/usr/lib/systemd:/lib/systemd")
CGROUP = os.getenv("RIG_CGROUP")


class Systemd:
    """Its units are in the sandbox's HOME, and its bus in the sandbox's XDG_RUNTIME_DIR."""

    def __init__(self, box):
        if not (PROGRAM and CGROUP):
            pytest.skip("needs systemd, cgroup 2 and make test-all started as root")
        self.box = box
        self.cgroup = Path(CGROUP, f"user@{box.root.name}.service")
        self.cgroup.mkdir()
        joining = 'echo $$ > "$0/cgroup.procs" && exec "$@"'
        self.process = box.spawn(["sh", "-c", joining, str(self.cgroup), PROGRAM, "--user"])
        until((box.root / "bus").exists)

    def __call__(self, *args):
        result = self.box.run("systemctl", "--user", *args)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def close(self):
        (self.cgroup / "cgroup.kill").write_text("1")
        self.process.wait()
