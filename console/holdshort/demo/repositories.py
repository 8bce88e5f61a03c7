"""Real git repositories in a sandbox."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from holdshort.demo.sandbox import AUTHOR, Sandbox
from holdshort_probes.git import GitError

NewCommit = tuple[str, Mapping[str, str]]  # a commit's message, and the files that it writes


class Repositories:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def git(self, path: Path, *args: str | Path, stdin: str = "") -> str:
        bare = ["--git-dir=."] if (path / "HEAD").is_file() else []  # git 3 enters one only by name
        result = self._sandbox.run("git", "-C", path, *bare, *args, input=stdin)
        if result.returncode:
            raise GitError(result.stderr)
        return result.stdout.strip()

    def remote(
        self, name: str, commits: Sequence[NewCommit] = (("Start", {"README.md": "Hello\n"}),)
    ) -> Path:
        path = self._sandbox.root / "remotes" / f"{name}.git"
        self.git(self._sandbox.root, "init", "--quiet", "--bare", path)
        self.advance(path, commits, start=True)
        return path

    def advance(
        self,
        remote: Path,
        commits: Sequence[NewCommit] | int = 1,
        *,
        branch: str = "main",
        start: bool = False,
    ) -> None:
        """Commit straight onto the remote, as a colleague's push would."""
        if isinstance(commits, int):
            stamps = [time.time_ns() + index for index in range(commits)]
            commits = [
                ("Update the news feed", {"news.json": f'{{"updated": {stamp}}}\n'}) for stamp in stamps
            ]
        stream = []
        for index, (message, files) in enumerate(commits):
            at = int(time.time()) - 2700 * (len(commits) - index)
            stream += [f"commit refs/heads/{branch}", f"committer {AUTHOR} {at} +0000", _data(message)]
            stream += [f"from refs/heads/{branch}^0"] if index == 0 and not start else []
            for name, text in files.items():
                stream += [f"M 100644 inline {name}", _data(text)]
        self.git(remote, "fast-import", "--quiet", stdin="\n".join([*stream, ""]))

    def clone(self, remote: Path | str, name: str, *flags: str) -> Path:
        self.git(self._sandbox.home, "clone", "--quiet", *flags, remote, name)
        return self._sandbox.home / name

    def commit(
        self, clone: Path, message: str = "Write a post", files: Mapping[str, str] | None = None
    ) -> str:
        for name, text in (files or {f"post-{time.time_ns()}.md": f"{message}\n"}).items():
            self._sandbox.write(clone / name, text)
        self.git(clone, "add", "--all")
        self.git(clone, "commit", "--quiet", "--message", message)
        return self.git(clone, "rev-parse", "HEAD")


def _data(text: str) -> str:
    return f"data {len(text.encode(errors='surrogateescape'))}\n{text}"
