"""Only what differs, with the odd one out marked."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from holdshort.errors import Refused
from holdshort.model.events import Traits

UNSET = "unset"


class Differing(Struct, frozen=True):
    key: str
    values: dict[str, str]
    odd: tuple[str, ...]  # empty where no value has a majority


class Comparison(Struct, frozen=True):
    columns: tuple[str, ...]
    rows: tuple[Differing, ...]
    same: int


def compare(columns: Mapping[str, Mapping[str, str]]) -> Comparison:
    keys = dict.fromkeys(key for values in columns.values() for key in values)
    rows = []
    for key in keys:
        values = {name: each.get(key, UNSET) for name, each in columns.items()}
        (usual, times), *others = Counter(values.values()).most_common()
        if others:
            odd = (
                tuple(name for name, value in values.items() if value != usual)
                if 2 * times > len(values)
                else ()
            )
            rows.append(Differing(key, values, odd))
    return Comparison(tuple(columns), tuple(rows), len(keys) - len(rows))


def compare_profiles(traits: Traits, names: Sequence[str] = ()) -> Comparison:
    if missing := [name for name in names if name not in traits.profiles]:
        raise Refused(f'"{missing[0]}" is not a registered profile')
    return compare({name: traits.profiles[name] for name in names or traits.profiles})


def compare_hosts(hosts: Mapping[str, Traits], names: Sequence[str] = ()) -> Comparison:
    """A profile's keys are compared only if every host has it; otherwise its absence is the difference."""
    everywhere = (
        [
            name
            for name in next(iter(hosts.values())).profiles
            if all(name in each.profiles for each in hosts.values())
        ]
        if hosts
        else []
    )

    def flat(traits: Traits) -> dict[str, str]:
        chosen = [name for name in traits.profiles if name in names or not names]
        keys = {
            f"{name}: {key}": value
            for name in chosen
            if name in everywhere
            for key, value in traits.profiles[name].items()
        }
        return traits.host | {f"profile {name}": "present" for name in chosen} | keys

    return compare({host: flat(traits) for host, traits in hosts.items()})
