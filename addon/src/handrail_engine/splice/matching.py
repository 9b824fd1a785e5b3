"""Finds the same items in two versions of a list."""

from collections.abc import Iterable, Sequence
from typing import Any

from handrail_engine.tree.entries import TEMPLATE_DOMAINS, text_field


def id_of(item: Any) -> str | None:
    """The id that a list item has, if any."""
    return text_field(item, "id") or text_field(item, "unique_id")


def keeps_order(pairs: dict[int, int]) -> bool:
    """Whether the paired items stand in the same order in both lists."""
    return [pairs[position] for position in sorted(pairs)] == sorted(pairs.values())


def _marks(value: Any) -> list[Any]:
    """What a list item can be recognised by, the surest first."""
    if not isinstance(value, dict):
        return [repr(value)]
    marks = [*_fields(value, "id", "unique_id"), _fingerprint(value)]
    for domain, entities in value.items():
        if domain in TEMPLATE_DOMAINS and isinstance(entities, list | dict):
            for entity in entities if isinstance(entities, list) else [entities]:
                marks += [(domain, mark) for mark in _marks(entity)[:2]]
    return marks + _fields(value, "alias", "name", "path", "title")


def _fields(value: Any, *names: str) -> list[tuple[str, str]]:
    """Those of these fields that a mapping has, each with its text."""
    return [(name, text) for name in names if (text := text_field(value, name))]


def _fingerprint(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _fingerprint(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_fingerprint, value))
    return value


def _can_pair(one: Any, other: Any) -> bool:
    """Whether two items may be the same one, which they are not with different ids."""
    one_id = id_of(one)
    other_id = id_of(other)
    return one_id is None or other_id is None or one_id == other_id


def match(
    ours: Sequence[Any], theirs: Sequence[Any], *, by_position: bool = False
) -> dict[int, int]:
    """For each of our items that is also in their list, its position there."""
    pairs = _match_by_marks(ours, theirs)
    if by_position and len(ours) == len(theirs):
        for position in set(range(len(theirs))) - set(pairs.values()):
            if position not in pairs and _can_pair(ours[position], theirs[position]):
                pairs[position] = position
    return pairs


def _match_by_marks(ours: Sequence[Any], theirs: Sequence[Any]) -> dict[int, int]:
    our_marks = list(map(_marks, ours))
    their_marks = list(map(_marks, theirs))
    # For each mark, the positions of their items that have it and are not paired yet, in order.
    unpaired: dict[Any, dict[int, None]] = {}
    for position, marks in enumerate(their_marks):
        for mark in marks:
            unpaired.setdefault(mark, {})[position] = None
    pairs: dict[int, int] = {}
    for rank in range(max(map(len, our_marks), default=0)):
        for position, marks in enumerate(our_marks):
            if position in pairs or rank >= len(marks):
                continue
            partner = _first_partner(ours[position], theirs, unpaired.get(marks[rank], ()))
            if partner is not None:
                pairs[position] = partner
                for mark in their_marks[partner]:
                    unpaired[mark].pop(partner, None)
    return pairs


def _first_partner(item: Any, theirs: Sequence[Any], positions: Iterable[int]) -> int | None:
    for position in positions:
        if _can_pair(item, theirs[position]):
            return position
    return None
