"""Every shape that Hermes loads reads as the clean one does; every other shape names the file and the cause."""

import json
import os

import pytest

from holdshort_probes.api import api_settings
from holdshort_probes.hermes import hermes_root
from holdshort_probes.settings import read_settings

from support import codes

KEY = "0123456789abcdef0123"
ENV = f"API_SERVER_PORT=19101\nAPI_SERVER_KEY={KEY}\n"
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join(['*' + chr(ord(name) - 1)] * 9)}]\n" for name in "bcdefghijklm"
)


def api_of(box, env=b"", config="", process_env=None, newer=False):
    home = box.profiles.create("default")
    (home / ".env").write_bytes(env.encode() if isinstance(env, str) else env)
    (home / "config.yaml").write_text(config)
    api = api_settings(read_settings(home), process_env or {}, newer=newer)
    return api.enabled, api.port, api.key_fault


@pytest.mark.parametrize(
    "env",
    [
        ENV.replace("\n", "\r\n"),
        ENV.replace("\n", "\r"),
        "\ufeff" + ENV,
        ENV.encode("utf-16"),
        ENV.replace("\n", "", 1),
        f"export API_SERVER_PORT = '19101' # mine\nAPI_SERVER_KEY=\"{KEY}\"",
        f"API_SERVER_PORT=1\nP=19101\nAPI_SERVER_PORT=${{P}}\nnot a line\nAPI_SERVER_KEY={KEY}\0\n",
        b"# caf\xe9\n" + ENV.encode(),
    ],
)
def test_shapes_of_env(box, env):
    assert api_of(box, env) == (True, 19101, None)


@pytest.mark.parametrize(
    ("env", "config", "newer", "expected"),
    [
        ("", "", False, (False, 8642, "no key is set")),
        (f"API_SERVER_KEY={KEY}\nAPI_SERVER_ENABLED=false", "", False, (True, 8642, None)),
        ("API_SERVER_ENABLED=y", "", False, (False, 8642, "no key is set")),
        (
            "API_SERVER_ENABLED=On\nAPI_SERVER_KEY=short",
            "",
            False,
            (True, 8642, "its key is under 16 characters"),
        ),
        (ENV, "platforms: {api_server: {enabled: false, extra: {port: 1}}}", False, (True, 19101, None)),
        (ENV, "platforms: {api_server: {enabled: false}}", True, (False, 19101, None)),
        (
            "API_SERVER_PORT=2",
            f"platforms: {{api_server: {{enabled: true, extra: {{port: 3, key: {KEY}}}}}}}",
            False,
            (True, 3, None),
        ),
        (f"API_SERVER_KEY={KEY}", "platforms: {api_server: {port: 4}}", False, (True, 8642, None)),
        (f"API_SERVER_KEY={KEY}", "platforms: {api_server: {port: 4}}", True, (True, 4, None)),
        ("", f"API_SERVER_KEY: {KEY}\nAPI_SERVER_PORT: 5", False, (True, 5, None)),
        (f"API_SERVER_KEY={KEY}\nAPI_SERVER_PORT=many", "", False, (True, 8642, None)),
    ],
)
def test_what_enables_the_api_and_on_which_port(box, env, config, newer, expected):
    assert api_of(box, env, config, newer=newer) == expected


def test_the_env_file_beats_the_process_environment(box):
    assert api_of(box, "API_SERVER_PORT=6", process_env={"API_SERVER_KEY": KEY, "API_SERVER_PORT": "7"}) == (
        True,
        6,
        None,
    )


@pytest.mark.parametrize(
    "config",
    [
        "model: a/b\nprovider: p",
        "model: {default: a/b, provider: p}",
        "\ufeffmodel:\r\n  model: a/b\r\n  provider: p\r\n",
        "base: &base {provider: p}\nmodel: {<<: *base, name: a/b}",
        "model: {default: '${M}', provider: p}",
    ],
)
def test_shapes_of_the_model(box, config):
    box.write(box.profiles.create("default", M="a/b") / "config.yaml", config)
    assert box.row("profiles", "default").fields == {
        "registered": True,
        "model": "a/b",
        "provider": "p",
        "guard": None,
    }


