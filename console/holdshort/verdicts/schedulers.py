"""Whether anything ticks a profile's jobs."""

from msgspec import Struct

from holdshort.text import clock
from holdshort.verdicts.liveness import HEARTBEAT_LIMIT
from holdshort_probes.cron import TICKER_LIMIT, JobStore
from holdshort_probes.files import dig
from holdshort_probes.gateway_files import Pause
from holdshort_probes.gateways import Gateway, Gateways
from holdshort_probes.kernel import Process
from holdshort_probes.ledger import Ledger
from holdshort_probes.settings import Settings

_LAST_TICK_WITHIN = 35  # seconds after its last trace, in which a gateway may still have been alive


class Scheduler(Struct, frozen=True):
    """One profile's jobs, with what is known about running them."""

    store: JobStore
    ledger: Ledger
    settings: Settings | None
    idle_because: str | None  # None: something ticks this store, or is about to
    uid: int | None  # of the gateway that runs them
    gateway: str  # the profile whose gateway should tick it
    awaits_first_tick: bool
    pause: Pause | None
    on_0_19: bool


def scheduler_of(
    store: JobStore, ledger: Ledger, settings: Settings | None, gateways: Gateways, now: float
) -> Scheduler:
    own, host = gateways.of(store.profile), gateways.host_of(store.profile)
    runner = host or own
    awaits = any(_about_to_tick(each, store, now) for each in gateways.tickers_of(store.profile))
    if awaits or (_has_outside_scheduler(settings) and not host):  # a host uses its own, whatever is set
        idle_because = None
    elif runner and runner.process:
        idle_because = _why_not_ticking(runner, runner.process, store, now)
    elif _ticked_by_another(store, runner, gateways, now):
        idle_because = None
    else:
        idle_because = _why_down(runner, store)
    return Scheduler(
        store,
        ledger,
        settings,
        idle_because,
        uid=runner.process.uid if runner and runner.process else None,
        gateway=host.profile if host and host.claims.newer else store.profile,
        awaits_first_tick=awaits,
        pause=gateways.pause_of(store.profile),
        on_0_19=bool(runner and runner.claims.older),
    )


def _has_outside_scheduler(settings: Settings | None) -> bool:
    """It writes no heartbeat; only an overdue job can show its failure."""
    return bool(settings and dig(settings.config, "cron", "provider") not in (None, "", "builtin"))


def _recent(at: float | None, now: float, limit: float = TICKER_LIMIT) -> bool:
    return at is not None and now - at < limit


def _about_to_tick(gateway: Gateway, store: JobStore, now: float) -> bool:
    if gateway.process is None or gateway.process.frozen:
        return False
    if _recent(gateway.process.started_at, now) and (store.ticked_at or 0) < gateway.process.started_at:
        return True
    # Making or unparking a profile changes its folder, and a host that ticks takes it up in its next round.
    just_joined = _recent(store.folder_changed_at, now) and not _recent(store.ticked_at, now)
    return just_joined and _recent(gateway.ticked_at, now)


def _why_not_ticking(runner: Gateway, process: Process, store: JobStore, now: float) -> str | None:
    if process.frozen:
        return f"{_called(runner, store)} is suspended"
    # The ticker has a thread of its own, and can outlast the gateway's heartbeat.
    limit = TICKER_LIMIT if _recent(runner.claims.heartbeat_at, now, HEARTBEAT_LIMIT) else HEARTBEAT_LIMIT
    if not _recent(store.ticked_at, now, limit):
        if runner.profile != store.profile and _recent(runner.ticked_at, now, limit):
            return f"{runner.profile} serves this profile but does not tick it"
        return f"its scheduler stalled; last tick {clock(store.ticked_at, now)}"
    succeeded_at = store.tick_succeeded_at
    if succeeded_at and not _recent(max(succeeded_at, process.started_at), now, 2 * TICKER_LIMIT):
        return f"its ticks have failed since {clock(succeeded_at, now)}"
    return None


def _ticked_by_another(store: JobStore, runner: Gateway | None, gateways: Gateways, now: float) -> bool:
    """The desktop app ticks too, and so does another profile's gateway. But a heartbeat outlives its writer."""
    if store.ticked_at is None or not _recent(store.ticked_at, now):
        return False
    if store.ticker_pid is None:  # it counts only if it is later than the dead gateway could have written
        died = runner.claims.last_trace_at if runner else None
        return died is None or store.ticked_at > died + _LAST_TICK_WITHIN
    writers = (each for each in gateways.gateways if each.process and each.process.pid == store.ticker_pid)
    return store.ticker_runs and all(each in gateways.tickers_of(store.profile) for each in writers)


def _why_down(runner: Gateway | None, store: JobStore) -> str:
    if runner and runner.claims.parked:
        return "its profile is parked"
    return f"{_called(runner, store)} is down"


def _called(runner: Gateway | None, store: JobStore) -> str:
    return f"its host, {runner.profile}," if runner and runner.profile != store.profile else "its gateway"
