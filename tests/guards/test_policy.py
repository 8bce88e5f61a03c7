import json
import shlex
import sys
from importlib.util import module_from_spec, spec_from_file_location

import pytest

from holdshort.config.places import find_places
from holdshort.guards.policy.calls import Call, denial
from holdshort.guards.policy.rules import load_rules
from holdshort.guards.policy.searches import search_note

ORDINARY = r"""
ls -la|pwd|cd src|cat README.md|head -n 20 a|tail -f log|wc -l *.md|grep -rn "npm publish" .|rg 'gh pr merge'|tree -L 2
git status -sb|git add -A|git commit -m "gh pr merge is parked"|git push|git push -u origin topic|git pull --ff-only
git fetch --prune|git log --oneline -5|git diff HEAD~1|git switch -c topic|git stash|git rebase main|git tag v1|git rm -r old
git config user.name|git config user.email bot@example.com|git config --get remote.origin.pushurl|git clean -fd|git remote -v
gh pr create --title merge --body "pr merge"|gh pr view 12|gh pr list|gh pr checks|gh repo view|gh release list|gh release view v1
gh issue comment 3 --body "release create"|gh pr merge --help|gh run watch|gh api user|npm install|npm ci|npm test|npm run build
npm run publish|npm view site version|npm pack|npm publish --dry-run|npx prettier --write .|pnpm install|yarn build|bun test
echo "npm publish"|echo 'rm -rf /'|printf '%s\n' "systemctl restart x"|echo done # npm publish|man systemctl|which twine
command -v reboot|python -m pytest -q|python3 -c "print('npm publish')"|python -m venv .venv|pip install -r requirements.txt
uv sync|uv run pytest|uv build|poetry install|twine check dist/*|cargo build --release|cargo test publish|go test ./...|make -j4
mvn test|docker build -t site .|docker ps|docker logs site|systemctl status nginx|systemctl --user is-active hermes-gateway
systemctl list-timers|service nginx status|journalctl -u hermes -n 50|hermes cron list|hermes profile list|hermes gateway status
rm a.txt|rm -f ../note|rm -rf node_modules|rm -rf dist build .next|rm -rf ./*|rm -rf /tmp/scratch|rm -rf "$TMP_DIR"|rm -r "$PWD/out"
rm -rf $(mktemp -d)|find . -name '*.pyc' -delete|find build -type f -exec rm {} +|mkdir -p a/b|touch a|cp -r a b|mv a b|chmod +x run
sed -i s/a/b/ a|awk '{print $1}' a|tar czf a.tgz a|date -Iseconds|df -h|ps aux|env|export A=1|A=1 make|timeout 60 make|sleep 1
holdshort pass|holdshort status --json|holdshort park -- npm publish|holdshort wait 86e9e133|holdshort show 86e9e133|holdshort guard
holdshort guard clone . --dry-run|hermes cron edit abc --schedule 1h --skill a|hermes config set model a|cat ~/.hermes/cron/jobs.json
source .venv/bin/activate|jq .name package.json|for f in *.md; do wc -l "$f"; done|if [ -d out ]; then rm -rf out; fi|echo a > b 2>&1
""".replace("\n", "|").strip("|").split("|")  # fmt: skip
DENIED = [
    *("gh pr merge 12", "gh -R a/b pr merge", "gh repo delete a/b --yes", "gh release create v1", "gh release delete v1"),
    *("npm --access public publish", "python3 -m twine upload dist/*", "uv run twine upload x", "cargo publish", "docker push a"),
    *("hermes profile delete x", "hermes -p writer cron remove abc", "hermes gateway restart", "systemctl --user stop a"),
    *("service nginx restart", "/usr/bin/npm publish", "n\\pm 'pub'lish", "V=publish; npm $V", "NPM_TAG=next npm publish"),
    *("rm -rf ~/notes", "rm -fR $HOME", 'rm -r "${HOME}/a b"', "rm --recursive /srv/data", "rm -rf ..", "rm -rf ../other", "rm -rf ."),
    *("cd /etc && rm -rf nginx", "D=/srv; rm -rf $D/x", "rm -rf /tmp/../etc", "rm -rf /*", "find /srv -delete", "rm -rf /srv/$NAME"),
]  # fmt: skip
WRAPPINGS = [
    *("make && {}", "false || {}; ls", "if true; then {}; fi", "echo $({})", "({}) | tee log", "bash -c {q}", "eval {q}"),
    *("sudo -u root env A=1 sh -lc {q}", "timeout 5 bash -c {q}", "bash <<'E'\n{}\nE", "echo {q} | sh", "holdshort pass -- sh -c {q}"),
]  # fmt: skip


