"""List, show and search entities."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from handrail_engine.errors import NotFoundError, UsageError
from handrail_engine.ha.api import HA
from handrail_engine.ha.entities import (
    device_name,
    domain_of,
    is_entity_id,
    name_of,
    registry_entries,
)
from handrail_engine.ha.ordering import by_value
from handrail_engine.home import Home
from handrail_engine.home.places import Places
from handrail_engine.home.registries import find_entity
from handrail_engine.protocol.states import (
    DatedEntityRow,
    Entities,
    EntityDetails,
    EntityRow,
    ListEntities,
    SearchHit,
    SearchHits,
    SearchHome,
    ShowEntity,
)
from handrail_engine.util.json import Json
from handrail_engine.util.names import matches
from handrail_engine.util.times import iso

# One small reply in place of the device and area registries.
_WHERE = "{{ [area_name(e), device_attr(e, 'name_by_user') or device_attr(e, 'name')] | to_json }}"
_MARKS = re.compile("[\u0300-\u036f'\u2019]")
_WORD = re.compile(r"[^\W_]+")
_DIGRAPH = re.compile("(?<=[aou])e")
_NEAR = 6
# What people call any entity of a domain. Not "blinds" for a cover, which may be a gate.
_ALSO_CALLED = {"climate": "thermostat"}


def row(state: Json) -> EntityRow:
    """An entity as listings show it."""
    return {
        "id": state["entity_id"],
        "name": name_of(state),
        "state": state["state"],
        "unit": state["attributes"].get("unit_of_measurement"),
    }


def _searchable(home: Home, states: dict[str, Json], wanted: str) -> dict[str, Json]:
    """The states as a search may see them, so that it cannot probe a masked value."""
    if not (wanted and home.actor.guarded):
        return states
    shown = {}
    for entity_id, state in states.items():
        value, name = home.searchable([state["state"], name_of(state)])
        attributes = state["attributes"] | {"friendly_name": name}
        shown[entity_id] = state | {"state": value, "attributes": attributes}
    return shown


@ListEntities.handler
def ls(home: Home, request: ListEntities) -> Entities:
    """The entities that pass every filter."""
    reading = home.ha.states(domains=_words(request.domain) or None)
    inside = None
    by_place = request.area or request.label or request.floor
    places = Places(home.ha).load() if by_place or request.with_area else None
    if places and by_place:
        inside = places.within(request.area, request.label, request.floor)
    # An order would give a masked value away, as a filter would.
    probe = request.pattern or request.state or request.sort.removeprefix("id")
    states = _searchable(home, reading.result(), probe)
    classes = _words(request.device_class)
    of_class = _of_classes(states, classes) if classes else states
    passing = []
    for entity_id, state in sorted(states.items()):
        if inside is not None and entity_id not in inside:
            continue
        if request.state and state["state"].casefold() != request.state.casefold():
            continue
        if request.restored and not state["attributes"].get("restored"):
            continue
        if matches(request.pattern, entity_id, name_of(state)):
            passing.append(state)
    items: list[DatedEntityRow] = [
        {**row(state), "last_changed": iso(state["last_changed"])}
        for state in _ordered(
            [state for state in passing if state["entity_id"] in of_class], request
        )
    ]
    if places and request.with_area:
        for item in items:
            item["area"] = places.area(item["id"]).get("name")
    reply: Entities = {"items": items}
    if "battery" in classes:
        others = [state for state in passing if state["entity_id"] not in of_class]
        reply["battery_attributes"] = _battery_attributes(others)
    return reply


def _battery_attributes(states: list[Json]) -> dict[str, float]:
    """Trackers, vacuums and locks may have no sensor for their battery."""
    levels = {}
    for state in states:
        attributes = state["attributes"]
        level = attributes.get("battery_level", attributes.get("battery"))
        if type(level) in (int, float):
            levels[state["entity_id"]] = level
    return dict(sorted(levels.items(), key=lambda item: item[1]))


def _words(text: str) -> list[str]:
    return [part.strip().lower() for part in text.split(",") if part.strip()]


def _of_classes(states: dict[str, Json], classes: list[str]) -> dict[str, Json]:
    """Raises if none has one of the classes: an empty list would pass a typo for an all-clear."""
    fitting = {}
    present = set()
    for entity_id, state in states.items():
        if device_class := state["attributes"].get("device_class"):
            present.add(str(device_class))
            if device_class in classes:
                fitting[entity_id] = state
    if not fitting:
        raise NotFoundError(
            f"No entity has the device class {' or '.join(classes)}",
            f"In use: {', '.join(sorted(present)) or 'none'}.",
        )
    return fitting


def _ordered(states: list[Json], request: ListEntities) -> list[Json]:
    if request.sort == "value":
        return by_value(states, descending=request.descending)
    keys: dict[str, Callable[[Json], Any]] = {
        "id": lambda state: state["entity_id"],
        "name": lambda state: name_of(state).casefold(),
        "changed": lambda state: state["last_changed"],
    }
    return sorted(states, key=keys[request.sort], reverse=request.descending)


@ShowEntity.handler
def show(home: Home, request: ShowEntity) -> EntityDetails:
    """One entity: its state, attributes and registry entry. An exact id takes one batch."""
    wanted = request.target.strip().lower()
    if is_entity_id(wanted) and (details := _describe(home.ha, wanted)):
        return details
    try:
        entity_id = find_entity(home.ha, request.target)
    except NotFoundError as error:
        if is_entity_id(wanted):
            error.hint += f" If it should exist, see `handrail ent why {wanted}`."
        raise
    if details := _describe(home.ha, entity_id):
        return details
    raise NotFoundError(f"{entity_id} was removed just now")


def _describe(ha: HA, entity_id: str) -> EntityDetails | None:
    reading = ha.states(ids=[entity_id])
    where = ha.subscribe("render_template", template=_WHERE, variables={"e": entity_id})
    entry = registry_entries(ha, [entity_id]).get(entity_id, {})
    state = reading.result().get(entity_id)
    area, device = _pair(where.first()["result"])
    if not state and not entry:
        return None
    attributes = dict(state["attributes"]) if state else {}
    details: EntityDetails = {
        "id": entity_id,
        "name": attributes.pop("friendly_name", entry.get("name") or entry.get("original_name")),
        "state": None,
        "unit": attributes.pop("unit_of_measurement", None),
        "last_changed": None,
        "last_updated": None,
        "disabled_by": entry.get("disabled_by"),
        "hidden_by": entry.get("hidden_by"),
        "area": area,
        "device": device,
        "device_id": entry.get("device_id"),
        "labels": entry.get("labels", []),
        "aliases": [alias for alias in entry.get("aliases", []) if alias],
        "platform": entry.get("platform"),
        "unique_id": entry.get("unique_id"),
        "attributes": attributes,
    }
    if state:
        details["state"] = state["state"]
        details["last_changed"] = iso(state["last_changed"])
        details["last_updated"] = iso(state["last_updated"])
    return details


def _pair(result: object) -> list[str | None]:
    """HA hands a rendered list back as a list, unless it holds JSON's `null`."""
    import json

    return list(result if isinstance(result, list) else json.loads(str(result)))


