"""Nodes whose children are made when somebody first asks for them. Of most, nobody does."""

import threading
from array import array
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from .document import Node

_MAKING = threading.RLock()


class _Lazy(Node):
    __slots__ = ()

    def __init__(self, node: Node, by: int = 0) -> None:
        self.kind = node.kind
        self.start = node.start + by
        self.end = node.end + by
        self.value = node.value
        self.style = node.style
        self.tag = node.tag
        self.anchor = node.anchor
        self.flags = node.flags
        self.size = node.size
        self.height = node.height

    def _make_children(self) -> list[Node]:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name != "children":
            raise AttributeError(name)
        # Nodes are told apart by identity, so two threads must not each make their own.
        with _MAKING:
            try:
                return object.__getattribute__(self, name)
            except AttributeError:
                self.children = self._make_children()
        return self.children


class _Moved(_Lazy):
    """A node at another offset."""

    __slots__ = ("by", "origin")
    by: int
    origin: Node

    def __init__(self, node: Node, by: int) -> None:
        super().__init__(node, by)
        if type(node) is _Moved:
            self.origin = node.origin
            self.by = node.by + by
        else:
            self.origin = node
            self.by = by

    def _make_children(self) -> list[Node]:
        return moved(self.origin.children, self.by)


class _Packed(_Lazy):
    """A mapping of bare scalars. Their nodes would take several times the room of its value."""

    __slots__ = ("offsets", "styles")
    # Each child's start and end, in turn.
    offsets: "array[int]"
    styles: tuple[str, ...]

    def _make_children(self) -> list[Node]:
        children = []
        for index, value in enumerate(chain.from_iterable(self.value.items())):
            start = self.offsets[2 * index]
            end = self.offsets[2 * index + 1]
            children.append(Node("scalar", start, end, value, self.styles[index]))
        return children


def moved(nodes: Sequence[Node], by: int) -> list[Node]:
    """The nodes as they stand once the text before them has grown by so much."""
    if by:
        return [_Moved(node, by) for node in nodes]
    return list(nodes)


def packed(mapping: Node) -> Node:
    """A mapping in less room, if its value says all about its children but where they are."""
    children = mapping.children
    is_flat = mapping.height == 1 and not mapping.flags and not mapping.anchor
    if not is_flat or len(mapping.value) * 2 != len(children):
        return mapping
    offsets: list[int] = []
    styles = []
    for child in children:
        if child.tag or child.anchor:
            return mapping
        offsets += (child.start, child.end)
        styles.append(child.style)
    node = _Packed(mapping)
    node.offsets = array("I", offsets)
    node.styles = _shared(tuple(styles))
    return node


@lru_cache(maxsize=256)
def _shared(styles: tuple[str, ...]) -> tuple[str, ...]:
    return styles
