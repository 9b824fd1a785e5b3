"""What a new entity may be called, and where it may be. Home Assistant decides as it makes it."""

from collections.abc import Iterable, Sequence
from itertools import permutations

from handrail_engine.home.registries import name_of
from handrail_engine.util.json import Json
from handrail_engine.util.templates import is_template

from .deed import Deed, Prospect, folded
from .home_index import HomeIndex

_SLUGS = "{{ names | map('slugify') | list }}"
# The helpers that never join the device of an entity that they read.
_WITHOUT_DEVICE = ("group", "min_max", "random", "tod")


def of_flow_helper(survey: HomeIndex, helper: Json) -> list[Deed]:
    """The making of each entity of a helper that has a config entry."""
    name = helper["name"]
    options = helper["options"]
    sources = [entity for entity in survey.entity_ids(options) if entity in survey.rows]
    device_ids = []
    if helper["kind"] not in _WITHOUT_DEVICE:
        device_ids = [survey.rows[entity]["device_id"] for entity in sources]
    if tariffs := options.get("tariffs"):
        meters = [new_entity(survey, "sensor", [f"{name} {each}"], device_ids) for each in tariffs]
        return [new_entity(survey, "select", [name], device_ids), *meters]
    names = [name]
    if helper["kind"] == "switch_as_x":  # it takes over its switch's name, which may be empty
        for entity in sources:
            row = survey.rows[entity]
            names += [name_of(row), row["original_name"] or ""]
    return [new_entity(survey, helper["domain"], names, device_ids)]


def new_entity(
    survey: HomeIndex, domain: str, names: Sequence[str], device_ids: Iterable[str | None] = ()
) -> Deed:
    """The making of an entity that takes one of these names, and may join one of these devices."""
    spellings = list(names)
    areas: set[str] = set()
    labels: set[str] = set()
    for device_id in dict.fromkeys(filter(None, device_ids)):
        device = survey.places.devices.get(device_id, {})
        parent = survey.places.devices.get(device.get("parent_device_id") or "", {})
        area = survey.places.areas.get(device.get("area_id") or parent.get("area_id") or "", {})
        around = [name_of(area), name_of(parent), name_of(device), _floor_name(survey, area)]
        for name in names:
            spellings += _full_names(name, around)
        areas.update(area[key] for key in ("area_id", "name") if area)
        for label in (*device.get("labels", ()), *area.get("labels", ())):
            labels.update([label, survey.labels.get(label, label)])
    slugs = survey.ha.render(_SLUGS, {"names": list(dict.fromkeys(spellings))})
    ids = [_first_free(survey, f"{domain}.{slug}") for slug in slugs]
    survey.coming.update(ids)
    prospect = Prospect(
        frozenset(ids), frozenset(map(folded, areas)), frozenset(map(folded, labels))
    )
    opaque = "its id comes from Jinja" if any(map(is_template, names)) else ""
    return Deed("config", entity=ids[0], opaque=opaque, prospect=prospect)


def _floor_name(survey: HomeIndex, area: Json) -> str:
    if not area.get("floor_id"):
        return ""
    floors = survey.ha.call("config/floor_registry/list")
    return "".join(floor["name"] for floor in floors if floor["floor_id"] == area["floor_id"])


def _full_names(name: str, around: list[str]) -> list[str]:
    """Which parts go into an id, and in what order, depends on Core's version and settings."""
    places = list(filter(None, around))
    full_names = []
    for count in range(1, len(places) + 1):
        for chosen in permutations(places, count):
            for position in range(count + 1):
                parts = [*chosen[:position], name, *chosen[position:]]
                full_names.append(" ".join(parts))
    return full_names


def _first_free(survey: HomeIndex, wanted: str) -> str:
    entity = wanted
    number = 1
    while entity in survey.rows or entity in survey.states or entity in survey.coming:
        number += 1
        entity = f"{wanted}_{number}"
    return entity
