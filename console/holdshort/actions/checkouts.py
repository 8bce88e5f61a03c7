"""A throw-away checkout of a commit, with the clone's dependencies. Nothing in it leads to the clone or our store."""

import os
import re
import shutil
from pathlib import Path

from holdshort.actions.objects import TRANSFER_DEADLINE, Objects
from holdshort_probes.git import git_output

# Untracked, and needed by most checks; the rest of what the clone ignores is build output.
DEPENDENCY_FOLDERS = ("node_modules", ".venv", "venv", "vendor")

# Launchers and editable installs, which name the folder that they were installed in.
_NAMES_ITS_PLACE = re.compile(r"/\.?bin/[^/]+$|\.(pth|egg-link)$|/__editable__[^/]*\.py$")
_LARGEST_LAUNCHER = 2**20


def check_out(objects: Objects, commit: str, clone: str, tree: Path) -> None:
    def git(*args: str) -> None:
        git_output(str(tree), *args, env=objects.env, deadline=TRANSFER_DEADLINE)

    tree.mkdir()
    git("init", "--quiet", "--template=", f"--object-format={objects.object_format}")
    git("fetch", "--quiet", "--no-write-fetch-head", "--no-auto-maintenance", "--", objects.path, commit)
    git("checkout", "--quiet", "--detach", commit)
    for name in DEPENDENCY_FOLDERS:
        if os.path.isdir(f"{clone}/{name}") and not os.path.lexists(tree / name):
            shutil.copytree(f"{clone}/{name}", tree / name, symlinks=True, copy_function=_copy_if_regular)
    for folder, folders, files in os.walk(tree):
        for name in (*folders, *files):
            _lead_away(Path(folder, name), clone, tree)


def relocated(text: str, clone: str, tree: Path) -> str:
    return re.sub(rf"{re.escape(clone)}(?![\w.-])", lambda _: str(tree), text)


def _copy_if_regular(source: str, target: str) -> None:
    if os.path.isfile(source):
        shutil.copy2(source, target)


def _lead_away(path: Path, clone: str, tree: Path) -> None:
    """What led into the clone now leads to the same place in the checkout."""
    inner = path.relative_to(tree)
    if path.is_symlink():
        if Path(os.path.realpath(path)).is_relative_to(tree):
            return
        as_in_the_clone = os.path.normpath(Path(clone, inner.parent, path.readlink()))
        target = relocated(as_in_the_clone, clone, tree)
        if target == as_in_the_clone:  # it may get there through another link
            target = relocated(os.path.realpath(target), clone, tree)
        path.unlink()
        path.symlink_to(target)
    elif inner.parts[0] in DEPENDENCY_FOLDERS and _is_launcher(path):
        text = os.fsdecode(path.read_bytes())
        if clone in text and "\0" not in text:
            path.chmod(path.stat().st_mode | 0o200)
            path.write_bytes(os.fsencode(relocated(text, clone, tree)))


def _is_launcher(path: Path) -> bool:
    return (
        bool(_NAMES_ITS_PLACE.search(str(path)))
        and path.is_file()
        and path.stat().st_size < _LARGEST_LAUNCHER
    )
