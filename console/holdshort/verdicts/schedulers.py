"""Whether anything ticks a profile's jobs."""

from msgspec import Struct

from holdshort.text import clock
from holdshort_probes.cron import TICKER_LIMIT, JobStore
from holdshort_probes.files import dig
from holdshort_probes.gateways import Gateways
from holdshort_probes.ledger import Ledger
from holdshort_probes.settings import Settings

_LAST_TICK_WITHIN = 35  # seconds after its last trace, in which a gateway may still have been alive


class Scheduler(Struct, frozen=True):
    """One profile's jobs, with what is known about running them."""

    store: JobStore
    ledger: Ledger
    settings: Settings | None
    idle_because: str | None  # None: something ticks this store
    uid: int | None  # of the gateway that runs them


def scheduler_of(
    store: JobStore, ledger: Ledger, settings: Settings | None, gateways: Gateways, now: float
) -> Scheduler:
    runner = gateways.multiplexer_of(store.profile) or gateways.of(store.profile)
    uid = runner.process.uid if runner and runner.process else None
    return Scheduler(store, ledger, settings, _why_idle(store, gateways, settings, now), uid)


def _why_idle(store: JobStore, gateways: Gateways, settings: Settings | None, now: float) -> str | None:
    """Judged by the ticker's heartbeat, because the desktop app and multiplexers tick too."""
    if settings and dig(settings.config, "cron", "provider") not in (None, "", "builtin"):
        return None  # an outside scheduler writes no heartbeat; only an overdue job can show its failure
    gateway, ticked = gateways.of(store.profile), store.ticked_at
    fresh = ticked is not None and now - ticked < TICKER_LIMIT
    if gateway and gateway.process:
        if not fresh and now - gateway.process.started_at > TICKER_LIMIT:
            return f"its scheduler stalled; last tick {clock(ticked, now)}"
        if fresh and store.tick_succeeded_at and now - store.tick_succeeded_at > 2 * TICKER_LIMIT:
            return f"its ticks have failed since {clock(store.tick_succeeded_at, now)}"
        return None
    if host := gateways.multiplexer_of(store.profile):
        return None if fresh else f"{host.profile} serves this profile but does not tick it"
    # The heartbeat stays after a shutdown: it counts only if it is later than the dead gateway could have written.
    died = gateway.claims.last_trace_at if gateway else None
    return (
        None
        if fresh and ticked and (died is None or ticked > died + _LAST_TICK_WITHIN)
        else "its gateway is down"
    )
