"""The text of legacy template entities in the modern form, with their comments and quoting."""

import re
from collections.abc import Iterator

from handrail_engine.splice.includes import with_includes_from
from handrail_engine.splice.splicer import Splicer
from handrail_engine.tree import Document, Spot, dump, layout
from handrail_engine.tree.document import HAS_ALIAS
from handrail_engine.tree.fragment import Fragment
from handrail_engine.tree.legacy import LegacyEntity
from handrail_engine.tree.values import MERGE, quote

from .legacy_fields import added_fields, modern_key

_ANCHOR = re.compile(r"(?:!\S*\s+)?(&[^\s,\[\]{}]+[ \t]*)")
_CHOMPING = re.compile(r"(?:[&!]\S*\s+)*[|>]\d?([+-]?)")


def entity_list(entities: list[LegacyEntity], destination: str) -> str:
    """The entities as list items for the file `destination`, each under its comments."""
    items = []
    for entity in entities:
        lead = ""
        if entity.object_id is not None:
            lead = _lead(entity.slot)
        settings = _modern(entity, destination)
        own = entity.slot.included()
        lead += missing_comments(own.doc, *layout.body(own), settings.doc)
        items.append(lead + settings.entry(None) + "\n")
    return "".join(items).lstrip("\n")


def missing_comments(doc: Document, start: int, end: int, kept: Document) -> str:
    """The comments in a stretch of a file that a new text lacks, a line each."""
    missing = layout.comments(doc, start, end) - layout.comments(kept)
    ordered = sorted(missing, key=lambda comment: (doc.text.index(comment, start), comment))
    return "".join(f"{comment}\n" for comment in ordered)


def gap_start(spot: Spot) -> int:
    """Where the comments and blank lines above a pair or an item begin."""
    doc = spot.doc
    opening = layout.opening(spot)
    if not spot.holder or not layout.starts_line(doc, opening):
        return opening
    previous = spot.index - (2 if spot.key else 1)
    floor = layout.extent(spot.holder.child(previous)) if previous >= 0 else 0
    start = doc.line_start(opening)
    while start > floor:
        above = doc.line_start(start - 1)
        line = doc.text[above:start].strip()
        if above < floor or (line and not line.startswith("#")):
            break
        start = above
    return start


def _lead(slot: Spot) -> str:
    """The comments and blank lines above an entity's key, and the comment beside it."""
    doc = slot.doc
    opening = layout.opening(slot)
    lines = [line.strip() for line in doc.text[gap_start(slot) : opening].split("\n")[:-1]]
    if slot.key and not layout.in_flow(slot):
        start, end = layout.body(slot)
        around = f"{doc.text[slot.key.end : start]}\n{doc.text[end : layout.extent(slot)]}"
        lines += map(str.strip, re.findall("#.*", around))
    return "".join(f"{line}\n" for line in lines)


def _modern(entity: LegacyEntity, destination: str) -> Fragment:
    settings = entity.slot.value
    source = entity.slot.follow()
    fragment = with_includes_from(_written_out(source), source.doc.name, destination)
    for key in settings:
        draft = Splicer(fragment.doc)
        spots = [spot for name, spot in fragment.spot.definitions() if name == key]
        new_key = modern_key(key, settings)
        if new_key is None:
            draft.remove(*spots)
        elif new_key != key:
            for spot in spots:
                rename_key(draft, spot, new_key)
        fragment = Fragment.of(draft.text())
    for key, value in reversed(added_fields(entity).items()):
        fragment = _with_first(fragment, key, value)
    return fragment


def _with_first(mapping: Fragment, key: str, value: str) -> Fragment:
    if mapping.root.is_block:
        return Fragment.of(f"{key}: {quote(value)}\n{mapping.text}\n")
    draft = Splicer(mapping.doc)
    draft.add(mapping.spot, key, Fragment.of(quote(value)), 0)
    return Fragment.of(draft.text())


def rename_key(draft: Splicer, spot: Spot, name: str) -> None:
    """Give the pair at a spot another key, quoted as the old one is."""
    assert spot.holder  # noqa: S101
    key = spot.holder.child(spot.index - 1)
    draft.put(key, Fragment.of(quote(name, key.node.style)))


def _written_out(spot: Spot) -> Fragment:
    """A value's text without anchors, and with what each alias stands for in its place."""
    fragment = _text_at(spot)
    if spot.node.flags & HAS_ALIAS:
        draft = Splicer(fragment.doc)
        _write_out(draft, fragment.spot, Spot(spot.doc, spot.node))
        fragment = _with_merged(Fragment.of(draft.text()), Spot(spot.doc, spot.node))
    draft = Splicer(fragment.doc)
    for node in fragment.doc.anchors.values():
        if anchor := _ANCHOR.match(fragment.doc.text, node.start):
            start, end = anchor.span(1)
            if not fragment.doc.text[end : fragment.doc.line_end(end)]:
                start = len(fragment.doc.text[:start].rstrip(" "))
            draft.splice(start, end, "")
    return Fragment.of(draft.text().lstrip("\n"))


def _text_at(spot: Spot) -> Fragment:
    """A value's text, which means the same when more lines follow it."""
    fragment = Fragment.at(spot)
    text = fragment.doc.text
    if layout.ends_open(spot.doc, spot.node):
        header = _CHOMPING.match(text, fragment.root.last_leaf().start)
        assert header  # noqa: S101
        text = f"{text[: header.start(1)]}-{text[header.end(1) :]}"
    return Fragment.of(text)


def _write_out(draft: Splicer, copy: Spot, original: Spot) -> None:
    """Replace the aliases under `copy`, but for its own merge keys, by what `original` has."""
    for index, child in enumerate(original.node.children):
        place = original.child(index)
        is_merge = child.value is MERGE or (place.key and place.key.value is MERGE)
        if is_merge or not child.flags & HAS_ALIAS:
            continue
        if child.kind == "alias":
            draft.put(copy.child(index), _anchored_text(place))
        elif any(key.value is MERGE for key in child.children):
            draft.put(copy.child(index), _written_out(place))
        else:
            _write_out(draft, copy.child(index), place)


def _anchored_text(alias: Spot) -> Fragment:
    """The text that an alias or a merged value stands for."""
    node = alias.follow().node
    for spot in as_written(Spot(alias.doc, alias.doc.root), node.start):
        if spot.node is node:
            return _written_out(spot)
    return Fragment.of(dump(node.value))


def _with_merged(fragment: Fragment, original: Spot) -> Fragment:
    """A mapping with the pairs that its `<<` keys bring in, in place of those."""
    if not _merges(fragment):
        return fragment
    own = {key.value for key, _ in original.node.pairs()}
    for key, spot in original.pairs().items():
        if key not in own:
            draft = Splicer(fragment.doc)
            draft.add(fragment.spot, key, _anchored_text(spot), _merges(fragment)[0].index - 1)
            fragment = Fragment.of(draft.text())
    draft = Splicer(fragment.doc)
    draft.remove(*_merges(fragment))
    return Fragment.of(draft.text())


def _merges(mapping: Fragment) -> list[Spot]:
    keys = enumerate(mapping.root.children)
    return [mapping.spot.child(index + 1) for index, key in keys if key.value is MERGE]


def as_written(spot: Spot, offset: int | None = None) -> Iterator[Spot]:
    """A spot and all under it, without following anything; or only those around an offset."""
    yield spot
    for index, child in enumerate(spot.node.children):
        if offset is None or child.start <= offset <= child.end:
            yield from as_written(spot.child(index), offset)
