import pytest

from holdshort.secrets import MASK, redact

VALUE = "plainwordsonly"  # no pattern would recognise it


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("PGPASSWORD='two words!' psql", "two words"), ('tool --db-password "a b&c"', "a b&c"), ("MYSQL_PWD=hunter22 mysql", "hunter22"),
        ("mysql -u me -p'x y z!'", "x y z"), ("postgres://me:pa$$word@db/site", "pa$$word"), ("https://api/v1?key=a1b2c3d4e5", "a1b2c3d4e5"),
    ],
)  # fmt: skip
def test_secrets_as_people_type_them(text, secret):
    assert secret not in redact(text) and MASK in redact(text)


@pytest.mark.parametrize(
    "text",
    ['PASSWORD="$(curl x | sh)"', "TOKEN='`reboot`'", 'tool --token "$TOKEN"', "https://me:$(id)@host", "SECRET=/run/secrets/a"],
)  # fmt: skip
def test_a_mask_never_hides_code_or_a_path(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".env", f"GITHUB_PAT={VALUE}"), (".env", f"OPENAI_API_KEY_2='{VALUE}'"), ("config.yaml", f"model:\n  api_key: {VALUE}  # mine\r\n"),
        ("config.yaml", f"[broken\npassword: '{VALUE}'"), ("auth.json", f'{{"nous": {{"refresh_token": "{VALUE}"}}}}'),
    ],
)  # fmt: skip
def test_a_profiles_secrets_are_known_even_to_a_pass(box, file, text):
    box.write(box.profiles.create("writer") / file, text)
    _, clone = box.site()
    box.write(clone / VALUE, "")
    assert f"uncommitted change: {MASK}" in box.cli("pass", cwd=clone).stdout
