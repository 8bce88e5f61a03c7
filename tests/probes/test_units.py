import pytest

from holdshort_probes import units

FOLDER = ".config/systemd/user"
RUN = "[Service]\nExecStart=hermes gateway run\n"


def homes(box):
    root = box.profiles.root
    return {unit.name: str(unit.home.relative_to(box.home)) for unit in units.read_units(root)}


@pytest.fixture(autouse=True)
def system_units(box, monkeypatch):
    monkeypatch.setattr(units, "SYSTEM_UNITS", box.home / "system")


@pytest.mark.parametrize(
    ("text", "home"),
    [
        (RUN, ".hermes"),
        (RUN + "Environment=A=1 HERMES_HOME=%h/other B=2", "other"),
        (RUN + "Environment=HERMES_HOME=%h/other\nEnvironment=", ".hermes"),
        (RUN + "[Unit]\nEnvironment=HERMES_HOME=%h/other", ".hermes"),
        ('[Service]\nExecStart="python" "-m" "hermes_cli.main" "--profile" "w" "gateway" "run"', ".hermes/profiles/w"),
        ("[Service]\nExecStart=hermes \\\n# note\n  gateway run -p w", ".hermes/profiles/w"),
        ("[Service]\nExecStart=sh -c 'HERMES_HOME=%h/other exec hermes gateway'", "other"),
        ("[Service]\nExecStart=hermes -p ${WHO} gateway\nEnvironment=WHO=w HERMES_HOME=%h/x/profiles/v", "x/profiles/w"),
        ("[Service]\nExecStart=hermes gateway restart", None),
        ("[Service]\nExecStart=mail gateway", None),
    ],
)  # fmt: skip
def test_the_home_that_a_unit_runs(box, text, home):
    box.write(f"{FOLDER}/agent.service", text)
    assert homes(box).get("agent.service") == home


def test_a_drop_in_replaces_the_command(box):
    box.write(f"{FOLDER}/agent.service", RUN)
    box.write(
        f"{FOLDER}/agent.service.d/override.conf", "[Service]\nExecStart=\nExecStart=hermes -p w gateway"
    )
    assert homes(box) == {"agent.service": ".hermes/profiles/w"}


def test_masked_units_and_second_names_do_not_count(box):
    folder = box.write(f"{FOLDER}/agent.service", RUN).parent
    (folder / "alias.service").symlink_to("agent.service")
    box.write(".local/share/systemd/user/masked.service", RUN)
    (folder / "masked.service").symlink_to("/dev/null")
    assert list(homes(box)) == ["agent.service"]


def test_a_template_counts_once_for_each_enabled_instance(box):
    template = box.write(f"{FOLDER}/hermes@.service", "[Service]\nExecStart=hermes -p %i gateway run")
    (wants := template.with_name("default.target.wants")).mkdir()
    (wants / "hermes@w.service").symlink_to(template)
    assert homes(box) == {"hermes@w.service": ".hermes/profiles/w"}


def test_a_system_unit_that_names_no_home_is_its_accounts(box):
    box.write("system/ours.service", RUN + "User=" + box.run("id", "-un").stdout)
    box.write("system/theirs.service", RUN + "User=someone-else")
    assert homes(box) == {"ours.service": ".hermes"}
