"""What still holds when something changes after every earlier check has passed."""

import pytest
from msgspec.structs import replace

from holdshort.actions.executor import Executor
from holdshort.errors import Refused
from holdshort.model.requests import Approval
from holdshort.store import queue


@pytest.fixture
def approve_despite(box, monkeypatch):
    """Approves a request, with something happening just before it is started."""

    def approve(request_id, happening):
        host, start = box.host(), Executor._start

        def interrupted_start(*arguments):
            happening()
            return start(*arguments)

        monkeypatch.setattr(Executor, "_start", interrupted_start)
        host.approve(Approval(request_id, host.review(request_id).request.digest))
        return host.wait(request_id, None, lambda _: None)

    return approve


@pytest.fixture
def parked(box):
    remote = box.repos.remote("site")
    box.repos.advance(remote)
    clone = box.repos.clone(remote, "site")
    box.guard(clone)
    box.repos.commit(clone)
    return remote, box.park(clone)


@pytest.mark.parametrize("move", ["advanced", "rewound"])
def test_the_lease_keeps_what_the_remote_did_meanwhile(box, parked, approve_despite, move):
    remote, request = parked
    theirs = []

    def move_the_remote():
        if move == "advanced":
            box.repos.advance(remote)
        else:
            box.git(remote, "update-ref", "refs/heads/main", "main~1")
        theirs.append(box.tip(remote))

    outcome = approve_despite(request, move_the_remote)
    assert [box.tip(remote)] == theirs
    assert outcome.state == "failed"


def test_a_request_rejected_meanwhile_is_not_started(box, parked, approve_despite):
    _, request = parked
    with pytest.raises(Refused, match="decided or changed in the meantime"):
        approve_despite(request, lambda: box.host().reject(request, "no"))
    assert box.host().review(request).request.state == "rejected"


def test_a_request_widened_meanwhile_is_not_started(box, parked, approve_despite):
    _, request = parked

    def widen():
        with box.host().store.writing() as db:
            stored = queue.get(db, request)
            queue.widen(db, stored, replace(stored.action, commits=2), ())

    with pytest.raises(Refused, match="decided or changed in the meantime"):
        approve_despite(request, widen)
    assert box.host().review(request).request.state == "parked"
