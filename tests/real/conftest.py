"""These tests need the programs and the namespaces of `make test-all`."""

import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from real_systemd import Systemd


@pytest.fixture(scope="module", autouse=True)
def sandboxes_outside_tmp():
    """Hermes installs no service for a home in a temporary folder, and our policy spares what is there."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(dir=Path.home()) as folder:
        patch.setattr(tempfile, "tempdir", folder)
        yield


@pytest.fixture
def systemd(box):
    with closing(Systemd(box)) as manager:
        yield manager
