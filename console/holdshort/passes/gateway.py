"""Would starting or restarting this gateway work?"""

from collections.abc import Iterator

from holdshort.config.load import Config
from holdshort.model.passes import Fact
from holdshort.store.database import Store
from holdshort.survey.hermes import Hermes
from holdshort.survey.resolve import Where, resolve_and_log
from holdshort.text import quoted, some
from holdshort.verdicts.neighbours import Neighbours
from holdshort_probes.api import api_settings
from holdshort_probes.kernel import describe, read_sockets


def gateway_facts(profile: str, config: Config, store: Store) -> Iterator[Fact]:
    hermes = Hermes()
    resolution = resolve_and_log("profile", profile, Where(store, hermes))
    value = f"{profile} is registered" if resolution.id else str(resolution)
    yield Fact(
        "registered",
        "identity",
        bool(resolution.id),
        value,
        "the profiles folder",
        "holdshort status profiles",
    )
    if resolution.id is None:
        return
    seen = hermes.gateways
    if (gateway := seen.of(profile)) is None:
        cause = seen.problem.cause if seen.problem else "it is a second name for another profile"
        yield Fact("no_second_process", "occupancy", False, cause, remedy="holdshort status gateways")
        return

    settings, env_file = hermes.settings[profile], quoted(gateway.home / ".env")
    problems = [f"{problem.path}: {problem.cause}" for problem in settings.problems]
    yield Fact(
        "settings",
        "runtime",
        not problems,
        some(problems) or "they load",
        str(gateway.home),
        "Repair the file.",
    )

    # What the running process got from a shell is lost in a restart; what its unit gave it is not.
    process = gateway.process
    kept = process.env if process and process.unit in {unit.name for unit in gateway.units} else {}
    api = api_settings(settings, kept, newer=gateway.claims.newer)
    if api.enabled:
        ok, value = (
            not api.key_fault,
            f"{api.host}:{api.port}" + (f", but {api.key_fault}" if api.key_fault else ""),
        )
    else:
        ok = profile in config.file.gateways.no_api
        value = "declared API-less" if ok else "no API is configured, so it would not bind one"
    remedy = f"Set API_SERVER_KEY (16 characters or more) in {env_file}, or list it under gateways.no_api."
    yield Fact("binds", "runtime", ok, value, ".env and config.yaml", remedy)

    if api.enabled:
        holders = [each for each in read_sockets().listeners if each.blocks(api.host, api.port)]
        others = [each for each in holders if str(each) not in map(str, gateway.listeners)]
        if others:
            value = (
                f"{api.port} is held by {Neighbours(seen).port_holder(gateway) or describe(others[0].pid)}"
            )
        else:
            value = f"{api.port} is {'its own' if holders else 'free'}"
        remedy = f"Set a free API_SERVER_PORT in {env_file}."
        yield Fact("port", "occupancy", not others, value, "the kernel's TCP listeners", remedy)

    pids = [f"pid {each.pid}" for each in gateway.processes]
    if host := seen.multiplexer_of(profile):
        value = f"{host.profile} already serves it"
    else:
        value = (
            " and ".join(pids) + (" both run it" if len(pids) > 1 else " runs it") if pids else "none runs it"
        )
    yield Fact(
        "no_second_process",
        "occupancy",
        len(pids) < 2 and not host,
        value,
        "/proc/locks",
        "Keep exactly one.",
    )