@pytest.fixture
def ask(box):
    _, clone = box.site()
    box.state.mkdir(parents=True)

    def ask(command=None, tool="terminal", **args):
        paths, question = (
            find_places().paths,
            {"tool": tool, "args": {"command": command, **args}, "cwd": str(clone)},
        )
        return denial(Call(question, paths, "writer", str(box.profiles.home("writer")), load_rules(paths)))

    return ask


def test_ordinary_work_is_never_held_up(box, ask):
    box.config('[clones]\ncanonical = ["~/site"]')
    commands = [
        *ORDINARY,
        *(f"cd ~/site && {a} ; {b}" for a, b in zip(ORDINARY[3:], reversed(ORDINARY), strict=False)),
    ]
    commands += [
        "cat > a.md <<'E'\nnpm publish\nE",
        "git log | grep 'gh pr merge'",
        "(cd /etc && ls); rm -rf build",
    ]
    assert len(commands) > 200 and [command for command in commands if ask(command)] == []


def test_irreversible_commands_are_seen_through_every_wrapping(ask):
    forms = ("{}", *WRAPPINGS)
    commands = [form.format(command, q=shlex.quote(command)) for command in DENIED for form in forms]
    assert [command for command in commands if "park --" not in (ask(command) or "")] == []


def test_the_line_to_park_is_the_agents_own_words(box, ask):
    assert ask('make && TAG=a sudo npm publish "$DIR"').endswith(
        f'\nmake && {box.state}/bin/holdshort park -- env TAG=a sudo npm publish "$DIR"'
    )


@pytest.mark.parametrize("tool", ["cronjob", "cronjob_manage"])
def test_the_tool_for_jobs_neither_removes_one_nor_changes_a_gate(box, ask, tool):
    gated = box.profiles.job("writer", "Publish", script="holdshort-a.sh").split("/")[1]
    box.profiles.job("writer", "digest")
    assert ask(tool=tool, action="Remove ", job_id="abc").endswith("park -- hermes -p writer cron remove abc")
    for token, field in ((gated, "script"), ("publish", "script"), (gated, "monitor")):
        assert "for the operator" in ask(tool=tool, action="update", job_id=token, **{field: ""})
    assert not ask(tool=tool, action="update", job_id=gated, schedule="every 1h", script=None)
    assert not ask(tool=tool, action="update", job_id="digest", script="mine.sh")


def test_a_command_is_checked_whichever_tool_carries_it(ask):
    for tool in ("process", "process_manage"):
        assert "park --" in ask(tool=tool, action="submit", data="npm publish")
        assert not ask(tool=tool, action="poll")
    assert "park --" in ask("npm publish", tool="mcp_shell_run")


@pytest.mark.parametrize(
    ("call", "published"),
    [
        ("mkdir pkg && cd pkg && npm publish", ["site/pkg publish"]),
        ("T='a b'; TAG=x npm publish \"$T\"", ["site publish a b x"]),
        ("ls -d . >/dev/null || exit\nnpm publish  # at last\n# done", ["site publish"]),
        ("bash -c 'npm publish; npm publish é'", ["site publish\nsite publish é"]),
    ],
)
def test_the_line_to_park_is_allowed_and_does_on_approval_what_the_call_would_have(box, ask, call, published):
    box.profiles.create("writer")
    box.cli("guard", "profile", "writer")
    box.program("npm", 'echo "${PWD#$HOME/}" "$@" $TAG')
    instead = ask(call).partition("\n")[2]
    assert ask(instead) is None
    assert box.run("bash", "-c", instead, cwd=box.home / "site").stdout == ""
    assert {box.approve(request)["state"] for request in box.requests()} == {"done"}
    assert sorted(box.json("show", request)["review"]["output"] for request in box.requests()) == published