def _fold(text: str) -> str:
    """Words without case, accents or punctuation; `ue` and `ü` both become `u`."""
    plain = _MARKS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(_WORD.findall(_DIGRAPH.sub("", plain)))


class _Candidate(NamedTuple):
    """Something that a search may find, with its folded words."""

    hit: SearchHit
    # Its name, id and aliases, with a space at each end.
    own: str
    # The names of its device and area.
    around: str


@SearchHome.handler
def find(home: Home, request: SearchHome) -> SearchHits:
    """The entities, devices and areas that have every word of a text, the closest first."""
    words = _fold(request.text).split()
    if not words:
        raise UsageError("Give some letters or digits to search for")
    candidates = list(_candidates(home, request.text))
    tests = [_finder(word, candidates) for word in words]

    def closest_first(candidate: _Candidate) -> tuple[bool, int, int, str]:
        hit = candidate.hit
        is_exact = _fold(hit["name"]) == " ".join(words) or hit["id"] == request.text
        score = 0
        for word, test in zip(words, tests, strict=True):
            if test(candidate.own):
                score += 1
            if f" {word}" in candidate.own:
                score += 1
        return not is_exact, -score, len(hit["name"]), hit["id"]

    fitting = sorted(_passing(candidates, tests), key=closest_first)
    if fitting:
        return {"items": [candidate.hit for candidate in fitting]}
    partly = [each for each in candidates if any(test(each.own) for test in tests)]
    near = [each.hit for each in sorted(partly, key=closest_first) if each.hit["kind"] != "device"]
    return {"items": [], "near": [hit["id"] for hit in near[:_NEAR]]}


def _passing(
    candidates: list[_Candidate], tests: list[Callable[[str], bool]]
) -> Iterator[_Candidate]:
    for candidate in candidates:
        if all(test(candidate.own) or test(candidate.around) for test in tests):
            yield candidate


def _candidates(home: Home, text: str) -> Iterator[_Candidate]:
    places = Places(home.ha)
    states = _searchable(home, home.ha.states().result(), text)
    entries = registry_entries(home.ha, states)
    places.load()
    hit: SearchHit
    for key, area in places.areas.items():
        hit = {"id": key, "kind": "area", "name": area["name"]}
        yield _candidate(hit, [key, *area.get("aliases", ())], [])
    for key, device in places.devices.items():
        area_name = places.areas.get(device.get("area_id") or "", {}).get("name")
        hit = {"id": key, "kind": "device", "name": device_name(device), "area": area_name}
        yield _candidate(hit, [device.get("name") or ""], [area_name or ""])
    for entity_id, state in states.items():
        device = places.device(entity_id)
        area = places.area(entity_id)
        hit = {**row(state), "kind": domain_of(entity_id), "area": area.get("name")}
        own = [entity_id, *filter(None, entries.get(entity_id, {}).get("aliases", ()))]
        around = [device_name(device) if device else "", area.get("name", "")]
        around.append(_ALSO_CALLED.get(domain_of(entity_id), ""))
        yield _candidate(hit, own, [*around, *area.get("aliases", ())])


def _candidate(hit: SearchHit, own: list[str], around: list[str]) -> _Candidate:
    names = " ".join([hit["name"], *own])
    return _Candidate(hit, f" {_fold(names)} ", _fold(" ".join(around)))


def _finder(word: str, candidates: list[_Candidate]) -> Callable[[str], bool]:
    """A test for a word. If nothing has the word, it is taken as a typo of similar ones."""
    if any(word in own or word in around for _, own, around in candidates):
        return lambda text: word in text
    from rapidfuzz.distance import OSA

    known: set[str] = set()
    for _, own, around in candidates:
        known.update(own.split(), around.split())
    typos = _allowed_typos(word)
    near = set()
    for other in known:
        if OSA.distance(word, other) <= typos or OSA.distance(word, other[: len(word)]) <= typos:
            near.add(other)
    return lambda text: not near.isdisjoint(text.split())


def _allowed_typos(word: str) -> int:
    if len(word) < 4 or word.isdigit():
        return 0
    if len(word) < 8:
        return 1
    return 2
