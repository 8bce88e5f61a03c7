"""Under a sudo that keeps HOME, root's files in the state folder would break its owner's guards."""

import os
import pwd
from contextlib import suppress

from holdshort.config.places import find_places
from holdshort.errors import Refused


def become_owner_of_state() -> None:
    if os.geteuid() != 0 or "SUDO_UID" not in os.environ:
        return
    state = find_places().state
    owner = next(path for path in (state, *state.parents) if path.exists()).stat()
    if owner.st_uid == 0:
        return
    groups = []
    with suppress(KeyError):
        groups = os.getgrouplist(pwd.getpwuid(owner.st_uid).pw_name, owner.st_gid)
    os.setgroups(groups)
    os.setgid(owner.st_gid)
    os.setuid(owner.st_uid)
    if not (os.access(__file__, os.R_OK) and os.access(os.__file__, os.R_OK)):
        raise Refused(f"{state} belongs to an account that cannot read this install; use sudo -H")
