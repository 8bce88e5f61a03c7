"""What one gateway's verdict needs to know about the others: ports, tokens and services that they share."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from msgspec import Struct

from holdshort.model.panels import Finding
from holdshort.text import some
from holdshort.verdicts.findings import finding
from holdshort_probes.gateways import Gateway, Gateways
from holdshort_probes.kernel import Listener


class Neighbours(Struct, frozen=True, dict=True):
    seen: Gateways
    no_api: Collection[str] = ()

    @cached_property
    def own(self) -> list[Gateway]:
        """Those with a gateway of their own. For the others, an API key asks for no port."""
        return [each for each in self.seen.gateways if self.has_its_own(each)]

    @cached_property
    def most_listen(self) -> bool:
        running = [each for each in self.own if each.process]
        return 2 * sum(bool(each.listeners) for each in running) > len(running)

    @cached_property
    def by_port(self) -> dict[int, list[Gateway]]:
        ports = defaultdict(list)
        for each in self.own:
            if each.api.enabled:
                ports[each.api.port].append(each)
        return ports

    @cached_property
    def by_token(self) -> dict[bytes, list[Gateway]]:
        tokens = defaultdict(list)
        for each in self.seen.gateways:
            for digest in set(each.token_digests.values()):
                tokens[digest].append(each)
        return tokens

    def has_its_own(self, gateway: Gateway) -> bool:
        return bool(gateway.process) or not (gateway.claims.parked or self.seen.host_of(gateway.profile))

    def served_by(self, gateway: Gateway) -> Gateway | None:
        return None if gateway.process else self.seen.multiplexer_of(gateway.profile)

    def runner(self, gateway: Gateway) -> Gateway | None:
        return gateway if gateway.process else self.served_by(gateway)

    def port_holder(self, gateway: Gateway) -> str | None:
        if (holder := gateway.port_holder) is None:
            return None
        owners = (each for each in self.own if any(process.pid == holder.pid for process in each.processes))
        return next((f"{owner.profile} (pid {holder.pid})" for owner in owners), gateway.port_holder_name)


def shared_findings(gateway: Gateway, neighbours: Neighbours) -> Iterator[Finding]:
    api = gateway.api
    sharers = neighbours.by_port.get(api.port, [])
    wanted = Listener(api.host, api.port, None)
    overlapping = [each.profile for each in sharers if wanted.blocks(each.api.host, api.port)]
    if gateway.profile in overlapping and (
        rivals := [name for name in overlapping if name != gateway.profile]
    ):
        yield finding("gateway.port_shared", f"shares port {api.port} with {some(rivals)}")
    for name, digest in gateway.token_digests.items():
        if others := [each for each in neighbours.by_token[digest] if each is not gateway]:
            clash = neighbours.runner(gateway) and any(map(neighbours.runner, others))
            summary = f"shares {name} with {some([each.profile for each in others])}"
            yield finding("gateway.token_clash" if clash else "gateway.token_shared", summary)
    running_in = {process.unit for process in gateway.processes}
    supervisors = [unit for unit in gateway.units if unit.enabled or unit.name in running_in]
    if len(supervisors) > 1:
        names = some([unit.name for unit in supervisors])
        yield finding("gateway.duplicate", f"duplicate: {names} each start it")
    if not all(unit.survives_logout for unit in supervisors):
        yield finding("gateway.no_linger", "will not survive a logout or reboot")
