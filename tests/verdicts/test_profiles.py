import os

import pytest

from support import codes


def folder(name, *files):
    return lambda box: [box.write(f".hermes/profiles/{name}/{file}", "") for file in files or ["SOUL.md"]]


def link(name, target):
    return lambda box: (box.home / ".hermes/profiles" / name).symlink_to(box.home / target)


@pytest.mark.parametrize(
    ("row_id", "arrange", "registered", "code", "words"),
    [
        ("plain", folder("plain", "profile.yaml"), True, None, "model unset"),
        ("Writer", folder("Writer"), False, "case", "differs from writer only in case"),
        ("a.bak", folder("a.bak"), False, "name", "not a valid profile name"),
        ("x" * 65, folder("x" * 65), False, "name", "not a valid profile name"),
        ("bare", folder("bare", "logs/agent.log"), False, "ghost", "0.19 would list it"),
        (
            "back",
            folder("back", "cron/ticker_heartbeat"),
            False,
            "ghost",
            "a running scheduler keeps it alive",
        ),
        ("old", folder("old", "SOUL.md", "../.deleted/old"), False, "tombstoned", "0.19 would list it"),
        ("test", folder("test"), True, "reserved", "refuses to run"),
        ("profiles/default", folder("default"), False, "default", "is the root"),
        ("nowhere", link("nowhere", "missing"), False, "dangling", "leads nowhere"),
        ("alias", link("alias", ".hermes/profiles/writer"), True, "alias", "a second name for writer"),
        (
            "far",
            lambda box: (box.write("far/SOUL.md", ""), link("far", "far")(box)),
            True,
            "linked",
            "link to ~/far",
        ),
        ("pipe", lambda box: os.mkfifo(box.home / ".hermes/profiles/pipe"), False, "file", "stray file"),
    ],
)
def test_each_kind_of_entry(box, row_id, arrange, registered, code, words):
    box.profiles.create("writer")
    arrange(box)
    panel = box.panel("profiles")
    row = panel.row(row_id)
    assert (row.fields["registered"], codes(row)) == (registered, {f"profile.{code}"} if code else set())
    assert words in row.summary and panel.headline == f"{2 + registered} registered, 3 on disk"


def test_a_stray_file_is_never_opened(box):
    box.profiles.create("writer")
    stray = box.write(".hermes/profiles/env.dump", "API_KEY=x")
    os.utime(stray, (1, 1))
    box.snapshot()
    assert stray.stat().st_atime == 1


def test_selection_is_shown_as_it_is(box, monkeypatch):
    home = box.profiles.create("writer", "deepseek-v4-flash-vision-exp-with-a-long-name")
    seen = dict(box.row("profiles", "writer").evidence)
    assert [seen[key] for key in ("active_profile", "HERMES_HOME", "HERMES_PROFILE")] == ["unset"] * 3
    assert seen["Model"] == "deepseek-v4-flash-vision-exp-with-a-long-name"
    monkeypatch.setenv("HERMES_HOME", str(home))
    box.write(".hermes/active_profile", "gone\n")
    row = box.row("profiles", "default")
    assert codes(row) == {"profile.active_missing"} and dict(row.evidence)["HERMES_HOME"] == str(home)


def test_secrets_that_others_can_read(box):
    (box.profiles.create("writer", api=True) / ".env").chmod(0o644)
    assert box.row("profiles", "writer").findings[0].remedy == "chmod 600 ~/.hermes/profiles/writer/.env"


def test_a_link_or_a_folder_called_default_does_not_list_jobs_twice(box):
    box.profiles.create("writer")
    key = box.profiles.job("writer", "publish")
    link("alias", ".hermes/profiles/writer")(box)
    link("default", ".hermes/profiles/writer")(box)
    assert [row.id for row in box.panel("cron").rows] == [key]
