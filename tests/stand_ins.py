"""Changing what a stand-in gateway wrote, and processes that only need a name."""

import json

from holdshort_probes.kernel import read_process

from support import until


def edit(box, profile, file, **changes):
    path = box.profiles.home(profile) / file
    box.write(path, json.dumps(json.loads(path.read_text()) | changes))


def sleeper(box, program="sleep"):
    """Popen can return before the kernel has given the process its new name."""
    process = box.spawn([program, "60"])
    until(lambda: read_process(process.pid).name == program)
    return process