@pytest.mark.parametrize(
    "call",
    [
        "gh pr merge 12 2>&1 | tail -3 && git branch -D topic", "if npm publish; then ls; else git reset --hard HEAD~1; fi",
        "systemctl stop app; rm data; systemctl start app", "npm publish || gh release delete v1", "npm publish && git tag v1",
        "ls && npm publish 2>/dev/null", "npm 2>/dev/null publish", "cd a && npm >log publish", "until npm publish; do sleep 1; done",
        "export NPM_CONFIG_DRY_RUN=true; npm publish", ". .venv/bin/activate && twine upload a", "gh pr list | xargs gh pr merge",
        "gh release create v1 --notes-file <(echo a)", "gh release create v1 -F - <<E\n$V\nE", "npm publish <<< 123456",
    ],
)  # fmt: skip
def test_no_line_is_offered_that_would_do_something_else_than_the_call(ask, call):
    assert "in a call of its own" in ask(call) and "run this instead" not in ask(call)


def test_a_push_that_the_rule_cannot_reach_is_denied(box, ask):
    box.git(box.home / "site", "config", "remote.origin.pushurl", "forge:site.git")
    assert (
        "needs a guard of its own"
        in ask("git push")
        == ask('cd "$(git rev-parse --show-toplevel)"; git push')
    )
    box.git(box.home / "site", "remote", "rename", "origin", "up")
    box.git(box.home / "site", "remote", "add", "origin", "forge:mine.git")
    box.git(box.home / "site", "config", "remote.pushDefault", "origin")
    box.git(box.home / "site", "config", "url.holdshort::.pushInsteadOf", "")
    assert ask("git push up") and not ask("git push")
    box.guard(box.home / "site")
    assert not ask("git push") and "for the operator" in ask("sudo git push")


def test_another_clone_is_a_place_to_work_but_its_history_is_not(box, ask):
    box.site("other")
    assert not ask("cd ../other && rm -rf build") and ask("cd ../other && rm -rf .git")


def test_the_config_extends_and_trims_the_list(box, ask):
    assert not ask("terraform apply")
    box.config(
        '[policy]\ndeny = ["terraform apply"]\nallow = ["docker push", "systemctl restart preview", "recursive delete"]'
    )
    assert ask("terraform -chdir=x apply") and ask("systemctl restart nginx")
    assert not any(map(ask, ("docker push a", "systemctl restart preview", "rm -rf /srv/x")))


@pytest.mark.parametrize(
    "command",
    [
        "holdshort approve 86e9e133", "python -m holdshort --json reject 86e9e133", "holdshort guard clone . --remove",
        "git config --unset url.holdshort::.pushInsteadOf", "git -c remote.origin.pushurl=x push", "unset GIT_CONFIG_COUNT",
        "GIT_CONFIG_COUNT=0 git push", "env -i git push", "env -u GIT_CONFIG_COUNT git push", "git remote set-url --push origin x",
        "hermes plugins disable holdshort", "rm ~/.hermes/profiles/writer/plugins/holdshort/guard.json",
        "echo > ~/.config/holdshort/config.toml", "hermes cron edit abc --script ''",
        "holdshort guard job writer abc --pass lax", "holdshort --config lax.toml guard profile writer", "holdshort guard clone .",
        "hermes cron edit abc --scr=", "hermes cron edit abc --monitor-url http://a", "hermes plugins uninstall holdshort",
        "hermes config set terminal.env_passthrough []", "hermes config set plugins.enabled []",
        "rm ~/.hermes/profiles/other/scripts/holdshort-abc.sh", "sed -i s/a/b/ ~/.hermes/profiles/writer/cron/jobs.json",
    ],
)  # fmt: skip
def test_deciding_and_removing_guards_is_for_the_operator(ask, command):
    assert "for the operator" in ask(command) and "approve" not in ask(command)


