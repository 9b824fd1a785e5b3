"""Puts one side's comments into a merged config, each with the part that it is about."""

from collections.abc import Container, Iterator
from typing import Any

from handrail_engine.errors import HandrailError
from handrail_engine.splice.moving import comments_above
from handrail_engine.splice.reshape import match_alike
from handrail_engine.splice.splicer import Splicer
from handrail_engine.tree import Document, Spot, layout
from handrail_engine.tree.document import Node

from .version import Version

# HA's editor saves these keys under their newer names.
_NEWER_KEYS = {
    "trigger": "triggers",
    "condition": "conditions",
    "action": "actions",
    "service": "action",
    "platform": "trigger",
    "data_template": "data",
}


def with_comments(
    merged: Version, side: Version, name: str, keep: Container[str], movable: Container[str] = ()
) -> Version:
    """`merged`, with the comments in `keep` that it lacks of one of a side's files.

    A comment in `movable` that stands above the wrong part goes to the right one.
    """
    source = side.document(name)
    target = merged.document(name)
    if source is None or target is None or "#" not in source.text:
        return merged
    partners = dict(_partners(Spot(source, source.root), Spot(target, target.root)))
    for key, entry in side.entries.items():
        if entry.file == name and key in merged.entries:
            partners.update(_partners(entry.spot, merged.entries[key].spot))
    carrier = _Carrier(source, target, keep, movable)
    carrier.carry(partners)
    try:
        texts = {file: draft.finish()[1].text for file, draft in carrier.drafts.items()}
    except HandrailError:
        return merged
    return merged.with_texts(texts) if texts else merged


class _Carrier:
    """`target` is what has become of the file `source`. An entry may be in another file by now."""

    def __init__(
        self, source: Document, target: Document, keep: Container[str], movable: Container[str]
    ) -> None:
        self._source = source
        self._target = target
        self._keep = keep
        self._movable = movable
        self._present: dict[str, set[str]] = {}
        self.drafts: dict[str, Splicer] = {}

    def carry(self, partners: dict[Node, Spot]) -> None:
        """Go through the source's lines. What is about a part that is gone is not carried."""
        doc = self._source
        outermost: dict[int, Spot] = {}
        innermost: dict[int, Spot] = {}
        for spot in _parts(Spot(doc, doc.root)):
            line = doc.line_start(layout.opening(spot))
            outermost.setdefault(line, spot)
            if spot.node in partners:
                innermost[line] = partners[spot.node]
        last_lines = set()
        end_of_parts = 0
        for line, spot in outermost.items():
            partner = partners.get(spot.node)
            if partner:
                self._above(spot, partner)
                self._beside(line, innermost[line])
            end = doc.line_end(spot.node.end)
            if partner and end not in last_lines:
                self._below(end, layout.extent(spot), partner)
            last_lines.add(end)
            end_of_parts = max(end_of_parts, layout.extent(spot))
        if lines := self._missing(end_of_parts, len(doc.text), self._target):
            text = self._target.text
            gap = "" if text.endswith("\n") else "\n"
            self._insert(self._target, len(text), gap + _block(lines, 0))

    def _above(self, spot: Spot, partner: Spot) -> None:
        lines = self._missing(*_stretch_above(spot), partner.doc)
        lines += self._take_misplaced(spot, partner)
        self._put_above(partner, lines)

    def _beside(self, line: int, partner: Spot) -> None:
        lines = self._missing(line, self._source.line_end(line), partner.doc)
        if not lines:
            return
        doc = partner.doc
        node = partner.node
        start = layout.opening(partner)
        end = doc.line_end(start)
        is_in_text = node.kind == "scalar" and not node.is_block_scalar and node.end > end
        if is_in_text or layout.comments(doc, start, end):
            self._put_above(partner, lines)
        else:
            self._insert(doc, end, f"  {lines[0]}")

    def _below(self, start: int, end: int, partner: Spot) -> None:
        if lines := self._missing(start, end, partner.doc):
            column = partner.doc.column(layout.opening(partner)) + 2
            text = _block(lines, column).removesuffix("\n")
            self._insert(partner.doc, layout.extent(partner), f"\n{text}")

    def _take_misplaced(self, spot: Spot, partner: Spot) -> list[str]:
        """Take a part's heading from where it was left, if the part has gone elsewhere."""
        start, end = comments_above(spot)
        heading = self._source.text[start:end]
        lines = [line.strip() for line in heading.splitlines()]
        if not lines or not all(line in self._movable for line in lines):
            return []
        if layout.comments(partner.doc, *_stretch_above(partner)).issuperset(lines):
            return []
        whole_lines = f"\n{heading}"
        text = f"\n{self._target.text}"
        if text.count(whole_lines) != 1 or f"\n{self._source.text}".count(whole_lines) != 1:
            return []
        at = text.index(whole_lines)
        self._draft(self._target).splice(at, at + len(heading), "")
        # The home's own `move` has taken the heading along.
        is_there = partner.doc is not self._target and self._has(partner.doc).issuperset(lines)
        return [] if is_there else lines

    def _missing(self, start: int, end: int, doc: Document) -> list[str]:
        """The comments in a stretch of the source that are to be kept, and have been lost."""
        text = self._source.text[start:end]
        if "#" not in text:
            return []
        lost = layout.comments(self._source, start, end) - self._has(doc) - self._has(self._target)
        return sorted((comment for comment in lost if comment in self._keep), key=text.index)

    def _has(self, doc: Document) -> set[str]:
        if doc.name not in self._present:
            self._present[doc.name] = layout.comments(doc)
        return self._present[doc.name]

    def _put_above(self, spot: Spot, lines: list[str]) -> None:
        if not lines:
            return
        doc = spot.doc
        start = doc.line_start(layout.opening(spot))
        line = doc.text[start : doc.line_end(start)]
        self._insert(doc, start, _block(lines, len(line) - len(line.lstrip(" "))))

    def _insert(self, doc: Document, at: int, text: str) -> None:
        self._draft(doc).splice(at, at, text)

    def _draft(self, doc: Document) -> Splicer:
        return self.drafts.setdefault(doc.name, Splicer(doc))


