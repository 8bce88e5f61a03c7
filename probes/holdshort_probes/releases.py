"""The releases of Hermes, which a stable install follows in place of a branch."""

import re
import time

from holdshort_probes.clones import Clone, Upstream
from holdshort_probes.git import GitError, git, git_output
from holdshort_probes.remotes import Answer
from holdshort_probes.ssh import Connections

RELEASES = "refs/tags/v*"

# Hermes's rule leaves out previews, and the dates that once named releases.
_RELEASE = re.compile(r"^(\w+)\trefs/tags/(v\d{1,3}\.\d+\.\d+)(?:\^\{\})?$", re.MULTILINE)


class Release(Answer, frozen=True):
    tag: str = ""


def releases_of(clone: Clone) -> Upstream | None:
    if (url := clone.urls.get("origin")) is None:
        return None
    return Upstream(clone.common_dir, "origin", RELEASES, url, None, None, access=(clone.path,))


def newest_release(clone: Clone, upstream: Upstream, connections: Connections, deadline: float) -> Answer:
    arguments = ("ls-remote", "--tags", "--", upstream.remote, RELEASES)
    ssh_command = git(clone.path, "config", "core.sshCommand").out.strip() or None
    try:
        with connections.reach(upstream.url, clone.path, ssh_command, deadline) as env:
            listing = git_output(clone.path, *arguments, env=env, deadline=deadline)
    except (GitError, OSError) as error:
        return Answer(time.time(), fetched=False, error=str(error))
    commits = {tag: commit for commit, tag in _RELEASE.findall(listing)}  # an annotated tag's comes second
    if not commits:
        return Answer(time.time(), fetched=False)
    newest = max(commits, key=lambda tag: [int(part) for part in tag[1:].split(".")])
    return Release(time.time(), fetched=False, tip=commits[newest], tag=newest)
