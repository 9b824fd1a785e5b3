"""Takes a change back out of a document by value, entry by entry."""

from typing import Any

from handrail_engine.errors import ConflictError
from handrail_engine.tree import layout
from handrail_engine.tree.document import Document
from handrail_engine.tree.entries import text_field
from handrail_engine.tree.fragment import Fragment
from handrail_engine.tree.snapshot import Tree
from handrail_engine.tree.spot import Spot
from handrail_engine.tree.values import dump, same

from .matching import keeps_order, match
from .paste import with_ids
from .splicer import Splicer


def conflict(name: str, what: str) -> ConflictError:
    """The refusal to undo over somebody's later edit."""
    return ConflictError(
        f"{name} {what} after that change", "Undo the later change first, or edit the file."
    )


def _match(ours: list[Spot], theirs: list[Spot], *, by_position: bool = False) -> dict[int, int]:
    our_values = [spot.value for spot in ours]
    return match(our_values, [spot.value for spot in theirs], by_position=by_position)


class Merge:
    """A three-way merge by value, in which an entry is never merged with another's edit of it."""

    def __init__(self, tree: Tree, doc: Document) -> None:
        self.draft = Splicer(doc)
        self.loses_comment = ""
        # The id of each entry, by the stretch of text that it takes.
        self.entries: dict[tuple[int, int], str] = {}
        for entry in tree.entries_in_file(doc.name):
            node = entry.spot.node
            self.entries[node.start, node.end] = entry.id

    def _entry(self, spot: Spot) -> str | None:
        return self.entries.get((spot.node.start, spot.node.end))

    def _clash(self, spot: Spot, what: str = "was edited") -> ConflictError:
        return conflict(spot.doc.name, f"({self._entry(spot) or f'line {spot.line}'}) {what}")

    def _is_ours(self, new: Spot, now: Spot) -> bool:
        """Whether the value is still the one we wrote, but for an id that HA's editor gave it."""
        ours = new.value
        theirs = now.value
        if isinstance(ours, dict) and isinstance(theirs, dict) and "id" not in ours:
            theirs = {key: value for key, value in theirs.items() if key != "id"}
        return same(ours, theirs) or same(new.node.shape(), now.node.shape())

    def _note_comments(self, new: Spot, now: Spot) -> None:
        theirs = layout.comments(now.doc, *layout.body(now))
        ours = layout.comments(new.doc, *layout.body(new))
        if theirs - ours:
            self.loses_comment = self._entry(now) or f"line {now.line}"

    def _fragment(self, old: Spot) -> Fragment:
        """The old text, or its value if it leans on anchors that have gone."""
        fragment = Fragment.of(layout.text_of(old))
        known = fragment.doc.anchors.keys() | self.draft.doc.anchors.keys()
        has_anchors = all(alias.anchor in known for alias in fragment.doc.aliases)
        if has_anchors and fragment.root.shape() == old.node.shape():
            return fragment
        return Fragment.of(dump(old.value))

    def run(self, old: Spot | None, new: Spot | None, now: Spot) -> None:
        """Take back the step from `old` to `new` at `now`; None stands for an empty collection."""
        if old and new and old.doc.source(old.node) == new.doc.source(new.node):
            return
        kinds = {spot.node.kind for spot in (old, new, now) if spot and spot.value}
        filled = old and new and not old.value and self._is_ours(new, now)
        whole = self._entry(now) or (filled and now.holder)
        if not whole and kinds == {"map"}:
            self._mapping(old, new, now)
        elif not whole and kinds == {"list"}:
            self._sequence(old, new, now)
        elif old and new and self._is_ours(new, now):
            self._note_comments(new, now)
            fragment = self._fragment(old)
            if (given := now.get("id")) and not new.get("id") and not old.get("id"):
                fragment = with_ids(fragment, "id", [(fragment.spot, Fragment.at(given))])
            self.draft.rewrite(now, fragment)
        elif not (old and same(old.value, now.value)):
            raise self._clash(now)

    def _mapping(self, old: Spot | None, new: Spot | None, now: Spot) -> None:
        was = _own_pairs(old)
        ours = _own_pairs(new)
        theirs = _own_pairs(now)
        doomed = []
        back = []
        for key, spot in ours.items():
            if key not in theirs:
                if key in was and not same(was[key].value, spot.value):
                    raise self._clash(now, f"lost {key}")
            elif key in was:
                self.run(was[key], spot, theirs[key])
            elif self._is_ours(spot, theirs[key]):
                self._note_comments(spot, theirs[key])
                doomed.append(theirs[key])
            else:
                self.run(None, spot, theirs[key])
        order = list(was)
        for position, key in enumerate(order):
            if key in ours:
                continue
            if key in theirs:
                self.run(was[key], None, theirs[key])
                continue
            following = next((theirs[later] for later in order[position:] if later in theirs), None)
            back.append((key, was[key], following if following not in doomed else None))
        self._apply(now, doomed, back)

    def _sequence(self, old: Spot | None, new: Spot | None, now: Spot) -> None:
        was = _items(old)
        ours = _items(new)
        theirs = _items(now)
        earlier = _match(ours, was, by_position=True)
        later = _match(ours, theirs)
        doomed = []
        for position, spot in enumerate(ours):
            source = None
            if position in earlier:
                source = was[earlier[position]]
            if position not in later:
                if source and not same(source.value, spot.value):
                    raise self._clash(now, "lost or changed the same entry")
                if not source and len(later) < len(theirs) and not text_field(spot.value, "id"):
                    raise self._clash(now, "lost or changed the same entry")
            elif source:
                self.run(source, spot, theirs[later[position]])
            elif self._is_ours(spot, theirs[later[position]]):
                self._note_comments(spot, theirs[later[position]])
                doomed.append(theirs[later[position]])
            else:
                raise self._clash(theirs[later[position]])
        if not keeps_order(earlier):
            raise self._clash(now, "was edited, and the change moved entries")
        kept = {earlier[index]: theirs[later[index]] for index in earlier if index in later}
        self._apply(now, doomed, self._returning(was, earlier, kept, _unpaired(theirs, later)))

    def _returning(
        self, was: list[Spot], earlier: dict[int, int], kept: dict[int, Spot], strangers: list[Spot]
    ) -> list[tuple[Any, Spot, Spot | None]]:
        """The deleted items that nobody has put back, each with the item it stood before."""
        back: list[tuple[Any, Spot, Spot | None]] = []
        gone = sorted(set(range(len(was))) - set(earlier.values()))
        again = _match(_unpaired(was, earlier), strangers)
        for number, position in enumerate(gone):
            if number in again:
                if not self._is_ours(was[position], strangers[again[number]]):
                    raise self._clash(strangers[again[number]], "was made anew")
            else:
                following = next(
                    (kept[index] for index in range(position, len(was)) if index in kept), None
                )
                back.append((None, was[position], following))
        return back

    def _apply(
        self, now: Spot, doomed: list[Spot], back: list[tuple[Any, Spot, Spot | None]]
    ) -> None:
        if back and not now.node.children:
            text = "".join(f"{self._fragment(spot).entry(key)}\n" for key, spot, _ in back)
            self.draft.put(now, Fragment.of(text))
            return
        for key, spot, following in back:
            position = None
            if following:
                # In a mapping, the index is that of the value, which comes after its key.
                position = following.index if key is None else following.index - 1
            self.draft.add(now, key, self._fragment(spot), position)
        if doomed:
            self.draft.remove(*doomed)


def _unpaired(theirs: list[Spot], pairs: dict[int, int]) -> list[Spot]:
    """Their items that `_match` paired with none of ours."""
    paired = set(pairs.values())
    return [spot for position, spot in enumerate(theirs) if position not in paired]


def _items(spot: Spot | None) -> list[Spot]:
    return spot.items() if spot else []


def _own_pairs(spot: Spot | None) -> dict[Any, Spot]:
    if not spot or spot.node.kind != "map":
        return {}
    keys = spot.node.children[::2]
    return {key.value: spot.child(2 * number + 1) for number, key in enumerate(keys)}