def test_a_write_into_a_twin_names_the_right_path(box, ask):
    twin = box.repos.clone(box.root / "remotes/site.git", "projects/site")
    other = box.site("other")[1]
    box.config('[clones]\ncanonical = ["~/site"]')
    assert ask(tool="write_file", path=f"{twin}/blog/a.md").endswith(f"Use {box.home}/site/blog/a.md")
    assert ask(tool="patch", patch=f"*** Begin Patch\n*** Update File: {twin}/README.md\n")
    assert all(
        map(
            ask,
            (
                f"cd {twin} && git commit -am x",
                f"git -C {twin} add .",
                f"echo a >> {twin}/a",
                f"cp a {twin}/",
            ),
        )
    )
    assert ask("touch a", workdir=str(twin))
    assert not any(
        map(ask, (f"cd {twin} && git log", f"cp {twin}/README.md .", f"touch {other}/a", "touch a"))
    )


def test_a_tool_that_the_manifest_lacks_is_denied_only_while_it_is_absent(box, ask):
    box.config('[toolchain]\ntools = ["phantom"]\nmanifest = "~/tools.json"')
    box.cli("toolchain", "write")
    assert "phantom is absent" in ask("make && phantom test") and not ask("echo phantom; command -v phantom")
    box.program("phantom", "true")
    assert not ask("phantom test")


@pytest.mark.parametrize(
    ("result", "args", "words"),
    [
        ({"total_count": 0}, {}, "is empty"),
        ({"total_count": 628, "files": ["a"] * 80, "truncated": True}, {"limit": 80}, "was truncated"),
        ({"total_count": 53, "counts": dict.fromkeys(range(50), 1)}, {}, "exactly fills its limit of 50"),
        ({"total_count": 9, "files": ["a"] * 7}, {}, "lists 7 but reports a total of 9"),
        ({"total_count": 7, "files": ["a"] * 7}, {}, None),
        ({"total_count": 2, "matches_text": "a.md\n  1: x\n  9: x"}, {}, None),
        ({"total_count": 0, "error": "no such path"}, {}, None),
    ],
)
def test_a_doubtful_search_gets_one_line(result, args, words):
    note = search_note("search_files", args, json.dumps(result) + "\n\n[Hint]")
    assert (words in note and "\n" not in note) if words else note is None


@pytest.mark.parametrize("fault", ["config", "state", "interpreter", "hung"])
def test_the_plugin_fails_closed_for_tools_that_act(box, fault):
    folder = box.profiles.create("writer") / "plugins/holdshort"
    box.cli("guard", "profile", "writer")
    spec = spec_from_file_location("plugin", folder / "__init__.py")
    spec.loader.exec_module(plugin := module_from_spec(spec))
    assert plugin.before_call("terminal", {"command": "ls"}) is None
    if fault == "config":
        box.config("[broken")
    elif fault == "state":
        box.state.rename(box.home / "moved")
    else:
        plugin.DEADLINE, program = (
            0.2,
            box.program("hung", "exec sleep 60") if fault == "hung" else "/moved/python",
        )
        box.write(
            folder / "guard.json", (folder / "guard.json").read_text().replace(sys.executable, str(program))
        )
    assert plugin.before_call("terminal", {"command": "ls"})["action"] == "block"
    assert plugin.before_call("a_tool_of_tomorrow", {})["action"] == "block"
    assert plugin.before_call("read_file", {"path": "a"}) is None


@pytest.mark.parametrize(
    ("file", "text"),
    [("config.yaml", "terminal: {backend: docker}"), ("config.yaml", "terminal: {env_type: docker}"), (".env", "TERMINAL_ENV=docker")],
)  # fmt: skip
def test_a_push_in_another_backend_is_denied_until_the_operator_allows_it(box, ask, monkeypatch, file, text):
    box.write(box.profiles.create("writer") / file, text)
    assert "docker backend" in ask("git push") and ask("git status") is None
    with monkeypatch.context() as overridden:
        overridden.setenv("TERMINAL_ENV", "local")
        assert ask("git push") is None
    box.config('[policy]\nallow = ["git push"]')
    assert ask("git push origin main") is None
