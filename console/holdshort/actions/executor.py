"""Every decision passes through here, whichever front end it came from."""

import os
import sys
import time
from collections.abc import Callable

from holdshort.actions.askers import current_asker, operator_name, require_operator
from holdshort.actions.bypasses import acknowledge
from holdshort.actions.inspection import inspect
from holdshort.actions.pushing import rehearse
from holdshort.actions.runs import output_file, run_lock
from holdshort.actions.snoozing import set_snooze
from holdshort.actions.upkeep import reconcile
from holdshort.actions.worker import ORDER_VARIABLE, Order
from holdshort.config.load import Config
from holdshort.config.schema import PushRules
from holdshort.errors import BadUsage, Refused
from holdshort.model.history import Snooze
from holdshort.model.requests import DECIDABLE, Approval, Fix, Push, Request, Review
from holdshort.model.wire import encode_exactly
from holdshort.store import queue
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.survey.resolve import Where, found, resolve
from holdshort.text import seconds
from holdshort_probes.runner import current_scope, detach

POLL = 0.05
RECHECK_EVERY = 30


class Executor:
    def __init__(
        self, config: Config, store: Store, *, read_only: bool = False, operator: str | None = None
    ) -> None:
        self._config = config
        self._store = store
        self._read_only = read_only
        self._operator = operator or operator_name()

    def require_operator(self) -> None:
        require_operator(read_only=self._read_only)

    def find(self, token: str) -> Request:
        request_id = found(resolve("request", token, Where(self._store, Hermes())))
        with self._store.reading() as db:
            request = queue.get(db, request_id)
        assert request  # requests are never deleted
        return request

    def approve(self, approval: Approval) -> Request:
        """Starts the action and returns; `wait` gives its outcome."""
        self.require_operator()
        request = self.find(approval.id)
        untyped = ", ".join(name for name in request.names_to_type if name not in approval.typed)
        if untyped and request.state == "parked":
            raise Refused(f"it rewrites or deletes {untyped}: type each name to confirm (--confirm NAME)")
        inspection = inspect(request, self._config, self._store)
        request = inspection.request
        if obstacle := Review(request, tuple(inspection.checks), ()).obstacle:
            raise Refused(f"{request.id} cannot be approved: {obstacle}")
        if approval.digest != request.digest:
            raise Refused(f"{request.id} is not what was reviewed (the digest differs); review it again")
        if isinstance(request.action, Push):
            rehearse(request.action, self._store)
        # Only now, so that an approver who is suspended while the remote answers keeps nobody out.
        with run_lock(self._store, request.id) as lock:
            if lock is None:
                raise Refused(f"{request.id} is being decided or run by someone else")
            return self._start(request, approval.id, lock)

    def fix(self, fix: Fix) -> Request:
        from holdshort.actions.fixes.apply import check_fix

        self.require_operator()
        check_fix(fix, self._config, self._store)
        with self._store.writing(announce=False) as db:
            running = (each.action for each in queue.in_state(db, "running"))
            if any(isinstance(action, Fix) and action.subject == fix.subject for action in running):
                raise Refused(f"another fix of {fix.subject} is running")
            request = queue.add(db, queue.unused_id(db), "", fix, current_asker())
        return self.approve(Approval(request.id, request.digest))

    def reject(self, token: str, reason: str) -> Request:
        self.require_operator()
        if not reason.strip():
            raise BadUsage("a rejection needs a reason: the agent is told it")
        request = self.find(token)
        with self._store.writing() as db:
            request = queue.get(db, request.id) or request  # as it stands now that nobody else can move it
            if request.state not in DECIDABLE:
                raise Refused(f"{request.id} cannot be rejected: it is {request.state}")
            queue.move(db, request, "rejected", reason.strip(), by=self._operator, token=token)
        return self.find(token)

    def acknowledge(self, token: str) -> Request:
        self.require_operator()
        acknowledge(self.find(token), self._store, self._operator)
        return self.find(token)

    def merge(self, token: str) -> Request:
        from holdshort.actions.merging import merge_stale

        self.require_operator()
        return merge_stale(self.find(token), self._config, self._store, self._operator)

    def snooze(self, snooze: Snooze) -> Snooze:
        self.require_operator()
        return set_snooze(snooze, self._store, self._operator)

    def wait(self, token: str, patience: float | None, progress: Callable[[Request], None]) -> Request:
        """Until it is neither parked nor running, or patience runs out."""
        started = checked = time.monotonic()
        request, reported = self.find(token), None
        if patience != 0:
            request = inspect(request, self._config, self._store).request
        while True:
            if request.state == "running":
                request = reconcile(request, self._store)
            now = time.monotonic()
            out_of_time = (patience is not None and now - started >= patience) or current_scope().cancelled
            if request.state not in ("parked", "running") or out_of_time:
                return request
            if request != reported:
                progress(reported := request)
            time.sleep(min(0.5, max(POLL, (now - started) / 20)))
            request = self.find(token)
            if now - checked > RECHECK_EVERY:
                request, checked = inspect(request, self._config, self._store).request, now

    def _start(self, request: Request, token: str, lock: int) -> Request:
        action, deadline = request.action, seconds(self._config.file.queue.timeout)
        rules = self._config.push_rules(action.clone) if isinstance(action, Push) else PushRules()
        order = encode_exactly(Order(str(self._store.folder), request.id, lock, deadline, rules))
        with output_file(self._store, request.id).open("ab") as output:
            # On disk before anything runs: whatever happens next, it is never started twice.
            with self._store.writing() as db:
                if not queue.move(db, request, "running", by=self._operator, token=token):
                    raise Refused(f"{request.id} was decided or changed in the meantime")
            argv = [sys.executable, "-P", "-m", "holdshort.actions.worker"]
            detach(argv, log=output, env=os.environ | {ORDER_VARIABLE: order}, keep_fds=[lock])
        return self.find(request.id)
