"""The HOME that Hermes gives to a profile's scripts and commands."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from holdshort_probes.files import dig, scalar
from holdshort_probes.hermes_code import hermes_version
from holdshort_probes.settings import Settings
from holdshort_probes.toolchain import version_number

_OWN_HOME = ("profile", "isolated", "profile_home", "profile-home")
_REAL_HOME = ("real", "host", "user", "real_home", "real-home")
_RUNTIMES = ("kubepods", "containerd", "crio")


def home_for_jobs(home: Path, root: Path, settings: Settings, env: Mapping[str, str]) -> str:
    """The profile's own, if it has one and either asks for it or Hermes takes the machine for a container."""
    stated = scalar(dig(settings.config, "terminal", "home_mode")) or env.get("TERMINAL_HOME_MODE", "")
    mode, own = stated.strip().lower(), home / "home"
    if own.is_dir() and mode not in _REAL_HOME and (mode in _OWN_HOME or _in_a_container(root, env)):
        return str(own)
    return env.get("HOME") or str(Path.home())


def _in_a_container(root: Path, env: Mapping[str, str]) -> bool:
    if env.get("KUBERNETES_SERVICE_HOST") or any(map(os.path.exists, ("/.dockerenv", "/run/.containerenv"))):
        return True
    if _lines_with("/proc/1/cgroup", "docker", "podman", "/lxc/", *_RUNTIMES):
        return True
    mounts = _lines_with("/proc/self/mountinfo", *_RUNTIMES)
    if any(mount.split()[4] == "/" for mount in mounts):
        return True
    # 0.19 also takes a host that merely runs containers for one.
    return bool(mounts) and version_number(hermes_version(root))[:2] == (0, 19)


def _lines_with(path: str, *words: str) -> list[str]:
    with suppress(OSError):
        lines = os.fsdecode(Path(path).read_bytes()).splitlines()
        return [line for line in lines if any(word in line for word in words)]
    return []
