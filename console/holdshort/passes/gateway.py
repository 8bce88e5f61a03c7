"""Would starting or restarting this gateway work?"""

from collections.abc import Collection, Iterator

from holdshort.config.load import Config
from holdshort.model.passes import Fact
from holdshort.passes.context import Outcome
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.survey.resolve import Where, resolve_and_log
from holdshort.text import quoted, some
from holdshort.verdicts.neighbours import Neighbours
from holdshort_probes.api import Api, api_settings
from holdshort_probes.gateways import Gateway, Gateways
from holdshort_probes.kernel import describe, read_sockets
from holdshort_probes.settings import Settings


def gateway_facts(profile: str, config: Config, store: Store) -> Iterator[Fact]:
    hermes = Hermes()
    resolution = resolve_and_log("profile", profile, Where(store, hermes))
    value = f"{profile} is registered" if resolution.id else str(resolution)
    registered = Outcome(bool(resolution.id), value, "the profiles folder", "holdshort status profiles")
    yield registered.as_fact("registered", "identity")
    if not registered.ok:
        return
    seen = hermes.gateways
    if (gateway := seen.of(profile)) is None:
        cause = seen.problem.cause if seen.problem else "it is a second name for another profile"
        yield Outcome(False, cause, remedy="holdshort status gateways").as_fact(
            "no_second_process", "occupancy"
        )
        return
    api = _api_after_restart(gateway, hermes.settings[profile])
    yield _settings(gateway).as_fact("settings", "runtime")
    yield _binds(gateway, api, config.file.gateways.no_api).as_fact("binds", "runtime")
    if api.enabled:
        yield _port(gateway, api, seen).as_fact("port", "occupancy")
    yield _no_second_process(gateway, seen).as_fact("no_second_process", "occupancy")


def _api_after_restart(gateway: Gateway, settings: Settings) -> Api:
    """What the running process got from a shell is lost in a restart; what its unit gave it is not."""
    process = gateway.process
    kept = process.env if process and process.unit in {unit.name for unit in gateway.units} else {}
    return api_settings(settings, kept, newer=gateway.claims.newer)


def _settings(gateway: Gateway) -> Outcome:
    problems = [f"{problem.path}: {problem.cause}" for problem in gateway.settings_problems]
    return Outcome(not problems, some(problems) or "they load", str(gateway.home), "Repair the file.")


def _binds(gateway: Gateway, api: Api, no_api: Collection[str]) -> Outcome:
    if api.enabled:
        ok, address = not api.key_fault, f"{api.host}:{api.port}"
        value = address if ok else f"{address}, but {api.key_fault}"
    else:
        ok = gateway.profile in no_api
        value = "declared API-less" if ok else "no API is configured, so it would not bind one"
    env_file = quoted(gateway.home / ".env")
    remedy = f"Set API_SERVER_KEY (16 characters or more) in {env_file}, or list it under gateways.no_api."
    return Outcome(ok, value, ".env and config.yaml", remedy)


def _port(gateway: Gateway, api: Api, seen: Gateways) -> Outcome:
    holders = [each for each in read_sockets().listeners if each.blocks(api.host, api.port)]
    if others := [each for each in holders if str(each) not in map(str, gateway.listeners)]:
        value = f"{api.port} is held by {Neighbours(seen).port_holder(gateway) or describe(others[0].pid)}"
    else:
        value = f"{api.port} is {'its own' if holders else 'free'}"
    remedy = f"Set a free API_SERVER_PORT in {quoted(gateway.home / '.env')}."
    return Outcome(not others, value, "the kernel's TCP listeners", remedy)


def _no_second_process(gateway: Gateway, seen: Gateways) -> Outcome:
    pids = [f"pid {each.pid}" for each in gateway.processes]
    if host := seen.multiplexer_of(gateway.profile):
        return Outcome(False, f"{host.profile} already serves it", "/proc/locks", "Keep exactly one.")
    if len(pids) > 1:
        return Outcome(False, f"{' and '.join(pids)} both run it", "/proc/locks", "Keep exactly one.")
    return Outcome(True, f"{pids[0] if pids else 'none'} runs it", "/proc/locks")
