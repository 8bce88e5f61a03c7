"""Would starting or restarting this gateway work?"""

from collections.abc import Collection, Iterator

from holdshort.config.load import Config
from holdshort.model.passes import Fact
from holdshort.passes.context import Outcome
from holdshort.passes.launch import Launch, check_launch, plan_launch
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.survey.resolve import Where, resolve_and_log
from holdshort.text import quoted, some
from holdshort.verdicts.neighbours import Neighbours
from holdshort_probes.api import Api, api_settings
from holdshort_probes.gateways import Gateway, Gateways
from holdshort_probes.kernel import describe, read_sockets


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
    launch = plan_launch(gateway, hermes)
    yield _settings(gateway, launch.gateway).as_fact("settings", "runtime")
    if launch.gateway is gateway or not launch.gateway.process:  # otherwise no process starts
        yield from _api_facts(launch, hermes, config.file.gateways.no_api)
    alone = _no_second_process(gateway, seen)
    yield alone.as_fact("no_second_process", "occupancy")
    if alone.ok:
        yield check_launch(profile, launch, hermes).as_fact("launch", "runtime")


def _api_facts(launch: Launch, hermes: Hermes, no_api: Collection[str]) -> Iterator[Fact]:
    """What the running process got from a shell is lost in a restart; what a unit gives it is not."""
    gateway, inherited = launch.gateway, launch.unit.service.env if launch.unit else {}
    api = api_settings(hermes.settings[gateway.profile], inherited, newer=gateway.claims.newer)
    yield _binds(gateway, api, no_api).as_fact("binds", "runtime")
    if api.enabled:
        yield _port(gateway, api, hermes.gateways).as_fact("port", "occupancy")


def _settings(own: Gateway, started: Gateway) -> Outcome:
    problems = dict.fromkeys((*own.settings_problems, *started.settings_problems))
    causes = [f"{problem.path}: {problem.cause}" for problem in problems]
    return Outcome(not causes, some(causes) or "they load", str(own.home), "Repair the file.")


def _binds(gateway: Gateway, api: Api, no_api: Collection[str]) -> Outcome:
    remedy = f"Set API_SERVER_KEY (16 characters or more) in {quoted(gateway.home / '.env')}"
    if api.enabled:
        ok, address = not api.key_fault, f"{api.host}:{api.port}"
        value = address if ok else f"{address}, but {api.key_fault}"
    elif gateway.api_listener and gateway.profile not in no_api:
        ok, value = False, f"it would lose {gateway.api_listener}, which none of its files asks for"
        remedy += ", or list it under gateways.no_api"
    else:
        ok, value = True, "no API is configured, so it binds none"
    return Outcome(ok, value, ".env and config.yaml", f"{remedy}.")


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
        remedy = "Keep exactly one." if pids else f"To restart it, restart {host.profile}."
        return Outcome(False, f"{host.profile} already serves it", "/proc/locks", remedy)
    if len(pids) > 1:
        return Outcome(False, f"{' and '.join(pids)} both run it", "/proc/locks", "Keep exactly one.")
    return Outcome(True, f"{pids[0] if pids else 'none'} runs it", "/proc/locks")
