"""Only what differs, with the odd one out marked."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from holdshort.errors import Refused
from holdshort.model.traits import Traits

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
            unusual = tuple(name for name, value in values.items() if value != usual)
            rows.append(Differing(key, values, unusual if 2 * times > len(values) else ()))
    return Comparison(tuple(columns), tuple(rows), len(keys) - len(rows))


def compare_profiles(traits: Traits, names: Sequence[str] = ()) -> Comparison:
    if missing := [name for name in names if name not in traits.profiles]:
        raise Refused(f'"{missing[0]}" is not a registered profile')
    return compare({name: traits.profiles[name] for name in names or traits.profiles})


def compare_hosts(hosts: Mapping[str, Traits], names: Sequence[str] = ()) -> Comparison:
    """A profile's keys are compared only if every host has it; otherwise its absence is the difference."""

    def flat(traits: Traits) -> dict[str, str]:
        chosen = [name for name in traits.profiles if name in names or not names]
        values = traits.host | {f"profile {name}": "present" for name in chosen}
        for name in chosen:
            if all(name in each.profiles for each in hosts.values()):
                values |= {f"{name}: {key}": value for key, value in traits.profiles[name].items()}
        return values

    return compare({host: flat(traits) for host, traits in hosts.items()})