@pytest.mark.parametrize(
    "reshape",
    [
        lambda job: json.dumps([job]),
        lambda job: "\ufeff" + json.dumps({"jobs": [job]}, indent=2).replace("\n", "\r\n"),
        lambda job: json.dumps({"jobs": {job.pop("id"): job}}),
        lambda job: json.dumps(
            {"jobs": [{"job_id": job.pop("id"), **job, "repeat": None, "deliver": ["a"]}]}
        ),
        lambda job: json.dumps({"jobs": [job | {"note": "TAB"}]}).replace("TAB", "a\tb"),
        lambda job: json.dumps({"jobs": [job]}).replace("+00:00", ""),
    ],
)
def test_shapes_of_jobs(box, reshape):
    path = box.profiles.create("default") / "cron/jobs.json"
    key = box.profiles.job("default", "digest")
    clean = box.row("cron", key)
    box.write(path, reshape(json.loads(path.read_text())["jobs"][0]))
    assert box.row("cron", key) == clean


@pytest.mark.parametrize(
    ("file", "panel", "row"),
    [
        ("cron/jobs.json", "cron", "default/jobs.json"),
        ("config.yaml", "profiles", "default"),
        (".env", "profiles", "default"),
    ],
)
@pytest.mark.parametrize(("kind", "cause"), [("fifo", "not a regular file"), ("huge", "larger than 32 MB")])
def test_a_fifo_or_a_huge_file_is_refused(box, file, panel, row, kind, cause):
    path = box.write(box.profiles.create("default") / file, "", 0o600)
    if kind == "fifo":
        path.unlink()
        os.mkfifo(path)
    else:
        os.truncate(path, 33 * 2**20)
    found = box.row(panel, row)
    assert (found.verdict, found.summary) == ("unknown", f"{path.name}: {cause}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BOMB, "expands to more than"),
        ("a: " + "[" * 100_000, "nest"),
        ("a: [1\nb: 2", "line 2"),
        ("- a", "mapping"),
    ],
    ids=["bomb", "deep", "broken", "list"],
)
def test_a_bad_config_names_its_cause(box, text, cause):
    box.write(box.profiles.create("default") / "config.yaml", text)
    row = box.row("profiles", "default")
    assert row.verdict in ("fail", "unknown") and "config.yaml" in row.summary and cause in row.summary


@pytest.mark.parametrize("text", ["", "{", "null", '{"jobs": 3}', "\udcff\udcfe[]"])
def test_jobs_that_do_not_load_are_never_zero_jobs(box, text):
    box.write(box.profiles.create("default") / "cron/jobs.json", text)
    panel = box.panel("cron")
    assert panel.headline == "1 source unread"
    assert [(row.id, row.verdict) for row in panel.rows] == [("default/jobs.json", "fail")]


def test_odd_values_spoil_only_their_own_row(box):
    home = box.profiles.create("default")
    good = box.profiles.job("default", "good")
    jobs = json.loads((home / "cron/jobs.json").read_text())["jobs"]
    odd = [
        {"id": 7, "enabled": None},
        {"name": "anonymous", "schedule": "daily"},
        "junk",
        {"id": "x", "workdir": "\0", "script": "\0"},
    ]
    box.write(home / "cron/jobs.json", json.dumps(jobs + odd))
    box.write(home / "gateway.pid", json.dumps({"pid": 2**40}))
    box.write(home / "config.yaml", "")
    panel = box.panel("cron")
    assert panel.row(good).fields["name"] == "good" and panel.row("default/7").fields["enabled"] is False
    assert {"cron.defect", "cron.no_next_run"} <= codes(panel.row("default/#3"))
    assert panel.row("default/jobs.json").summary == "entry 4 is not a job"
    assert codes(box.row("gateways", "default")) == {"gateway.crashed"}


@pytest.mark.parametrize(
    ("value", "root"),
    [("", ".hermes"), ("~/.hermes/profiles/a", ".hermes"), ("~/x/profiles/a", "x"), ("~/x", "x")],
)
def test_the_root_that_hermes_home_implies(box, value, root):
    assert hermes_root({"HERMES_HOME": value}) == box.home / root
