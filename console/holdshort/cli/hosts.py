"""The hosts that a command is pointed at."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from holdshort.cli.output import complain
from holdshort.config.places import find_places
from holdshort.errors import BadUsage, Refused
from holdshort.host.interface import Host
from holdshort.host.local import LocalHost
from holdshort.show.lines import Line, line, span

T = TypeVar("T")


def local_host(args: Namespace) -> LocalHost:
    return LocalHost(find_places(args.config), read_only=args.read_only)


def chosen_hosts(args: Namespace) -> list[Host]:
    local = local_host(args)
    if not args.elsewhere:
        return [local]
    import atexit

    from holdshort.host.remote import remote_host
    from holdshort_probes.inventory import read_inventory

    config = local.config()
    settings = config.file.hosts
    known = read_inventory(config.expand(settings.inventory)) if settings.inventory else {}
    known |= {alias: [alias] for alias in settings.ssh if alias not in known}
    names = list(dict.fromkeys([*(known if args.all_hosts else ()), *args.host]))
    if not names:
        raise BadUsage(f"--all-hosts needs hosts.ssh or hosts.inventory in {config.places.config}")
    hosts = [
        remote_host(name, known.get(name, [name]), settings.command, read_only=args.read_only)
        for name in names
    ]
    for host in hosts:
        atexit.register(host.close)
    return [local, *hosts] if args.all_hosts and settings.local and local.name not in names else hosts


def is_fleet(args: Namespace) -> bool:
    """Whether the answer has the shape for several hosts."""
    return bool(args.all_hosts) or len(set(args.host)) > 1


def ask_each(hosts: Sequence[Host], question: Callable[[Host], T]) -> Iterator[tuple[Host, T | Refused]]:
    """All at once, and each as soon as it answers."""
    from concurrent.futures import as_completed

    from holdshort_probes.runner import pool

    def ask(host: Host) -> tuple[Host, T | Refused]:
        try:
            return host, question(host)
        except Refused as error:
            return host, error

    with pool(len(hosts)) as threads:
        yield from (answer.result() for answer in as_completed([threads.submit(ask, host) for host in hosts]))


def host_of_request(args: Namespace) -> Host:
    hosts = chosen_hosts(args)
    if len(hosts) == 1:
        return hosts[0]
    replies = list(ask_each(hosts, lambda host: host.wait(args.id, 0, lambda _: None)))
    holders = [host for host, answer in replies if not isinstance(answer, Refused)]
    if len(holders) > 1:
        raise Refused(f"{args.id} is on {', '.join(host.name for host in holders)}; name one with --host")
    if not holders:
        raise Refused("\n".join(_named(host.name, answer) for host, answer in replies))
    return holders[0]


def answers(args: Namespace, question: Callable[[Host], T]) -> tuple[dict[str, T], dict[str, str]]:
    """By host, in the order given; and why the others gave none."""
    hosts = chosen_hosts(args)
    if not is_fleet(args):
        return {hosts[0].name: question(hosts[0])}, {}
    replies = {host.name: answer for host, answer in ask_each(hosts, question)}
    failures = {name: str(answer) for name, answer in replies.items() if isinstance(answer, Refused)}
    for name, failure in failures.items():
        complain(_named(name, failure))
    in_order = ((host.name, replies[host.name]) for host in hosts)
    return {name: answer for name, answer in in_order if not isinstance(answer, Refused)}, failures


def host_heading(args: Namespace, name: str) -> list[Line]:
    return [line(span(f"== {name}", "strong"))] if is_fleet(args) else []


def _named(host: str, failure: object) -> str:
    return f"{host}: {str(failure).removeprefix(f'{host}: ')}"
