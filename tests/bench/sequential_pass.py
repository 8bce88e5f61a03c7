"""The pass's peer: the same facts, by one git command after another."""

import json
import subprocess
from pathlib import Path


def git(*args):
    return subprocess.run(["git", *args], capture_output=True, text=True, timeout=30)


git_dir = Path(git("rev-parse", "--git-dir").stdout.strip())
facts = {
    "toplevel": git("rev-parse", "--show-toplevel").stdout.strip() == str(Path.cwd()),
    "branch": git("branch", "--show-current").stdout.strip() == "main",
    "author": git("var", "GIT_AUTHOR_IDENT").stdout.startswith("Site Bot"),
    "fetch": git("fetch", "--quiet").returncode == 0,
    "tip": git("rev-list", "--left-right", "--count", "HEAD...@{u}").stdout.split() == ["0", "0"],
    "clean_tree": not git("status", "--porcelain").stdout,
    "no_operation": not any(
        (git_dir / name).exists() for name in ("index.lock", "MERGE_HEAD", "rebase-merge")
    ),
    "absent": not Path("blog/new.md").exists(),
    "present": Path("blog").is_dir(),
    "census": len(list(Path("blog").glob("*.md"))) == 616,
}
print(json.dumps({"ok": all(facts.values()), "facts": facts}))
