"""Every key of `config.toml`. Anything else in the file is an error."""

import re
from itertools import pairwise
from string import Formatter
from typing import Any

from msgspec import Struct, field

from holdshort.text import seconds

FACT_KINDS = (
    *("toplevel", "branch", "remote", "author", "profile", "fetch", "tip", "clean_tree", "no_operation"),
    *("writer", "absent", "no_post", "port", "branch_free", "tag_free", "present", "tool", "credential"),
    *("disk", "http", "toolchain", "command", "census"),
)
LISTS_OF_TEMPLATES = ("absent", "present", "branches_free", "tags_free", "http")
TOOL = re.compile(r"(?P<name>[^\s<>=]+) *(?:(?P<comparison>>=|<=|==|<|>) *(?P<version>\d+(?:\.\d+)*))?")
DISK = re.compile(r"(\d+(?:\.\d+)?) ?([KMGT])B", re.IGNORECASE)


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Clones(Table, frozen=True):
    search: tuple[str, ...] = ("~",)
    canonical: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    fetch_every: str = "5m"
    timeout: str = "20s"
    share_ssh: bool = True

    def __post_init__(self) -> None:
        _nonzero_durations(fetch_every=self.fetch_every, timeout=self.timeout)


class GatewaySettings(Table, frozen=True):
    no_api: tuple[str, ...] = ()


class Pass(Table, frozen=True):
    clone: str
    branch: str | None = None
    remote: str | None = None
    author: str | None = None
    profile: str | None = None
    params: dict[str, str] = {}
    fast_forward: bool = False
    absent: tuple[str, ...] = ()
    posts: str | None = None
    no_post: dict[str, Any] = {}  # TOML has dates and numbers of its own
    ports_free: tuple[int, ...] = ()
    branches_free: tuple[str, ...] = ()
    tags_free: tuple[str, ...] = ()
    present: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    credentials: tuple[str, ...] = ()
    disk_free: str | None = None
    http: tuple[str, ...] = ()
    toolchain: str | None = None
    commands: dict[str, tuple[str, ...]] = {}
    census: str | None = None
    census_total: int | None = None
    optional: tuple[str, ...] = ()
    silent: tuple[str, ...] = ()
    timeout: str = "30s"

    def __post_init__(self) -> None:
        _nonzero_durations(timeout=self.timeout)
        self._check_occupancy()
        self._check_params()
        self._check_commands()
        for name in (*self.optional, *self.silent):
            _require(name.partition(":")[0] in FACT_KINDS, f"optional or silent names no fact: {name!r}")
        for tool in self.tools:
            _require(TOOL.fullmatch(tool), f"tools: {tool!r} is not a name such as node or node>=20")
        for url in self.http:
            _require(url.startswith(("http://", "https://")), f"http: {url!r} is not an http or https URL")
        _require(all(0 < port < 65536 for port in self.ports_free), "ports_free: ports run from 1 to 65535")
        _require(DISK.fullmatch(self.disk_free or "1GB"), "disk_free is not a size such as 500MB or 2GB")
        _require(self.census_total is None or self.census, "census_total needs census")

    def _check_occupancy(self) -> None:
        """What can match nothing would always be found free."""
        for path in self.absent:
            _require(path == path.strip(), f"absent: {path!r} has a space at one end")
        for key, value in self.no_post.items():
            _require(value != [], f"no_post.{key} is empty; fill it in or remove it")
            _require(not isinstance(value, dict), f"no_post.{key} must be a value, not a table")
        _require(not self.no_post or self.posts or self.census, "no_post needs posts or census to say where")

    def _check_params(self) -> None:
        for name, pattern in self.params.items():
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"params.{name} is not a regular expression: {error}") from None
        templates = [template for key in LISTS_OF_TEMPLATES for template in getattr(self, key)]
        for template in (*templates, *map(str, self.no_post.values()), self.census or "", self.posts or ""):
            for _, used, form, conversion in Formatter().parse(template):
                _require(not (form or conversion), f"{template!r} may have only a name in its braces")
                known = used in (None, "today", *self.params)
                _require(known, f"{template!r} uses {{{used}}}, which is not in params")

    def _check_commands(self) -> None:
        for name, argv in self.commands.items():
            _require(argv, f"commands.{name} is empty")
            in_shell = any(re.fullmatch(r"(.*/)?(ba|da|z|k|fi)?sh", word) for word in argv)
            code = " ".join(word for flag, word in pairwise(argv) if re.fullmatch(r"-\w*c", flag))
            spliced = in_shell and any(f"{{{param}}}" in code for param in self.params)
            _require(not spliced, f'commands.{name} puts a param in shell code; pass it as an argument, "$1"')


class Verify(Table, frozen=True):
    url: str | None = None
    contains: str | None = None
    command: tuple[str, ...] = ()
    within: str = "0s"

    def __post_init__(self) -> None:
        _durations(within=self.within)
        _require(bool(self.url) != bool(self.command), "verify takes either url or command")


class PushRules(Table, frozen=True):
    check: tuple[str, ...] = ()
    verify: Verify | None = None


class Queue(Table, frozen=True):
    timeout: str = "30m"
    expire_commands: str = "72h"
    keep_objects: str = "30d"

    def __post_init__(self) -> None:
        _nonzero_durations(timeout=self.timeout)
        _durations(expire_commands=self.expire_commands, keep_objects=self.keep_objects)


class Toolchain(Table, frozen=True):
    tools: tuple[str, ...] = (
        *("git", "node", "npm", "python3", "pip3", "go", "rustc", "cargo", "java", "mvn", "docker", "make"),
        *("gcc", "clang", "pytest"),
    )
    manifest: str | None = None


class Policy(Table, frozen=True):
    deny: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _require(all(rule.split() for rule in (*self.deny, *self.allow)), "a rule is empty")


class Notify(Table, frozen=True):
    urls: tuple[str, ...] = ()
    command: tuple[str, ...] = ()


class Hosts(Table, frozen=True):
    ssh: tuple[str, ...] = ()
    inventory: str | None = None
    command: str = "holdshort"
    local: bool = False


class History(Table, frozen=True):
    keep: str = "400d"

    def __post_init__(self) -> None:
        _durations(keep=self.keep)


class File(Table, frozen=True):
    clones: Clones = field(default_factory=Clones)
    gateways: GatewaySettings = field(default_factory=GatewaySettings)
    passes: dict[str, Pass] = field(default_factory=dict, name="pass")
    push: dict[str, PushRules] = {}
    queue: Queue = field(default_factory=Queue)
    toolchain: Toolchain = field(default_factory=Toolchain)
    policy: Policy = field(default_factory=Policy)
    notify: Notify = field(default_factory=Notify)
    hosts: Hosts = field(default_factory=Hosts)
    history: History = field(default_factory=History)


def _require(holds: object, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def _durations(**values: str) -> None:
    for key, value in values.items():
        try:
            seconds(value)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None


def _nonzero_durations(**values: str) -> None:
    _durations(**values)
    for key, value in values.items():
        _require(seconds(value), f"{key} must be longer than {value}")
