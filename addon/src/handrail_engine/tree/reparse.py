"""Parses a new version of a long file by reading again only the entries that differ."""

from bisect import bisect_left

from handrail_engine.errors import HandrailError

from . import layout, limits
from .document import HAS_ALIAS, Document, Kind, Node, assemble
from .lazy import moved
from .parser import parse
from .spot import Spot


def _shared(one: str, other: str) -> int:
    """The length of the start that two texts have in common."""
    low = 0
    high = min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        if one[low:middle] == other[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low


def _is_simple(doc: Document) -> bool:
    """Whether each top-level entry means the same without the others."""
    root = doc.root
    return root.is_block and not (
        root.tag or root.flags & HAS_ALIAS or doc.anchors or doc.duplicates
    )


def _has_odd_breaks(text: str) -> bool:
    """Whether YAML ends a line at something other than a line feed, where the text is cut."""
    return text.count("\r") > text.count("\r\n") or any(mark in text for mark in "\x85\u2028\u2029")


def reparse(old: Document, text: str) -> Document | None:
    """What `parse` would give for the text; None if only a full parse can tell.

    The stretch that is parsed begins and ends with an unchanged entry. If the last of them is
    found in its place, the parser has come through the change in the state that it had before.
    """
    if _has_odd_breaks(old.text) or not _is_simple(old):
        return None
    top = Spot(old, old.root)
    children = old.root.children
    width = 2 if old.root.kind == "map" else 1
    count = len(children) // width
    by = len(text) - len(old.text)

    def line_of(entry: int) -> int:
        if entry >= count:
            return len(old.text)
        return old.line_start(layout.opening(top.child((entry + 1) * width - 1)))

    head = _shared(old.text, text)
    tail = len(old.text) - _shared(old.text[head:][::-1], text[head:][::-1])
    first = max(0, bisect_left(range(count), head, key=line_of) - 2)
    last = min(count, bisect_left(range(count), tail + 1, key=line_of) + 1)
    start = line_of(first) if first else 0
    try:
        part = parse(text[start : line_of(last) + by], old.name)
    except HandrailError:
        return None
    if not _is_simple(part) or part.root.kind != old.root.kind:
        return None
    middle = moved(part.root.children, start)
    old_last = children[last * width - 1]
    new_last = middle[-1]
    if last < count and (new_last.start, new_last.end) != (old_last.start + by, old_last.end + by):
        return None
    nodes = [*children[: first * width], *middle, *moved(children[last * width :], by)]
    root_start = old.root.start
    if first == 0:
        root_start = part.root.start
    root = _root(old.root.kind, root_start, nodes)
    if len(root.value) * width != len(nodes) or root.size > limits.VALUES:
        return None
    return Document(old.name, text, root)


def _root(kind: Kind, start: int, children: list[Node]) -> Node:
    value = assemble(kind, (child.value for child in children))
    root = Node(kind, start, children[-1].end, value)
    root.adopt(children)
    return root
