"""The releases of Hermes, which a stable install follows in place of a branch."""

import re
import time

from msgspec.structs import replace

from holdshort_probes.clones import Clone, Upstream
from holdshort_probes.git import GitError, git
from holdshort_probes.remotes import Answer, Remotes

RELEASES = "refs/tags/v*"

# Hermes's rule leaves out previews, and the dates that once named releases.
_RELEASE = re.compile(r"^(\w+)\trefs/tags/(v\d{1,3}\.\d+\.\d+)(?:\^\{\})?$", re.MULTILINE)


class Release(Answer, frozen=True):
    tag: str = ""


def releases_of(clone: Clone) -> Upstream | None:
    if (url := clone.urls.get("origin")) is None:
        return None
    return Upstream(clone.common_dir, "origin", RELEASES, url, None, None, access=(clone.path,))


def newest_release(clone: Clone, upstream: Upstream, remotes: Remotes) -> Answer:
    arguments = ("ls-remote", "--tags", "--", upstream.remote, RELEASES)
    ssh_command = git(clone.path, "config", "core.sshCommand").out.strip() or None
    try:
        listing = remotes.exchange(clone, replace(upstream, ssh_command=ssh_command), *arguments)
    except (GitError, OSError) as error:
        return Answer(time.time(), error=str(error))
    commits = {tag: commit for commit, tag in _RELEASE.findall(listing)}  # an annotated tag's comes second
    if not commits:
        return Answer(time.time())
    newest = max(commits, key=lambda tag: [int(part) for part in tag[1:].split(".")])
    return Release(time.time(), tip=commits[newest], tag=newest)
