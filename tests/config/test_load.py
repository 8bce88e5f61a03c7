import pytest


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[clone]", "unknown key clone"),
        ("[clones]\nserch = []", "unknown key clones.serch"),
        ('[pass.publish]\nclone = "~/s"\nabsnet = []', "unknown key pass.publish.absnet"),
        ('[pass.publish]\nclone = "~/s"\nabsent = "x"', "pass.publish.absent: Expected `array`"),
        ("[pass.publish]", "pass.publish: missing key `clone`"),
        ('[pass.p]\nclone = "site"', "pass.p.clone: 'site' must start with"),
        ('[pass.p]\nclone = "~/s"\nabsent = ["{slug}"]', "{slug}, which is not in params"),
        ('[pass.p]\nclone = "~/s"\nparams.a = "("', "params.a is not a regular expression"),
        ('[pass.p]\nclone = "~/s"\noptional = ["tipp"]', "names no fact: 'tipp'"),
        (
            '[pass.p]\nclone = "~/s"\nparams.a = ".+"\ncommands.c = ["sh", "-c", "ls {a}"]',
            "puts a param in shell code",
        ),
        ('[push."~/s"]\nverify = {within = "soon", url = "http://x"}', "push.~/s.verify: within"),
        ("[clones", "line 1|end of document"),
    ],
)
def test_a_mistake_names_the_key_and_the_file(box, text, words):
    path = box.config(text)
    result = box.cli("status")
    assert result.returncode == 2 and str(path) in result.stderr
    assert any(each in result.stderr for each in words.split("|")), result.stderr


def test_a_config_saved_on_windows_and_one_that_was_named_but_is_missing(box):
    box.config('\ufeff[clones]\r\nsearch = ["~/"]\r\n')
    assert box.cli("status").returncode == 0
    assert box.cli("status", "--config", "nowhere.toml").returncode == 2
