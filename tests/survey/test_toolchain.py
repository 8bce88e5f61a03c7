import hashlib
import json

import pytest


@pytest.fixture
def manifest(box):
    box.program("go", '[ "$1" = version ] && echo "go version go1.22.1 linux/amd64"')
    box.program("java", """[ "$1" = -version ] && echo 'openjdk version "17.0.15"' >&2""")
    box.config('[toolchain]\ntools = ["go", "java", "phantom"]')
    assert box.cli("toolchain", "write").returncode == 0
    return json.loads((box.home / "toolchain.manifest.json").read_text())


def check(box, stated):
    return box.cli("toolchain", "check", env={"TOOLCHAIN_HASH": stated} if stated else {})


def test_the_manifest_has_real_versions_a_null_tool_and_the_hash_of_its_canonical_json(manifest):
    assert list(manifest) == ["host", "pwd", "user", "shell", "tools", "sha256"]
    assert [tool["version"] for tool in manifest["tools"][:2]] == [
        "go version go1.22.1 linux/amd64",
        "openjdk version 17.0.15",
    ]
    assert manifest["tools"][2] == {"name": "phantom", "path": None, "version": None}
    stated = manifest.pop("sha256")
    assert (
        stated
        == hashlib.sha256(json.dumps(manifest, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    )


def test_the_gates_exit_codes(box, manifest):
    stated = manifest["sha256"]
    assert [check(box, each).returncode for each in (stated, None, "0" * 64)] == [0, 3, 3]
    box.program("go", "echo go version go1.23.0")
    box.program("phantom", "echo 1.0")
    drifted = check(box, stated)
    assert (
        drifted.returncode == 1
        and "is go version go1.23.0" in drifted.stderr
        and "phantom was absent" in drifted.stderr
    )
    path = box.write("toolchain.manifest.json", json.dumps(manifest | {"user": "someone"}))
    assert check(box, stated).returncode == 3
    path.unlink()
    assert check(box, stated).returncode == 2