def _block(lines: list[str], column: int) -> str:
    return "".join(f"{' ' * column}{line}\n" for line in lines)


def _stretch_above(spot: Spot) -> tuple[int, int]:
    """The text between a part's line and whatever comes before it."""
    doc = spot.doc
    end = doc.line_start(layout.opening(spot))
    holder = spot.holder
    if holder is None:
        return 0, end
    previous = spot.index - (2 if spot.key else 1)
    if previous >= 0:
        return min(layout.extent(holder.child(previous)), end), end
    if holder.holder:
        return min(doc.line_end(layout.opening(holder)), end), end
    return 0, end


def _children(spot: Spot) -> list[Spot]:
    """The values of a mapping, or the items of a list."""
    first, stride = (1, 2) if spot.node.kind == "map" else (0, 1)
    return [spot.child(index) for index in range(first, len(spot.node.children), stride)]


def _parts(spot: Spot) -> Iterator[Spot]:
    """Every pair and item under a spot, in the order of the text."""
    for child in _children(spot):
        yield child
        yield from _parts(child)


def _partners(ours: Spot, theirs: Spot) -> Iterator[tuple[Node, Spot]]:
    """Our node and each of its parts, with its place in their version."""
    yield ours.node, theirs
    if ours.node.kind == "map" and theirs.node.kind == "list":
        # HA's editor makes a list of a lone trigger or step.
        position = match_alike([ours.node.value], theirs.node.value).get(0)
        if position is not None:
            theirs = theirs.child(position)
    if ours.node.kind != theirs.node.kind:
        return
    if ours.node.kind == "list":
        for one, other in match_alike(ours.node.value, theirs.node.value).items():
            yield from _partners(ours.child(one), theirs.child(other))
        return
    by_key = {_key(child): child for child in _children(theirs)}
    for child in _children(ours):
        key = _key(child)
        if partner := by_key.get(key) or by_key.get(_NEWER_KEYS.get(key)):
            yield from _partners(child, partner)


def _key(spot: Spot) -> Any:
    assert spot.key  # noqa: S101
    return spot.key.value
