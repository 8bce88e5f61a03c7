import pytest


@pytest.fixture
def home(box):
    box.site()
    box.config('[toolchain]\ntools = []\n[pass.p]\nclone = "~/site"\n[pass.lax]\nclone = "~/site"')
    return box.profiles.create("writer")
