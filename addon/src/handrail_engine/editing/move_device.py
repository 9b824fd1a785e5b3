"""Plan the move of every reference from one device, and its entities, to another."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.lost_entities import name_of_source
from handrail_engine.ha.entities import device_name, domain_of
from handrail_engine.references.data import Found, Path
from handrail_engine.references.mention import Mention
from handrail_engine.references.source import Source
from handrail_engine.tree.plain import at, dotted, scalars
from handrail_engine.util.json import Json

from .device_pairs import Pair
from .move_references import Move

_REGISTRY_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{32}(?![0-9a-f])")
# A shorter identifier, such as a node's number, could be anything.
_SHORTEST_ADDRESS = 8


class Swap(NamedTuple):
    """Two devices, and how their entities match."""

    old: Json
    new: Json
    pairs: list[Pair]
    # The old device's entities that have no match.
    unpaired: list[Json]
    # The integrations of the new device.
    integrations: set[str]


class DeviceMove(Move):
    """`moves` holds the pairs whose new entity keeps its own id."""

    def __init__(self, draft: Draft, swap: Swap, moves: dict[str, str]) -> None:
        super().__init__(draft, moves, renaming=False)
        self._swap = swap
        self._registry_ids = {pair.old["id"]: pair.new["id"] for pair in swap.pairs}
        self._registry_ids[swap.old["id"]] = swap.new["id"]
        self._other_names |= self._registry_ids
        self._unpaired = {}
        for entry in swap.unpaired:
            self._unpaired[entry["id"]] = self._unpaired[entry["entity_id"]] = entry["entity_id"]
        self._pairs = {}
        for pair in swap.pairs:
            self._pairs[pair.old["id"]] = self._pairs[pair.old["entity_id"]] = pair

    def _movable(
        self, source: Source, value: object, mentions: list[Found], *, note: bool = True
    ) -> list[Found]:
        """A step of the old device moves whole, or not at all."""
        name = name_of_source(source)
        by_entity_id = super()._movable(source, value, mentions, note=note)
        due = []
        for found in [*by_entity_id, *self._by_registry_ids(value)]:
            obstacle = self._obstacle(value, found)
            if not obstacle:
                due.append(found)
            elif note:
                self.stuck.append(f"{name}: {obstacle}")
        if note:
            self._note_leftovers(name, value, mentions)
        return due

    def _is_tied(self, value: object, found: Found) -> bool:  # noqa: ARG002
        """Nothing is: the device moves too."""
        return False

    def _note_leftovers(self, name: str, value: object, mentions: list[Found]) -> None:
        """Name what reaches the old device in a way that has no counterpart on the new one."""
        text = repr(value)
        for found in mentions:
            if found.mention.id in self._unpaired:
                self.stuck.append(f"{name}: {self._lacking(found.mention.id)}")
        old = self._swap.old
        for address in _addresses(old) - _addresses(self._swap.new):
            if re.search(rf"(?<![\w.]){re.escape(address)}(?!\w)", text, re.IGNORECASE):
                self.stuck.append(f"{name}: it names the old device by its address, {address}")
        for known_as in {old["name"], device_name(old)} - {None}:
            if re.search(rf"device_id\(\W*{re.escape(known_as)}\W*\)", text):
                self.stuck.append(f"{name}: a template finds the old device by its name")

    def _lacking(self, name: str) -> str:
        return f"{self._unpaired[name]} has no match on the new device (see --pair)"

    def _by_registry_ids(self, value: object) -> Iterator[Found]:
        """Such an id means the same wherever it is: in event data, a blueprint's input, Jinja."""
        for path, text in scalars(value):
            for match in _REGISTRY_ID.finditer(text) if isinstance(text, str) else ():
                if match[0] in self._registry_ids:
                    yield Found(path, text, Mention("device", match[0], *match.span()))

    def _device_step(self, value: object, path: Path) -> Json | None:
        """The trigger, condition or action of the old device that a value is a field of."""
        step = at(value, path[:-1]) if path else None
        if isinstance(step, dict) and "domain" in step:
            return step if step.get("device_id") == self._swap.old["id"] else None
        return None

    def _obstacle(self, value: object, found: Found) -> str:
        step = self._device_step(value, found.path)
        if step is None:
            return ""
        place = dotted(found.path[:-1])
        entity = str(step.get("entity_id", ""))
        if entity in self._unpaired:
            return self._lacking(entity)
        if entity in self._pairs:
            pair = self._pairs[entity]
            is_same_domain = domain_of(pair.old["entity_id"]) == domain_of(pair.new["entity_id"])
            return "" if is_same_domain else f"{place} does not fit {pair.new['entity_id']}"
        if entity:
            return f"{place} is about {entity}, which is not the old device's own"
        if step["domain"] not in self._swap.integrations:
            return f"{place} needs {step['domain']}, which the new device is not from"
        return ""


def _addresses(device: Json) -> set[str]:
    """What its integration knows it by, as in the `device_ieee` of an event."""
    known_by = [*device.get("identifiers", []), *device.get("connections", [])]
    texts = {str(identifier[-1]) for identifier in known_by}
    return {text for text in texts if len(text) >= _SHORTEST_ADDRESS and re.search(r"\d", text)}
