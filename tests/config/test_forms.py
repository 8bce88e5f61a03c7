"""The config as people save and type it, and values that would switch a check off."""

import re

import pytest

from holdshort.cli.values import pairs
from holdshort.config.load import load_config, parse_config
from holdshort.config.places import Places
from holdshort.config.schema import Pass
from holdshort.errors import BadUsage
from holdshort.passes.params import check_params

PASS = '[pass.p]\nclone = "~/site"\n'
CLEAN = PASS + 'author = "José <j@example.com>"\nabsent = [".hold"]\n'


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "config.toml").write_bytes(data)
        return load_config(Places(tmp_path / "config.toml", tmp_path, tmp_path)).file

    return load


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", " \n\t").encode(),
        "\n# Café\n".encode("cp1252") + CLEAN.encode(),
    ],
    ids=["bom", "notepad", "big-endian", "cr", "spaces-and-tabs", "windows-1252-comment"],
)
def test_a_config_reads_the_same_however_it_was_saved(load, data):
    assert load(data).passes == {"p": Pass(clone="~/site", author="José <j@example.com>", absent=(".hold",))}


def test_a_value_in_a_legacy_encoding_is_not_guessed(load):
    with pytest.raises(BadUsage, match=r"pass\.p\.author .* save the file as UTF-8"):
        load(CLEAN.encode("cp1252"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (PASS + "branch = “main”\n", "line 3, column 10); that line has a LEFT DOUBLE QUOTATION MARK"),
        (PASS + 'branch = "main”', "RIGHT DOUBLE QUOTATION MARK"),
        (PASS + 'branch\xa0= "main"\n', "NO-BREAK SPACE"),
        (PASS + "branch = main\n", '"quoted text"'),
        (PASS + 'clone = "~/other"\n', "A key is given twice (at line 3"),
        (PASS + 'tools = "git"', "pass.p.tools: Expected `array`, got `str`; write a list"),
        (PASS + 'absent = [".hold "]', "has a space at one end"),
        (PASS + "no_post = {}", "pass.p.no_post is empty"),
        (PASS + "no_post.author = []", "no_post.author is empty"),
        (PASS + 'no_post.extra.author = "a"', "no_post.extra must be a value"),
        (PASS + 'no_post = {"" = "a"}', "a key in pass.p.no_post is empty"),
        (PASS + 'timeout = "0s"', "pass.p: timeout must be longer than 0s"),
        ('clones.timeout = "0m"', "clones: timeout must be longer"),
        ('clones.fetch_every = "0.0s"', "clones: fetch_every must be longer"),
        ('queue.timeout = "0s"', "queue: timeout must be longer"),
    ],
)
def test_a_mistake_names_its_cause(text, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        parse_config(text)


TEXTS = """
    pass.p.branch pass.p.remote pass.p.author pass.p.profile pass.p.posts pass.p.disk_free pass.p.toolchain
    pass.p.census pass.p.params.slug pass.p.no_post.date push.s.verify.url push.s.verify.contains
    toolchain.manifest hosts.inventory hosts.command history.keep
""".split()
LISTS = """
    pass.p.absent pass.p.present pass.p.branches_free pass.p.tags_free pass.p.credentials pass.p.commands.c
    clones.ignore gateways.no_api push.s.check push.s.verify.command toolchain.tools notify.urls notify.command hosts.ssh
""".split()


@pytest.mark.parametrize("blank", ['""', '" \\t"'])
@pytest.mark.parametrize("key", TEXTS + LISTS)
def test_an_empty_value_is_an_error_that_names_its_key(key, blank):
    value = f"[{blank}]" if key in LISTS else blank
    with pytest.raises(ValueError, match=rf"^{key}(\[0\])? is empty"):
        parse_config(f'pass.p.clone = "~/site"\n{key} = {value}')


def test_what_may_be_empty_or_zero():
    file = parse_config(
        PASS + 'present = []\ncommands.c = ["test", "-z", ""]\n'
        '[notify]\ncommand = ["mail", "-s", ""]\n[queue]\nkeep_objects = "0s"'
    )
    assert file.passes["p"].present == ()
    assert file.passes["p"].commands == {"c": ("test", "-z", "")}
    assert file.notify.command == ("mail", "-s", "")
    assert file.queue.keep_objects == "0s"


@pytest.mark.parametrize("blank", ["", " "])
def test_an_empty_param_is_refused_although_its_pattern_allows_it(blank):
    with pytest.raises(BadUsage, match="--set gives slug an empty value"):
        pairs("--set", [f"slug={blank}"])
    with pytest.raises(BadUsage, match="param slug is empty"):
        check_params("p", Pass(clone="~/site", params={"slug": ".*"}), {"slug": blank})
