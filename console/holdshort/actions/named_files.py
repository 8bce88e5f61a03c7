"""The files that a command line names, found without running any of it."""

import glob
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise

MOST_MATCHES = 1000  # of one pattern
MOST_FOLDERS = 50

_INTERPRETER = re.compile(
    r"(ba|da|z|k|fi)?sh|(python|perl|ruby|php|lua)[\d.]*|node|deno|bun|tsx|Rscript|pwsh|source|\."
)
_SCRIPT_NAME = re.compile(r"\.(sh|bash|zsh|py|[cm]?js|ts|rb|pl|php|lua|ps1|awk|sql|mk)$|/Makefile$")
_NEVER_CODE = re.compile(r"\.log(\.\d+)?$|\.sw[op]$|(^|/)(nohup\.out$|\.DS_Store$|__pycache__/)")
# What a program runs without being told its name.
_IMPLIED: dict[str, tuple[str, ...]] = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "rake": ("Rakefile",),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
    **dict.fromkeys(("compose", "docker-compose"), ("compose.y*ml", "docker-compose.y*ml")),
}
_WRITES_TO = (">", ">>", ">|", "&>", "&>>", ">&")
_SYSTEM_PROGRAMS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")  # an upgrade is no edit
_KERNEL_FILES = ("/proc/", "/sys/", "/dev/")


def named_files(argv: Sequence[str], cwd: str) -> dict[str, bool]:
    """Each that exists, and whether it is a script. Any word may be one: guessing too many is harmless."""
    folders, found = [cwd], dict[str, bool]()
    words = list(_words(argv))
    for word, is_interpreted in (*words, *_implied(words)):
        for path in _paths(word, folders):
            if os.path.isdir(path):  # later words may be relative to it, as after `cd` or `-C`
                if path not in folders and len(folders) < MOST_FOLDERS and not glob.has_magic(word):
                    folders.append(path)
            elif os.path.isfile(path) and not path.startswith(_KERNEL_FILES):
                is_script = is_interpreted or os.access(path, os.X_OK) or bool(_SCRIPT_NAME.search(path))
                if is_script or not is_by_product(path):
                    found[path] = found.get(path) or is_script
    return found


def is_by_product(path: str) -> bool:
    """A log or the like, which changes by itself."""
    return bool(_NEVER_CODE.search(path))


def _words(argv: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each word and each inside one, as in `sh -c`, with whether an interpreter is given it."""
    previous = ""
    for word in argv:
        if previous not in _WRITES_TO:
            yield word, bool(_INTERPRETER.fullmatch(os.path.basename(previous)))
        if (inner := _split(word)) != [word]:
            yield from _words([each for each in inner if len(each) < len(word)])
        if not word.startswith("-") and word != "<":
            previous = word


def _implied(words: Sequence[tuple[str, bool]]) -> Iterator[tuple[str, bool]]:
    """They come last, so that a folder given with `-C` is searched too."""
    for (before, _), (word, is_interpreted) in pairwise([("", False), *words]):
        names = _IMPLIED.get(os.path.basename(word), ())
        if before == "-m" and is_interpreted:
            module = word.replace(".", "/")
            names = (f"{module}.py", f"{module}/__init__.py", f"{module}/__main__.py")
        yield from ((name, True) for name in names)


def _split(text: str) -> list[str]:
    lexer = shlex.shlex(text.replace("`", ";"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    with suppress(ValueError):
        return list(lexer)
    return re.findall(r"""[^\s'"\\;&|()<>]+""", text)  # its quotes do not pair up


def _paths(word: str, folders: Sequence[str]) -> list[str]:
    """Also as in `--flag=FILE`, `-fFILE`, `@FILE` and `file://FILE`."""
    spellings = [word, *re.split(r"[=,@]|file://", word), word[2:] if word.startswith("-") else ""]
    paths: list[str] = []
    for spelling in filter(None, dict.fromkeys(spellings)):
        name = os.path.expanduser(re.sub(r"^\$(HOME\b|\{HOME\})", "~", spelling))
        name = re.sub(r"^\$(PWD\b|\{PWD\})", ".", name)
        for folder in folders:
            matches = islice(glob.iglob(name, root_dir=folder), MOST_MATCHES)
            paths += (_joined(folder, each) for each in (name, *matches))
    return [*paths, *_on_path(word, folders[0])]


def _on_path(word: str, cwd: str) -> list[str]:
    searched = os.pathsep.join(_joined(cwd, folder) for folder in os.get_exec_path())
    program = None if "/" in word else shutil.which(word, path=searched)
    return [program] if program and os.path.dirname(program) not in _SYSTEM_PROGRAMS else []


def _joined(folder: str, name: str) -> str:
    """After a link, `..` leads elsewhere than it seems to."""
    path = os.path.join(folder, name)
    return path if ".." in name.split("/") else os.path.normpath(path)
