"""A place in the tree, and the way from it through aliases, merge keys and includes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .document import HAS_INCLUDE, Document, Node
from .loader import Link, Loader
from .values import MERGE, Step


@dataclass(frozen=True, slots=True)
class Scalar:
    """A key or a single value; `start:end` is its place in the text of `tree.document(file)`."""

    file: str
    line: int
    path: tuple[Step, ...]
    start: int
    end: int
    value: Any
    is_key: bool
    style: str
    # Reached through an alias or a merge key, so the same text has other paths too.
    borrowed: bool


@dataclass(slots=True, eq=False, repr=False)
class Spot:
    """A node together with the way that led to it."""

    doc: Document
    node: Node
    # Without a loader, includes are not followed.
    loader: Loader | None = None
    # The list or mapping that holds the node, or the alias or include that led to it.
    parent: "Spot | None" = None
    # The node's position among its parent's children; -1 after an alias or an include.
    index: int = -1
    borrowed: bool = False

    @property
    def value(self) -> Any:
        """The plain data here. Shared with the parse cache: never modify it."""
        if self.loader:
            return self.loader.value(self.doc, self.node)
        return self.node.value

    @property
    def link(self) -> Link | None:
        """What the include tag here stands for, if this is one."""
        if self.loader:
            return self.loader.links.get(self.node)
        return None

    @property
    def holder(self) -> "Spot | None":
        """The list or mapping that the node is written in; None at the top of a file."""
        return self.parent if self.index >= 0 else None

    @property
    def key(self) -> Node | None:
        """The key that the node is the value of."""
        holder = self.holder
        if holder and holder.node.kind == "map":
            return holder.node.children[self.index - 1]
        return None

    @property
    def line(self) -> int:
        """The line of the node's key, or else of the node."""
        return self.doc.line(self.key or self.node)

    def child(self, index: int) -> "Spot":
        """One of the node's children as written."""
        return Spot(self.doc, self.node.children[index], self.loader, self, index, self.borrowed)

    def lineage(self) -> Iterator["Spot"]:
        """The spot and each one before it, back to the top of the tree."""
        spot: Spot | None = self
        while spot:
            yield spot
            spot = spot.parent

    def files(self) -> list[tuple[str, "Spot"]]:
        """The top of each file that the include here brings in, with the file's bare name."""
        tops = []
        if link := self.link:
            for name, doc in link.parts:
                tops.append((name, Spot(doc, doc.root, self.loader, self, -1, self.borrowed)))
        return tops

    def file_names(self) -> Iterator[str]:
        """The file of this spot, and each that is included at or under it."""
        yield self.doc.name
        for link in self.links():
            for _, document in link.parts:
                yield document.name

    def links(self) -> Iterator[Link]:
        """What each include at or under this spot stands for."""
        if not self.node.flags & HAS_INCLUDE:
            return
        if self.node.kind == "alias":
            parts = [self.follow()]
        elif self.link:
            yield self.link
            parts = [top for _, top in self.files()]
        else:
            parts = [self.child(index) for index in range(len(self.node.children))]
        for part in parts:
            yield from part.links()

    def included(self) -> "Spot":
        """The spot behind any `!include` tags here."""
        link = self.link
        if link and link.tag == "!include" and link.parts:
            return self.files()[0][1].included()
        return self

    def follow(self) -> "Spot":
        """The spot behind any aliases and `!include` tags here."""
        spot = self.included()
        if spot.node.kind == "alias" and (target := spot.doc.anchors.get(spot.node.anchor or "")):
            return Spot(spot.doc, target, self.loader, spot, borrowed=True).follow()
        return spot

    def items(self) -> list["Spot"]:
        """The items of the list here, wherever each is written."""
        spot = self.follow()
        if spot.node.kind == "list":
            return [spot.child(index) for index in range(len(spot.node.children))]
        if spot.node.tag == "!include_dir_list":
            return [top for _, top in spot.files()]
        items = []
        if spot.node.tag == "!include_dir_merge_list":
            for _, top in spot.files():
                items += top.items()
        return items

    def one_or_many(self) -> list["Spot"]:
        """The items here, where Home Assistant takes a lone mapping for a list of one."""
        if self.value and isinstance(self.value, dict):
            return [self]
        return self.items()

    def definitions(self) -> list[tuple[Any, "Spot"]]:
        """The keys and values of the mapping here; of a repeated key, the last one counts."""
        spot = self.follow()
        if spot.node.tag == "!include_dir_named":
            return list(spot.files())
        if spot.node.tag == "!include_dir_merge_named":
            definitions = []
            for _, top in spot.files():
                definitions += top.definitions()
            return definitions
        if spot.node.kind != "map":
            return []
        merged: list[tuple[Any, Spot]] = []
        own = []
        for index in range(1, len(spot.node.children), 2):
            key = spot.node.children[index - 1].value
            value = spot.child(index)
            if key is MERGE:
                value.borrowed = True
                for source in reversed(value.items() or [value]):
                    merged += source.pairs().items()
            else:
                own.append((key, value))
        return merged + own

    def pairs(self) -> dict[Any, "Spot"]:
        """The mapping here as Home Assistant reads it."""
        return dict(self.definitions())

    def get(self, step: Any) -> "Spot | None":
        """The value of a key, or the item at an index; either may be given as text."""
        if isinstance(self.value, list):
            items = self.items()
            is_index = str(step).isdecimal() and len(str(step)) < 10
            if is_index and int(step) < len(items):
                return items[int(step)]
            return None
        pairs = self.pairs()
        if step in pairs:
            return pairs[step]
        # YAML reads keys such as `on` and `1` as a boolean and a number.
        for value in pairs.values():
            if value.key and value.doc.source(value.key) == str(step):
                return value
        return None

    def scalars(self, path: tuple[Step, ...] = ()) -> Iterator[Scalar]:
        """Every key and single value that counts, at or under this spot, through includes."""
        if isinstance(self.value, list):
            for index, item in enumerate(self.items()):
                yield from item.scalars((*path, index))
        elif isinstance(self.value, dict):
            for key, value in self.pairs().items():
                if value.key:
                    yield value.describe(value.key, (*path, key))
                yield from value.scalars((*path, key))
        else:
            spot = self.follow()
            yield spot.describe(spot.node, path)

    def describe(self, node: Node, path: tuple[Step, ...]) -> Scalar:
        """The spot's node, or its key, as a scalar at a path."""
        place = (self.doc.name, self.doc.line(node), path, node.start, node.end)
        return Scalar(*place, node.value, node is not self.node, node.style, self.borrowed)
