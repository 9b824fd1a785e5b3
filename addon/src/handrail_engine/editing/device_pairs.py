"""Which entity of a new device stands for which of an old one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from handrail_engine.changes.lost_entities import FOLLOWERS
from handrail_engine.errors import UsageError
from handrail_engine.ha.entities import domain_of, registry_entries
from handrail_engine.home import Home
from handrail_engine.home.registries import Registries
from handrail_engine.tree.values import words
from handrail_engine.util.json import Json


class Pair(NamedTuple):
    """Two full registry entries, and what makes them match."""

    old: Json
    new: Json
    by: str


def entities_of(home: Home, known: Registries, device: Json) -> list[Json]:
    """The full entries of a device's own entities, without the helpers that are linked to it."""
    entity_ids = []
    for entity_id, row in known["entity"].items():
        is_helper = row["platform"] in FOLLOWERS or row["platform"] == "template"
        if row["device_id"] == device["id"] and not is_helper:
            entity_ids.append(entity_id)
    return list(registry_entries(home.ha, sorted(entity_ids)).values())


def pair_up(
    devices: tuple[Json, Json], old: list[Json], new: list[Json], given: Sequence[str]
) -> list[Pair]:
    """Pair entities only where one of each device fits, and no other does as well."""
    pairs = _given_pairs(old, new, given)
    own_names = {device["id"]: words(device["name"] or "") for device in devices}

    def name(entry: Json) -> str:
        """Its name less the device's, so that the main entity has none."""
        full = words(entry["original_name"] or "")
        return full.removeprefix(own_names[entry["device_id"]]).strip("_")

    ways: dict[str, Callable[[Json], object]] = {
        "same name": name,
        "each is named after its device": lambda entry: not name(entry),
        "same function": lambda entry: entry["translation_key"],
        "the only one of its class": lambda entry: entry["original_device_class"],
    }
    for by, trait in ways.items():
        pairs += _unique_matches(_unpaired(old, pairs), _unpaired(new, pairs), trait, by)
    # A leftover setting may be for anything, but a device's only light is its light.
    lone = _unique_matches(old, new, _is_primary, "the only one of its domain")
    for pair in lone:
        if _unpaired([pair.old], pairs) and _unpaired([pair.new], pairs):
            pairs.append(pair)
    return sorted(pairs, key=lambda pair: pair.old["entity_id"])


def _is_primary(entry: Json) -> bool:
    return not entry["entity_category"]


def _unpaired(entries: list[Json], pairs: list[Pair]) -> list[Json]:
    paired = {pair.old["id"] for pair in pairs} | {pair.new["id"] for pair in pairs}
    return [entry for entry in entries if entry["id"] not in paired]


def _unique_matches(
    old: list[Json], new: list[Json], trait: Callable[[Json], object], by: str
) -> list[Pair]:
    alike: dict[tuple[object, ...], tuple[list[Json], list[Json]]] = defaultdict(lambda: ([], []))
    for side, entries in enumerate((old, new)):
        for entry in entries:
            if value := trait(entry):
                domain = domain_of(entry["entity_id"])
                # What a sensor's value means depends on its class; a plug may switch anything.
                meaning = entry["original_device_class"] if domain.endswith("sensor") else None
                alike[domain, meaning, value][side].append(entry)
    return [Pair(one[0], other[0], by) for one, other in alike.values() if _lone(one, other)]


def _lone(one: list[Json], other: list[Json]) -> bool:
    return len(one) == len(other) == 1


def _given_pairs(old: list[Json], new: list[Json], given: Sequence[str]) -> list[Pair]:
    pairs: list[Pair] = []
    for text in given:
        old_id, equals, new_id = text.partition("=")
        if not equals:
            raise UsageError(f"--pair {text} is not OLD=NEW")
        pair = Pair(_named(old, old_id, "old"), _named(new, new_id, "new"), "as given")
        if len(_unpaired([pair.old, pair.new], pairs)) < 2:
            raise UsageError(f"--pair {text} names an entity that is in another pair")
        pairs.append(pair)
    return pairs


def _named(entries: list[Json], entity_id: str, side: str) -> Json:
    for entry in entries:
        if entry["entity_id"] == entity_id.strip().lower():
            return entry
    listed = ", ".join(entry["entity_id"] for entry in entries) or "none"
    raise UsageError(f"{entity_id} is no entity of the {side} device", f"Its entities: {listed}.")
