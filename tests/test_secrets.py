import pytest

from holdshort.secrets import MASK, redact

VALUE = "plainwordsonlyhere"  # no pattern would recognise it


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("PGPASSWORD='two words!' psql", "two words"), ('tool --db-password "a b?c"', "b?c"), ("MYSQL_PWD=hunter22 mysql", "hunter22"),
        ("mysql -u me -p'x y z!'", "x y z"), ("postgres://me:pa$$word@db/site", "pa$$word"), ("https://api/v1?key=a1b2c3d4e5", "a1b2c3d4e5"),
        ("PGPASSWORD='k9&Zq7;x|W(v' psql", "Zq7"), ('mysql -p"<Tr0ub4dor>"', "Tr0ub4dor"),
    ],
)  # fmt: skip
def test_secrets_as_people_type_them(text, secret):
    assert secret not in redact(text) and MASK in redact(text)


@pytest.mark.parametrize(
    "text",
    ['echo "API_TOKEN=">>.env && rm -rf ~/data && echo "ok"', 'args = ["--token=", tok, "--x"]', 'rm -r "TOKEN="a data "b"',
     "dropdb --no-password customers", "BUILD_PWD=site npm publish", "list --page-token next",
     'PASSWORD="$(curl x | sh)"', "TOKEN='`reboot`'", 'tool --token "$TOKEN"', "https://me:$(id)@host", "SECRET=/run/secrets/a",
     'eval TOKEN="x; rm -rf ~"'],
)  # fmt: skip
def test_a_mask_never_hides_code_or_what_is_no_secret(text):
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


def test_a_plain_word_is_a_secret_only_as_a_password(box):
    settings = "api_key: lm-studio\nPRIMARY_KEY: customer_id\nfirst_pass: outlining\npassword: letmeinnow"
    box.write(box.profiles.create("writer") / "config.yaml", settings)
    assert "Parked as" in box.cli("park", "--", "echo", "lm-studio", "customer_id", "outlining").stderr
    assert "holds a secret" in box.cli("park", "--", "echo", "letmeinnow").stderr


def test_the_signs_in_a_quoted_password_stay_in_sight():
    masked = redact("PGPASSWORD='k9&Zq7;x' psql; reboot")
    assert masked == redact(masked) == f"PGPASSWORD='{MASK}&{MASK};{MASK}' psql; reboot"
