"""A three-way merge of plain data."""

from collections.abc import Mapping
from typing import Any

from handrail_engine.splice.matching import id_of, keeps_order, match
from handrail_engine.tree.entries import text_field
from handrail_engine.tree.values import same

from .version import Side

# The value of a key or an item that a version does not have.
ABSENT: Any = object()


class ValueMerge:
    """Merges what the folder and the home have each made of a base.

    An entry is never taken apart, and its conflicts are not judged here, as it may have moved to
    another file. `entries` has the `id()` of each one's value, and whether the entry is to stay
    in a place from which one side has removed it.
    """

    def __init__(self, entries: Mapping[int, bool], winner: Side | None) -> None:
        self._entries = entries
        self._winner = winner
        # The paths that both sides changed.
        self.conflicts: list[str] = []

    def merge(self, base: Any, folder: Any, home: Any, path: str = "") -> Any:
        """The value with both sides' changes."""
        if same(base, home) or same(folder, home):
            return folder
        if same(base, folder):
            return home
        for own, other in ((folder, home), (home, folder)):
            if isinstance(own, dict) and id(own) in self._entries:
                return own if other is not ABSENT or self._entries[id(own)] else ABSENT
        return self._collection(base, folder, home, path)

    def _collection(self, base: Any, folder: Any, home: Any, path: str) -> Any:
        kinds = {type(value) for value in (base, folder, home) if not _is_nothing(value)}
        if kinds == {dict}:
            merged: Any = self._mapping(_or(base, {}), _or(folder, {}), _or(home, {}), path)
        elif kinds == {list}:
            merged = self._list(_or(base, []), _or(folder, []), _or(home, []), path)
        else:
            return self._conflict(folder, home, path)
        if not merged and ABSENT in (folder, home):
            return ABSENT
        if ABSENT in (folder, home):  # one side removed all of it, and the other put more in
            return self._conflict(folder, home, _first_added(merged, path))
        return merged

    def _conflict(self, folder: Any, home: Any, path: str) -> Any:
        self.conflicts.append(path)
        return home if self._winner is Side.HOME else folder

    def _mapping(
        self, base: dict[Any, Any], folder: dict[Any, Any], home: dict[Any, Any], path: str
    ) -> dict[Any, Any]:
        merged = {}
        for key in folder | home:
            versions = [version.get(key, ABSENT) for version in (base, folder, home)]
            value = self.merge(versions[0], versions[1], versions[2], _below(path, key))
            if value is not ABSENT:
                merged[key] = value
        return merged

    def _list(self, base: list[Any], folder: list[Any], home: list[Any], path: str) -> list[Any]:
        to_folder = match(base, folder)
        to_home = match(base, home)
        # Each item gets a key that it has in every version that holds it.
        in_folder = _keyed(folder, to_folder, Side.FOLDER)
        in_home = _keyed(home, to_home, Side.HOME)
        new_in_folder = [key for key in in_folder if isinstance(key, tuple)]
        new_in_home = [key for key in in_home if isinstance(key, tuple)]
        twins = match(
            [in_home[key] for key in new_in_home], [in_folder[key] for key in new_in_folder]
        )
        shared = {new_in_home[ours]: new_in_folder[theirs] for ours, theirs in twins.items()}
        in_home = {shared.get(key, key): value for key, value in in_home.items()}
        has_own_additions = len(twins) < max(len(new_in_folder), len(new_in_home))
        for number, item in enumerate(base):
            # An item without an id that both have rewritten would else be there twice.
            is_gone = number not in to_folder and number not in to_home
            if is_gone and has_own_additions and not self._is_identified(item):
                return list(self._conflict(folder, home, _below(path, _name_of(item, number))))
        if keeps_order(to_home):
            order = _woven(list(in_folder), list(in_home))
        elif keeps_order(to_folder):
            order = _woven(list(in_home), list(in_folder))
        else:
            return list(self._conflict(folder, home, _below(path, "the order")))
        merged = []
        for number, key in enumerate(order):
            old = base[key] if isinstance(key, int) else ABSENT
            ours = in_folder.get(key, ABSENT)
            theirs = in_home.get(key, ABSENT)
            name = _name_of(_or(ours, theirs), number)
            value = self.merge(old, ours, theirs, _below(path, name))
            if value is not ABSENT:
                merged.append(value)
        return merged

    def _is_identified(self, item: Any) -> bool:
        """Whether an item, or each entity of a template block, has an id."""
        if id_of(item):
            return True
        if not isinstance(item, dict) or id(item) in self._entries:
            return False
        entities = []
        for value in item.values():
            members = value if isinstance(value, list) else [value]
            entities += [member for member in members if id(member) in self._entries]
        return bool(entities) and all(map(id_of, entities))


def _is_nothing(value: Any) -> bool:
    return value is ABSENT or value is None


def _or(value: Any, otherwise: Any) -> Any:
    return otherwise if _is_nothing(value) else value


def _below(path: str, step: object) -> str:
    return f"{path}.{step}" if path else str(step)


def _name_of(item: Any, position: int) -> str:
    for field in ("alias", "name", "title"):
        if name := text_field(item, field):
            return name
    return id_of(item) or str(position)


def _first_added(added: Any, path: str) -> str:
    """The path of the first key or item that one side has put into a collection."""
    if isinstance(added, list):
        return _below(path, _name_of(added[0], 0))
    return _below(path, next(iter(added)))


def _keyed(items: list[Any], from_base: dict[int, int], side: Side) -> dict[Any, Any]:
    """A list's items by their position in the base; a new one by its side and position."""
    origins = {position: number for number, position in from_base.items()}
    return {origins.get(position, (side, position)): item for position, item in enumerate(items)}


def _woven(leading: list[Any], other: list[Any]) -> list[Any]:
    """The keys in the leading order, with each of the others before the key that it came before."""
    known = set(leading)
    before: dict[Any, list[Any]] = {}
    waiting: list[Any] = []
    for key in other:
        if key in known:
            before[key] = waiting
            waiting = []
        else:
            waiting.append(key)
    order = []
    for key in leading:
        order += [*before.get(key, ()), key]
    return order + waiting
