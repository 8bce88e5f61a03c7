"""Service units, read from their files by the rules of systemd.unit(5), systemd.syntax(7) and systemd.exec(5)."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from holdshort_probes.confidential import Confidential
from holdshort_probes.files import Unreadable, read_bytes

_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_WORD = re.compile(rf"""(?:{_QUOTED}|\\.|[^\s"'\\])+""")
_ESCAPES = {"s": " ", "t": "\t", "n": "\n", "r": "\r"}
_ASSIGNMENT = re.compile(  # in an EnvironmentFile
    r"""^[ \t]*(\w+)[ \t]*=[ \t]*(?:'([^']*)'|"((?:\\.|[^"\\])*)"|((?:\\.|[^\\\n])*))""",
    re.MULTILINE | re.DOTALL,
)


class Service(Confidential, frozen=True):
    command: tuple[str, ...]
    env: Mapping[str, str]
    account: str | None
    drop_ins: tuple[str, ...]  # by name
    needs: tuple[str, ...]  # the files and folders without which it does not start


class UnitFiles:
    """Those of one manager. Earlier folders win."""

    def __init__(self, folders: Sequence[Path], specifiers: Mapping[str, str]) -> None:
        self._specifiers = specifiers
        self._paths: dict[str, list[Path]] = defaultdict(list)
        for folder in folders:
            for name in _listed(folder):
                self._paths[name].append(folder / name)
        wanting = (name for name in self._paths if name.endswith((".wants", ".requires")))
        self.enabled = {unit for name in wanting for folder in self._paths[name] for unit in _listed(folder)}

    def services(self) -> list[str]:
        names = {*self._paths, *self.enabled}
        return sorted(name for name in names if name.endswith(".service") and "@." not in name)

    def read(self, name: str) -> Service | None:
        """None for one that is masked, or only a second name for another."""
        template = re.sub(r"@.*", "@.service", name)
        file = next(iter(self._paths.get(name) or self._paths.get(template, [])), None)
        if file is None or Path(os.path.realpath(file)).name not in (name, template) or not _text(file):
            return None
        stem = name.removesuffix(".service")
        prefix, _, instance = stem.partition("@")
        known = {**self._specifiers, "%": "%", "n": name, "N": stem, "p": prefix, "i": instance}
        known |= {"I": _unescaped(instance.replace("-", "/")), "j": prefix.rpartition("-")[2]}
        return _service(file, self._drop_ins(name, template), known)

    def _drop_ins(self, name: str, template: str) -> list[Path]:
        stem = name.partition("@")[0]
        prefixes = [f"{stem[: dash.end()]}.service" for dash in re.finditer("-", stem)]
        by_name: dict[str, Path] = {}
        for owner in (name, template, *reversed(prefixes), "service"):
            for folder in self._paths.get(f"{owner}.d", ()):
                for file in _listed(folder):
                    by_name.setdefault(file, folder / file)
        return [by_name[file] for file in sorted(by_name) if file.endswith(".conf") and file[0] != "."]


def _service(unit: Path, drop_ins: Sequence[Path], specifiers: Mapping[str, str]) -> Service:
    settings = _settings([unit, *drop_ins])

    def expanded(text: str) -> str:
        return re.sub("%(.)", lambda found: specifiers.get(found[1], found[0]), text)

    def words(*lines: str) -> list[str]:
        return [expanded(_unquoted(word)) for line in lines for word in _WORD.findall(line)]

    env = dict(word.split("=", 1) for word in words(*settings["Environment"]) if "=" in word)
    files = [expanded(file) for file in settings["EnvironmentFile"]]
    for pattern in files:
        for file in sorted(glob.glob(pattern.removeprefix("-"))):
            env |= _assignments(_text(Path(file)))
    unset = words(*settings["UnsetEnvironment"])
    env = {name: value for name, value in env.items() if name not in unset and f"{name}={value}" not in unset}
    paths = (*files, *map(expanded, settings["WorkingDirectory"][-1:]))
    return Service(
        command=tuple(_command(words(*settings["ExecStart"][:1]), env)),
        env=env,
        account=next(map(expanded, reversed(settings["User"])), None),
        drop_ins=tuple(each.name for each in drop_ins),
        needs=tuple(path for path in paths if path.startswith("/")),  # an optional one starts with "-"
    )


def _settings(files: Sequence[Path]) -> dict[str, list[str]]:
    """Each key's values under [Service], since the last empty one."""
    settings: dict[str, list[str]] = defaultdict(list)
    for file in files:
        section = ""
        uncommented = re.sub(r"(?m)^[ \t]*[#;].*\n?", "", _text(file))
        for line in map(str.strip, re.sub(r"\\\r?\n", " ", uncommented).splitlines()):
            key, is_setting, value = map(str.strip, line.partition("="))
            if line.startswith("["):
                section = line
            elif is_setting and section == "[Service]":
                settings[key] = [*settings[key], value] if value else []
    return settings


def _command(words: Sequence[str], env: Mapping[str, str]) -> Iterator[str]:
    yield from (program.lstrip("@-:+!") for program in words[:1])
    for word in words[1:]:
        if re.fullmatch(r"\$\w+", word):
            yield from map(_unquoted, _WORD.findall(env.get(word[1:], "")))
        else:
            yield re.sub(r"\$\$|\$\{(\w+)\}", lambda found: env.get(found[1], "") if found[1] else "$", word)


def _assignments(text: str) -> dict[str, str]:
    values = {}
    for name, single, double, bare in _ASSIGNMENT.findall(text):
        double = re.sub(r'\\(["\\`$])|\\\n', r"\1", double)
        bare = re.sub(r"\\(.)|\\\n", r"\1", bare.rstrip())
        values[name] = single + double + bare
    return values


def _unquoted(word: str) -> str:
    is_escape = re.compile(r"\\.").fullmatch
    bare = re.sub(rf"{_QUOTED}|\\.", lambda found: found[0] if is_escape(found[0]) else found[0][1:-1], word)
    return _unescaped(bare)


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else _ESCAPES.get(escape[2], escape[2])

    return re.sub(r"\\(?:x([0-9a-fA-F]{2})|(.))", character, text)


def _text(file: Path) -> str:
    with suppress(Unreadable):
        return os.fsdecode(read_bytes(file) or b"")
    return ""


def _listed(folder: Path) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []
