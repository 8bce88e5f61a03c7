import os
import socket
import subprocess
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from servers import serving
from support import fact, until


def define(box, text=""):
    box.config(f'[pass.p]\nclone = "~/site"\n{text}')


def run(box, *args, **options):
    return box.json("pass", "p", *args, **options)


def post(**front):
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in front.items()) + "---\n"


def test_a_clear_pass_names_the_groups_that_it_did_not_measure(box):
    _, clone = box.site()
    (clone / "sub").mkdir()
    report = box.json("pass", cwd=clone / "sub")
    assert (report["exit"], report["ok"], report["blocked"], report["unmeasured"]) == (
        0,
        True,
        [],
        ["runtime", "completeness"],
    )
    assert {"toplevel", "fetch", "tip", "clean_tree"} <= {each["name"] for each in report["facts"]}
    assert "Nothing was measured in: runtime, completeness" in box.cli("pass", cwd=clone).stdout


def test_outside_any_clone_it_blocks(box):
    assert (box.json("pass")["blocked"], box.cli("pass").returncode) == (["toplevel"], 1)


def test_another_work_tree_blocks_unless_redirected_on_the_record(box):
    remote, clone = box.site()
    twin = box.repos.clone(remote, "twin")
    box.git(clone, "worktree", "add", "-q", "../tree")
    define(box, '[clones]\ncanonical = ["~/site"]')
    assert run(box)["ok"] and run(box, cwd=clone)["ok"]
    assert run(box, cwd=twin)["blocked"] == run(box, cwd=box.home / "tree")["blocked"] == ["toplevel"]
    assert fact(box.json("pass", cwd=twin), "toplevel")["value"] == "~/twin is a twin of ~/site"
    assert "redirected from ~/site" in fact(run(box, "--clone", twin, cwd=twin), "toplevel")["value"]
    assert box.json("log")["events"][-1]["redirected"] == str(twin)


def test_branch_remote_and_author(box):
    remote, _ = box.site()
    define(box, f'branch = "main"\nremote = "file://{remote}"\nauthor = "Site Bot <bot@example.com>"')
    assert run(box)["ok"]
    assert run(box, env={"GIT_AUTHOR_NAME": "root"})["blocked"] == ["author"]
    define(box, 'branch = "live"\nremote = "upstream"')
    assert run(box)["blocked"] == ["branch", "remote"]


def test_an_unset_profile_is_not_default(box):
    box.site()
    root, writer = box.profiles.create("default"), box.profiles.create("writer")
    define(box, 'profile = "default"')
    assert fact(run(box), "profile")["value"] == "unset, which is not default"
    assert not run(box, env={"HERMES_PROFILE": "default"})["ok"]
    assert run(box, env={"HERMES_HOME": str(root)})["ok"]
    assert fact(run(box, env={"HERMES_HOME": str(writer)}), "profile")["value"] == "writer, not default"
    assert run(box, env={"HERMES_HOME": str(writer), "HOLDSHORT_PROFILE": "default"})["ok"]


def test_from_the_console_caller_facts_are_the_jobs_or_do_not_apply(box, monkeypatch):
    from holdshort.model.passes import PassRequest

    box.site()
    define(box, 'profile = "writer"\ncredentials = ["DEPLOY_TOKEN"]')
    monkeypatch.setenv("DEPLOY_TOKEN", "the operator's own")

    def caller_facts():
        report = box.host().run_pass(PassRequest("p", by_operator=True), lambda _: None)
        return [each.ok for each in report.facts if each.name in ("profile", "credential:DEPLOY_TOKEN")]

    assert caller_facts() == [None, None]
    box.profiles.create("writer")
    box.profiles.job("writer", "publish", prompt="First run holdshort pass p.")
    assert caller_facts() == [True, False]


def test_parked_commits_are_known_and_rejected_ones_block(box):
    _, clone = box.guarded()
    define(box, 'absent = ["today.md"]\noptional = ["absent"]')
    box.repos.commit(clone, "Post", {"today.md": ""})
    assert run(box)["blocked"] == ["tip"]
    request = box.park(clone)
    report = run(box)
    assert (
        report["ok"] and f"own parked work, waiting as {request}" in fact(report, "absent:today.md")["value"]
    )
    box.cli("reject", request, "--reason", "off topic")
    tip = fact(run(box), "tip")
    assert not tip["ok"] and "off topic" in tip["value"]
    box.run("sh", "-c", tip["remedy"].partition(": ")[2], check=True)
    assert run(box)["ok"]


def test_the_count_is_taken_after_the_pull(box):
    remote = box.repos.remote("site", [("Posts", {f"blog/{number}.md": "" for number in range(676)})])
    clone = box.repos.clone(remote, "site")
    box.repos.advance(remote, [("More", {f"blog/new-{number}.md": ""}) for number in range(3)])
    rules = 'census = "blog/*.md"\ncensus_total = 679\nabsent = ["blog/new-1.md"]\n'
    define(box, rules)
    assert run(box)["blocked"] == ["tip", "census"]
    define(box, rules + "fast_forward = true")
    report = run(box)
    assert report["blocked"] == ["absent:blog/new-1.md"] and fact(report, "census")["value"].startswith(
        "679 files"
    )
    assert box.tip(clone) == box.tip(clone, "origin/main") == box.tip(remote)


@pytest.mark.parametrize("obstacle", ["dirty", "identity", "diverged", "read-only"])
def test_fast_forward_touches_only_a_clean_clone_whose_identity_holds(box, obstacle):
    remote, clone = box.site()
    box.repos.advance(remote)
    define(box, "fast_forward = true\n" + 'branch = "live"' * (obstacle == "identity"))
    if obstacle == "dirty":
        box.write(clone / "draft", "")
    if obstacle == "diverged":
        box.repos.commit(clone)
    before = box.tip(clone)
    assert not run(box, *["--read-only"] * (obstacle == "read-only"))["ok"] and box.tip(clone) == before


def test_occupancy_goes_by_file_name_and_by_front_matter_values(box):
    today = time.strftime("%Y-%m-%d")
    files = {
        "blog/real.md": post(slug="ghost", date=f"{today}T05:00:00Z", author="other"),
        "blog/broken.md": "---\na: [\n---\n",
    }
    remote = box.repos.remote("site", [("Posts", files)])
    box.repos.clone(remote, "site")
    rules = 'params = {slug = "[a-z-]+"}\nabsent = ["blog/{slug}.md"]\nposts = "blog/*.md"\nsilent = ["no_post"]\n'
    define(box, rules + 'no_post = {date = "{today}", author = "writer"}')
    assert run(box, "--set", "slug=ghost")["ok"]
    assert fact(run(box, "--set", "slug=real"), "absent:blog/{slug}.md")["value"] == "blog/real.md exists"
    define(box, rules + 'no_post = {date = "{today}", author = "other"}')
    quiet = box.cli("pass", "p", "--set", "slug=new", "--", "echo", "ran")
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (1, "[SILENT]\n", "")
    assert "blog/real.md has date" in box.cli("pass", "p", "--set", "slug=real", "--", "echo", "ran").stdout


def test_a_star_is_a_wildcard_and_brackets_are_not(box):
    box.repos.commit(box.site()[1], files={"blog/2027-hello.md": "", "pages/s.js": ""})
    define(box, 'absent = ["blog/*-hello.md", "*/bye.md", "pages/[slug].js"]\npresent = ["*/s.js", "*.lock"]')
    assert set(run(box)["blocked"]) - {"tip"} == {"absent:blog/*-hello.md", "present:*.lock"}


def test_a_wildcard_sees_dot_names_but_not_into_git(box):
    box.repos.commit(box.site()[1], files={".github/deploy.yml": "", "sub/.env.local": ""})
    define(box, 'absent = ["**/deploy.yml", "sub/*.local", "**/HEAD"]')
    assert set(run(box)["blocked"]) - {"tip"} == {"absent:**/deploy.yml", "absent:sub/*.local"}


def test_a_file_outside_a_sparse_checkout_is_still_there(box):
    clone = box.repos.clone(box.repos.remote("site", [("Start", {"blog/a.md": ""})]), "site", "--sparse")
    define(box, 'absent = ["blog/a.md", "blog/*.md", "blog/b.md"]')
    assert not (clone / "blog").exists() and run(box)["blocked"] == ["absent:blog/a.md", "absent:blog/*.md"]


def test_a_glob_that_misses_the_posts_does_not_prove_that_there_is_none(box):
    box.repos.clone(box.repos.remote("site", [("Start", {"blog/a.mdx": post(slug="a")})]), "site")
    define(box, 'posts = "blog/*.md"\nno_post = { slug = "a" }')
    assert run(box)["blocked"] == ["no_post"]


def test_a_tool_that_cannot_run_is_not_there(box):
    box.site()
    box.program("shim", "echo 'No version is set for shim' >&2; exit 126")
    box.program("ip", "echo 'Option \"-version\" is unknown' >&2; exit 255")
    define(box, 'tools = ["shim", "ip"]')
    assert run(box)["blocked"] == ["tool:shim"]


def test_a_rejection_stands_when_the_commit_is_parked_again_under_another(box):
    _, clone = box.guarded()
    box.repos.commit(clone)
    box.cli("reject", box.park(clone), "--reason", "wrong date")
    box.repos.commit(clone)
    box.park(clone)
    define(box)
    assert run(box)["blocked"] == ["tip"] and "wrong date" in fact(run(box), "tip")["value"]


def test_ports_branches_and_tags_name_their_occupant(box):
    remote, clone = box.site()
    box.git(remote, "tag", "v1")
    box.git(clone, "branch", "topic")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        define(
            box,
            f'ports_free = [{port}, {box.port()}]\nbranches_free = ["topic", "top"]\ntags_free = ["v1", "v2"]',
        )
        report = run(box)
    assert report["blocked"] == [f"port:{port}", "branch_free:topic", "tag_free:v1"]
    assert (
        f"pid {os.getpid()}" in fact(report, f"port:{port}")["value"]
        and "in origin" in fact(report, "tag_free:v1")["value"]
    )


def test_runtime_facts(box):
    box.site()
    box.program("node", "echo v20.9.0")
    box.program("shim", "exit 127")
    with serving(lambda request, _: (200 if request.path == "/up" else 503, {}, b"")) as port:
        define(box, f"""
            present = ["README.md", "node_modules"]
            tools = ["node>=20.9", "node>=20.10", "node==20", "absent-tool", "shim"]
            credentials = ["DEPLOY", "UNSET"]
            disk_free = "9000TB"
            http = ["http://127.0.0.1:{port}/up", "http://127.0.0.1:{port}/down"]
            toolchain = "none.json"
            commands = {{ good = ["true"], bad = ["sh", "-c", "echo $DEPLOY is stale; exit 3"] }}
        """)  # fmt: skip
        report = run(box, env={"DEPLOY": "never-to-be-shown"})
    assert set(report["blocked"]) == {
        *("present:node_modules", "tool:node>=20.10", "tool:absent-tool", "tool:shim", "credential:UNSET"),
        *("disk", f"http:http://127.0.0.1:{port}/down", "toolchain", "command:bad"),
    }
    assert fact(report, "command:bad")["value"] == "exited 3: [redacted] is stale"


def test_a_fact_that_errors_or_times_out_blocks_and_is_never_nothing_to_do(box):
    box.site()
    define(box, 'timeout = "4s"\ncommands = {slow = ["sleep", "60"]}\ncensus = "nowhere/*.md"')
    report = run(box)
    assert (
        report["blocked"] == ["command:slow", "census"]
        and "timed out" in fact(report, "command:slow")["value"]
    )
    define(box, 'no_post = {a = "b"}\nposts = "nowhere/*.md"\nsilent = ["no_post"]')
    assert "could not be measured" in box.cli("pass", "p", "--", "true").stdout


def test_trouble_elsewhere_never_blocks(box):
    box.site()
    box.write(".hermes/cron/jobs.json", "{")
    box.write(box.site("other")[1] / ".git/HEAD", "junk")
    define(box, 'present = ["nice-to-have"]\noptional = ["present:nice-to-have"]')
    report = run(box)
    assert report["ok"] and [fact(report, "present:nice-to-have")[key] for key in ("ok", "required")] == [
        False,
        False,
    ]


