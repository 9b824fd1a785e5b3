"""Gives a piece of YAML another value, with the fewest splices, so that its comments stay."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from handrail_engine.tree.document import HAS_ALIAS, Document
from handrail_engine.tree.fragment import Fragment
from handrail_engine.tree.spot import Spot
from handrail_engine.tree.values import MERGE, dump, same
from handrail_engine.util.masking import leaves

from .matching import id_of, keeps_order, match
from .splicer import Splicer


class Reshaper:
    """New parts are worded as in `donor`, a document that has them."""

    def __init__(self, draft: Splicer, donor: Document) -> None:
        self._draft = draft
        self._donor = donor

    def give(self, spot: Spot, wanted: Any) -> None:
        """Make the node at a spot of the draft's document have this value."""
        node = spot.node
        if same(node.value, wanted):
            return
        is_alike = bool(node.children) and bool(wanted) and type(node.value) is type(wanted)
        if is_alike and node.kind == "map":
            self._mapping(spot, wanted)
        elif is_alike and node.kind == "list":
            self._list(spot, wanted)
        else:
            self._replace(spot, wanted)

    def _replace(self, spot: Spot, wanted: Any) -> None:
        fragment = self._text_of(wanted)
        if spot.node.kind != "alias":
            fragment = fragment.anchored(spot.node.anchor)
        self._draft.put(spot, fragment)

    def _mapping(self, spot: Spot, wanted: dict[Any, Any]) -> None:
        own = {}
        for number, key in enumerate(spot.node.children[::2]):
            if key.value is not MERGE:
                own[key.value] = spot.child(2 * number + 1)
        present = spot.node.value
        if present.keys() - own.keys() - wanted.keys():  # a key that `<<` brings has to go
            self._replace(spot, wanted)
            return
        keys = list(wanted)
        for number, key in enumerate(keys):
            if key in own:
                self.give(own[key], wanted[key])
            elif key not in present or not same(present[key], wanted[key]):
                following = next((own[later] for later in keys[number:] if later in own), None)
                position = following.index - 1 if following else None
                self._draft.add(spot, key, self._text_of(wanted[key]), position)
        if doomed := [child for key, child in own.items() if key not in wanted]:
            self._draft.remove(*doomed)

    def _list(self, spot: Spot, wanted: Sequence[Any]) -> None:
        items = [spot.child(index) for index in range(len(spot.node.children))]
        pairs = _in_order(match_alike(wanted, spot.node.value))
        waiting = []
        for number, value in enumerate(wanted):
            if number not in pairs:
                waiting.append(value)
                continue
            for new in waiting:
                self._draft.add(spot, None, self._text_of(new), pairs[number])
            waiting = []
            self.give(items[pairs[number]], value)
        for new in waiting:
            self._draft.add(spot, None, self._text_of(new))
        kept = set(pairs.values())
        if doomed := [item for item in items if item.index not in kept]:
            self._draft.remove(*doomed)

    def _text_of(self, value: Any) -> Fragment:
        if spot := self._donor_spots.get(repr(value)):
            fragment = Fragment.at(spot)
            if same(fragment.root.value, value):
                return fragment
        return Fragment.of(dump(value))

    @cached_property
    def _donor_spots(self) -> dict[str, Spot]:
        """The donor's parts that can stand alone, by their value."""
        spots: dict[str, Spot] = {}
        pending = [Spot(self._donor, self._donor.root)]
        while pending:
            spot = pending.pop()
            node = spot.node
            if not node.flags & HAS_ALIAS and not node.anchor:
                spots.setdefault(repr(node.value), spot)
            first, stride = (1, 2) if node.kind == "map" else (0, 1)
            pending += [spot.child(index) for index in range(first, len(node.children), stride)]
        return spots


def match_alike(ours: Sequence[Any], theirs: Sequence[Any]) -> dict[int, int]:
    """`match`, and of the rest the steps that do the same thing, or else stand in one place."""
    pairs = match(ours, theirs)
    unpaired = sorted(set(range(len(theirs))) - set(pairs.values()))
    for position, partner in _likeliest_first(ours, theirs, pairs, unpaired):
        if position not in pairs and partner in unpaired:
            pairs[position] = partner
            unpaired.remove(partner)
    for position, partner in match(ours, theirs, by_position=True).items():
        if position not in pairs and partner in unpaired:
            pairs[position] = partner
    return pairs


def _likeliest_first(
    ours: Sequence[Any], theirs: Sequence[Any], pairs: dict[int, int], unpaired: list[int]
) -> list[tuple[int, int]]:
    """The leftover items that do the same thing, by how many of their values they share."""
    their_values = {other: set(map(repr, leaves(theirs[other]))) for other in unpaired}
    candidates = []
    for position, item in enumerate(ours):
        if position in pairs or not (deed := _deed(item)):
            continue
        values = set(map(repr, leaves(item)))
        for other in unpaired:
            if _deed(theirs[other]) == deed:
                share = len(values & their_values[other]) / (len(values | their_values[other]) + 1)
                candidates.append((-share, position, other))
    return [(position, other) for _, position, other in sorted(candidates)]


def _deed(item: Any) -> Any:
    """What a step, trigger or condition without an id does, such as `light.turn_on` or `delay`."""
    if not isinstance(item, dict) or id_of(item):
        return None
    for key in ("action", "service", "trigger", "platform", "condition"):
        if isinstance(item.get(key), str):
            return item[key]
    return next((key for key in item if key not in ("alias", "name")), None)


def _in_order(pairs: dict[int, int]) -> dict[int, int]:
    """The pairs, less those of items that have moved up: they are written anew."""
    if keeps_order(pairs):
        return pairs
    kept = {}
    last = -1
    for number in sorted(pairs):
        if pairs[number] > last:
            last = kept[number] = pairs[number]
    return kept
