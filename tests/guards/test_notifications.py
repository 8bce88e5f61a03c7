import time

from holdshort.actions.notifying import notify, send_unsent
from holdshort.config.places import find_places
from holdshort.store import outbox
from holdshort.store.database import Store
from holdshort.verdicts.notifications import unsent_rows

from servers import serving
from support import codes, kill, processes_of, until

TELL = '[notify]\ncommand = ["tell"]\n'


def unsent(box):
    return outbox.unsent(Store(box.state))


def senders(box):
    return processes_of(box.home, "holdshort.actions.notifying")


def told_in_the_end(box):
    until(lambda: not unsent(box) and not senders(box))
    return (box.home / "told").read_text().splitlines()


def test_what_a_killed_sender_left_is_shown_and_then_sent_by_the_next(box):
    box.config(TELL)
    box.program("tell", "touch ~/began; exec sleep 60")
    notify(find_places(), "title", "first")
    until((box.home / "began").exists)
    kill([*senders(box), *until(lambda: processes_of(box.home, "60"))])
    until(lambda: not senders(box))
    assert unsent_rows(unsent(box), time.time()) == []
    (row,) = unsent_rows(unsent(box), time.time() + 300)
    assert row.summary == "1 notification not sent: the sender did not finish"

    box.program("tell", 'echo "$HOLDSHORT_BODY" >> ~/told')
    notify(find_places(), "title", "second")
    assert told_in_the_end(box) == ["first", "second"]


def test_a_failure_is_a_finding_until_it_is_repaired_and_other_channels_hear_once(box):
    posted = []
    box.program("tell", "echo no route >&2; exit 1")
    with serving(lambda _, body: (posted.append(body), (200, {}, b""))[1]) as port:
        config = box.config(f'{TELL}urls = ["json://127.0.0.1:{port}/"]')
        notify(find_places(), "title", "body")
        until(lambda: unsent(box)[0].failure and not senders(box))
        row = box.row("queue", "notify")
        assert codes(row) == {"notify.unsent"}
        assert row.summary == "1 notification not sent: notify.command: no route"

        box.program("tell", 'echo "$HOLDSHORT_BODY" >> ~/told')
        until(lambda: config.touch() or config.stat().st_mtime > unsent(box)[0].tried_at)
        send_unsent(find_places())
        assert told_in_the_end(box) == ["body"]
    assert len(posted) == 1
    assert box.panel("queue").rows == ()


def test_a_burst_is_sent_once_each_and_in_order(box):
    box.config(TELL)
    box.program("tell", 'echo "$HOLDSHORT_BODY" >> ~/told')
    for body in "abcde":
        notify(find_places(), "title", body)
    assert told_in_the_end(box) == list("abcde")


def test_watch_sends_what_a_broken_config_held_up(box):
    box.config("[notify")
    notify(find_places(), "title", "body")
    until(lambda: not senders(box))
    box.config(f"{TELL}[toolchain]\ntools = []")
    box.program("tell", 'echo "$HOLDSHORT_BODY" >> ~/told')
    box.spawn(["holdshort", "watch"])
    assert told_in_the_end(box) == ["body"]


def test_nothing_is_kept_where_nobody_is_to_be_told(box):
    notify(find_places(), "title", "body")
    assert unsent(box) == []
