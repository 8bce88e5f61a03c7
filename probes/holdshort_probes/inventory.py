"""Hosts from an Ansible inventory, as Ansible itself reads it."""

import json
import os
import shlex
from typing import Any

from holdshort_probes.files import Unreadable, dig, scalar
from holdshort_probes.runner import run

_BY_SSH = (None, "ssh", "smart", "paramiko")
# An inventory's variable, its older spelling, and the ssh option that it becomes.
_OPTIONS = (
    ("ansible_port", "ansible_ssh_port", "-p"),
    ("ansible_user", "ansible_ssh_user", "-l"),
    ("ansible_ssh_private_key_file", "ansible_private_key_file", "-i"),
)


def read_inventory(path: str) -> dict[str, list[str]]:
    """For each host that is reached by ssh, ssh's arguments, ending in its address."""
    # By default Ansible only warns of an inventory that it cannot parse, and lists nothing.
    env = os.environ | {"ANSIBLE_INVENTORY_UNPARSED_FAILED": "1"}
    result = run(["ansible-inventory", "--inventory", path, "--list"], env=env, deadline=120)
    if not result.ok:
        raise Unreadable(path, result.complaint.splitlines()[-1])
    groups = json.loads(result.out)
    variables = dig(groups, "_meta", "hostvars") or {}
    names = sorted({name for group in groups.values() for name in dig(group, "hosts") or ()})
    reached = (name for name in names if _value(variables.get(name), "ansible_connection") in _BY_SSH)
    return {name: _destination(name, variables.get(name)) for name in reached}


def _destination(name: str, variables: Any) -> list[str]:
    options = []
    for *keys, flag in _OPTIONS:
        if value := _value(variables, *keys):
            options += [flag, value]
    for key in ("ansible_ssh_common_args", "ansible_ssh_extra_args"):
        options += shlex.split(_value(variables, key) or "")
    return [*options, _value(variables, "ansible_host", "ansible_ssh_host") or name]


def _value(variables: Any, *keys: str) -> str | None:
    found = (dig(variables, key) for key in keys)
    return next(filter(None, (scalar(dig(each, "__ansible_unsafe") or each) for each in found)), None)
