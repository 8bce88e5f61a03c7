import pytest

from support import codes


def only_row(box, crontab):
    box.write(".crontab", crontab)
    (row,) = box.panel("cron").rows
    return row


@pytest.mark.parametrize(("daemon", "hour"), [("# reads CRON_TZ", "T15:00"), ("# does not", "T00:00")])
def test_cron_tz_counts_only_where_the_daemon_reads_it(box, daemon, hour):
    box.program("crond", daemon)
    row = only_row(box, "CRON_TZ=Asia/Tokyo\n@daily backup\n")
    assert hour in row.fields["next_run_at"]
    assert ("CRON_TZ" in dict(row.evidence)) == (hour == "T00:00")


def test_a_variable_may_have_any_name(box):
    row = only_row(box, "MY.VAR=1\n'a b' = 2\nmy-var = x y\n#off=1\n@daily A=1 backup\n")
    assert row.fields["name"] == "A=1 backup"


@pytest.mark.parametrize(
    ("command", "is_cut"),
    [
        ("tar cf $(date +%F).tar .", True),
        ("echo 'a #b 5%'", True),
        (r"echo \\%", True),
        (r"tar cf $(date +\%F).tar .", False),
        ("backup # takes 5% of the disk", False),
    ],
)
def test_an_unescaped_percent(box, command, is_cut):
    box.program("crond", "")
    assert ("cron.percent" in codes(only_row(box, f"@daily {command}\n"))) == is_cut


def test_busybox_gives_percent_no_meaning(box):
    (box.bin / "crond").symlink_to(box.program("busybox", ""))
    assert "cron.percent" not in codes(only_row(box, "@daily date +%F\n"))
