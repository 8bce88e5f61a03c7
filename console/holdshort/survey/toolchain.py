"""The hashed manifest of what this host can execute, and checking the host against it."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from holdshort_probes.files import Unreadable, read_json
from holdshort_probes.toolchain import Tool, host_line, read_tools, user_name, version_number

DEFAULT_FILE = "toolchain.manifest.json"
MATCHES, DRIFTED, NO_MANIFEST, WRONG_HASH = 0, 1, 2, 3


class ManifestTool(Struct, frozen=True):
    name: str
    path: str | None = None
    version: str | None = None


class Manifest(Struct, frozen=True):
    host: str
    pwd: str
    user: str
    shell: str
    tools: tuple[ManifestTool, ...]
    sha256: str = ""


class ManifestCheck(Struct, frozen=True):
    code: int
    summary: str
    changes: tuple[str, ...] = ()
    manifest: Manifest | None = None


def measure_manifest(names: Iterable[str], env: Mapping[str, str], cwd: str) -> Manifest:
    tools = tuple(
        ManifestTool(tool.name, tool.path, tool.version) for tool in read_tools(names, env, cwd=cwd)
    )
    manifest = Manifest(host_line(), cwd, user_name(), env.get("SHELL") or "unknown", tools)
    return msgspec.structs.replace(manifest, sha256=_hash(msgspec.to_builtins(manifest)))


def read_manifest(path: Path) -> ManifestCheck:
    """The manifest, if it is there and is as it was written."""
    try:
        document = read_json(path)
        if document is None:
            return ManifestCheck(NO_MANIFEST, f"no toolchain manifest at {path}")
        manifest = msgspec.convert(document, Manifest)
    except (Unreadable, msgspec.ValidationError) as error:
        return ManifestCheck(WRONG_HASH, f"not a manifest: {error}")
    if manifest.sha256 != _hash(document):
        return ManifestCheck(WRONG_HASH, f"{path} does not match its own hash", manifest=manifest)
    return ManifestCheck(MATCHES, "intact", manifest=manifest)


def check_manifest(path: Path, env: Mapping[str, str], *, hash_required: bool) -> ManifestCheck:
    check = read_manifest(path)
    if check.code != MATCHES or (manifest := check.manifest) is None:
        return check
    stated = env.get("TOOLCHAIN_HASH")
    if stated != manifest.sha256 and (stated or hash_required):
        fault = (
            "differs from the manifest"
            if stated
            else "is unset: export the hash that toolchain write printed"
        )
        return ManifestCheck(WRONG_HASH, f"TOOLCHAIN_HASH {fault}", manifest=manifest)
    # Where it was written: version managers choose a tool by folder.
    cwd = manifest.pwd if os.path.isdir(manifest.pwd) else None
    tools = read_tools((entry.name for entry in manifest.tools), env, cwd=cwd)
    changes = list(filter(None, map(_change, manifest.tools, tools)))
    for label, was, now in (("host", manifest.host, host_line()), ("user", manifest.user, user_name())):
        if was != now:
            changes.append(f"{label} was {was}, is {now}")
    if changes:
        return ManifestCheck(
            DRIFTED, f"the host no longer matches: {'; '.join(changes)}", tuple(changes), manifest
        )
    present = ", ".join(entry.name for entry in manifest.tools if entry.path)
    return ManifestCheck(MATCHES, f"toolchain ok: {present}", (), manifest)


def _change(entry: ManifestTool, tool: Tool) -> str | None:
    if entry.path != tool.path:
        return f"{entry.name} was {entry.path or 'absent'}, is {tool.path or 'absent'}"
    # By number: another writer of this format may have asked with another flag.
    if entry.version and version_number(entry.version) != version_number(tool.version):
        return f"{entry.name} was {entry.version}, is {tool.version or 'of no known version'}"
    return None


def _hash(document: dict[str, Any]) -> str:
    payload = {key: value for key, value in document.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(payload, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
