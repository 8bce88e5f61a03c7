"""What the facts of one run share: the clone, the caller and the params."""

import glob
import os
import re
import threading
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import NamedTuple

from holdshort.config.load import Config
from holdshort.config.schema import Pass
from holdshort.errors import BadUsage
from holdshort.model.passes import Fact, Group, PassRequest
from holdshort.store.database import Store
from holdshort.text import seconds
from holdshort_probes.census import find_paths
from holdshort_probes.clones import Clone, NoClone, read_clone
from holdshort_probes.confidential import Confidential
from holdshort_probes.files import is_there
from holdshort_probes.git import GitError
from holdshort_probes.hermes import is_checkout
from holdshort_probes.remotes import Reading, Remotes, compare


class Outcome(NamedTuple):
    ok: bool | None
    value: str
    evidence: str = ""
    remedy: str = ""

    def as_fact(self, name: str, group: Group, *, optional: bool = False) -> Fact:
        remedy, required = self.remedy if self.ok is False else "", self.ok is not None and not optional
        return Fact(name, group, self.ok, self.value, self.evidence, remedy, required)


class Planned(NamedTuple):
    name: str
    group: Group
    measure: Callable[[], Outcome]


NOT_APPLYING = Outcome(None, "does not apply: no job runs this pass, and you are not its caller")


class Caller(Confidential, frozen=True):
    """Whoever will do the writing: this process, or the job that uses the pass."""

    label: str
    cwd: str | None
    env: Mapping[str, str]
    job: str | None = None


class Context:
    def __init__(
        self, request: PassRequest, spec: Pass, path: str, caller: Caller | None, config: Config, store: Store
    ) -> None:
        self.request = request
        self.spec = spec
        self.path = path
        self.caller = caller
        self.config = config
        self.store = store
        self.deadline = seconds(spec.timeout)
        self.remotes = Remotes(store.folder, self.deadline, share_ssh=config.file.clones.share_ssh)
        self.values = {"today": date.today().isoformat(), **request.params}
        self._clone: Clone | NoClone | None = None
        self._reading: Reading | None = None
        self._clone_turn, self._reading_turn = threading.Lock(), threading.Lock()

    @property
    def env(self) -> Mapping[str, str]:
        if self.caller:
            return self.caller.env
        return {name: value for name, value in os.environ.items() if not name.startswith("GIT_AUTHOR_")}

    def afresh(self) -> "Context":
        """With nothing read yet."""
        return Context(self.request, self.spec, self.path, self.caller, self.config, self.store)

    def clone(self) -> Clone:
        with self._clone_turn:
            self._clone = self._clone or read_clone(self.path)
        if isinstance(self._clone, NoClone):
            raise GitError(self._clone.cause)
        return self._clone

    def reading(self) -> Reading:
        """The clone beside its remote's answer in this run."""
        clone = self.clone()
        with self._reading_turn:
            if self._reading is None and clone.upstream and clone.head:
                list_only = is_checkout(Path(self.path))
                self._reading = compare(clone, self.remotes.ask(clone, clone.upstream, list_only=list_only))
                self.remotes.cache.trim()
        return self._reading or Reading(clone)

    def fill(self, template: str) -> str:
        return template.format_map(self.values)

    def fill_argument(self, word: str) -> str:
        """Only the names that we know: commands have braces of their own."""
        return re.sub(r"\{(\w+)\}", lambda name: self.values.get(name[1], name[0]), word)

    def locate(self, template: str) -> str:
        """A path from the config. One that a param helps to build must stay inside the clone."""
        filled = self.fill(template)
        from_param = any(f"{{{name}}}" in template for name in self.request.params)
        if template.startswith("~/"):
            filled = f"{self.config.places.home}{filled[1:]}"
        path = os.path.join(self.path, filled)
        if from_param:
            stays_in = os.path.realpath(os.path.dirname(path) if os.path.islink(path) else path)
            fixed_part = os.path.dirname(template.partition("{")[0])
            bound = self.config.expand(fixed_part) if template.startswith(("/", "~/")) else self.path
            if os.path.commonpath([stays_in, bound]) != bound:
                raise BadUsage(f"{filled} would lead out of {bound}")
        return path

    def occupants(self, template: str) -> list[str]:
        """The paths that a template names and that exist. Only `*` is a wildcard: `[slug]` is a real name."""
        path = self.locate(template)
        if "*" not in template:
            return [path] if is_there(path) else []
        return find_paths(glob.escape(path).replace("[*]", "*"))