def test_a_gated_command_runs_in_the_clone_and_gives_its_exit_code(box):
    _, clone = box.site()
    define(box, 'params = {title = ".+"}\ncommands = {said = ["test", "{title}", "=", "a; touch x"]}')
    script = 'echo "$PWD $HOLDSHORT_PARAM_TITLE"; holdshort pass >/dev/null && exit 7'
    result = box.cli("pass", "p", "--set", "title=a; touch x", "--", "sh", "-c", script)
    assert (result.returncode, result.stdout) == (7, f"{clone} a; touch x\n")
    assert run(box, "--set", "title=a; touch x", "--", "echo", "not on stdout")["ok"]


def test_a_second_writer_is_told_who_holds_the_clone(box):
    box.site()
    define(box)
    first = box.spawn(
        ["holdshort", "pass", "p", "--", "sh", "-c", "touch ~/in; read _"], stdin=subprocess.PIPE
    )
    until((box.home / "in").exists)
    second = box.cli("pass", "p", "--", "touch", box.home / "second")
    assert (
        second.returncode == 1
        and f"held by pid {first.pid}" in second.stdout
        and not (box.home / "second").exists()
    )
    first.communicate(b"\n")
    assert run(box)["ok"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ([], "needs --set slug"),
        (["slug=Bad!"], "does not match"),
        (["slug=ok\n"], "does not match"),
        (["slug=../../x"], "would lead out"),
        (["slug=link/x"], "would lead out"),
        (["slug=--help"], "for an option"),
        (["slug=a", "other=b"], "has no param other"),
        (["slug"], "KEY=VALUE"),
    ],
)
def test_a_bad_param_is_refused_before_anything_runs(box, settings, words):
    _, clone = box.site()
    (clone / "link").symlink_to(box.root)
    define(
        box,
        f'params = {{slug = "[a-z./-]+"}}\nabsent = ["{{slug}}.md"]\ncommands.c = ["touch", "{box.home}/ran", "{{slug}}"]',
    )
    result = box.cli("pass", "p", *(f"--set={each}" for each in settings))
    assert result.returncode == 2 and words in result.stderr and not (box.home / "ran").exists()


FAILING = {
    "branch": 'branch = "live"',
    "profile": 'profile = "writer"',
    "absent": 'absent = ["README.md"]',
    "present": 'present = ["missing"]',
    "tool": 'tools = ["absent-tool"]',
    "credential": 'credentials = ["UNSET"]',
    "command": 'commands = {c = ["false"]}',
    "census": 'census = "*.md"\ncensus_total = 2',
}
SOME = st.sets(st.sampled_from(sorted(FAILING)), max_size=3)


@pytest.fixture
def site(box):
    return box.site()


@settings(max_examples=25)
@given(failing=SOME, optional=SOME, silent=SOME)
def test_no_failing_required_fact_lets_the_command_run(box, site, failing, optional, silent):
    define(
        box,
        "\n".join(
            [*map(FAILING.get, failing), f"optional = {sorted(optional)}", f"silent = {sorted(silent)}"]
        ),
    )
    result = box.cli("pass", "p", "--", "echo", "it ran")
    assert ("it ran" in result.stdout) == (result.returncode == 0) == (failing <= optional)


def test_the_gateway_pass(box):
    def blocked(name):
        return box.json("pass", "--gateway", name)["blocked"]

    port = box.port()
    box.profiles.create("writer", api=True, API_SERVER_PORT=port)
    box.profiles.create("rival", api=True, API_SERVER_PORT=port)
    box.profiles.create("quiet")
    assert blocked("writer") == []
    box.profiles.start("writer")
    assert [blocked(name) for name in ("writer", "rival", "quiet", "Writer")] == [
        [],
        ["port"],
        [],
        ["registered"],
    ]
    (box.profiles.home("writer") / "gateway.lock").unlink()
    box.profiles.start("writer")
    assert blocked("writer") == ["no_second_process"]


def test_init_writes_a_config_whose_passes_run_and_fill_every_group(box):
    remote, clone = box.site()
    box.repos.clone(remote, "projects/site")
    box.repos.clone(box.repos.remote("odd", [("Start", {"[a] b/x.md": ""})]), 'it\'s "odd"')
    passes = box.json("init")["passes"]
    assert passes == ["it-s-odd", "site"]
    for name in passes:
        report = box.json("pass", name)
        assert (report["ok"], report["unmeasured"]) == (True, []), report
    assert report["clone"] == str(clone) and box.cli("init").returncode == 1
