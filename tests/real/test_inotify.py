import subprocess

import pytest


@pytest.mark.timeout(30)
@pytest.mark.parametrize(("kind", "limit"), [("watches", 1), ("instances", 0)])
def test_running_out_is_said(box, kind, limit):
    """The limit is that of a user namespace made here, and ends with it."""
    private = ["unshare", "--user", "--map-root-user", "sh", "-ec"]
    lower = f"echo {limit} > /proc/sys/user/max_inotify_{kind}"
    if box.run(*private, lower).returncode:
        pytest.skip("needs user namespaces")
    box.site()
    box.config("[toolchain]\ntools = []")
    watch = box.spawn([*private, f"{lower}; exec holdshort watch"], stderr=subprocess.PIPE)
    assert f"only polling: raise fs.inotify.max_user_{kind}" in watch.stderr.readline().decode()
