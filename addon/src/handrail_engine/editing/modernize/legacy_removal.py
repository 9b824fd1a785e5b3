"""Takes the legacy template entities that have been written anew out of their old place."""

from collections.abc import Mapping

from handrail_engine.splice.proof import prove
from handrail_engine.splice.splicer import Splicer
from handrail_engine.tree import Document, Node, Spot, Tree, layout
from handrail_engine.tree.legacy import LegacyBlock, LegacyEntity, legacy_blocks

from .legacy_text import gap_start
from .outcome import Outcome


def stretch(slot: Spot) -> tuple[int, int]:
    """A block's text, with the comments right above it unless they head the file."""
    doc = slot.doc
    opening = layout.opening(slot)
    start = gap_start(slot)
    if start == opening:
        return opening, layout.extent(slot)
    attached = doc.line_start(opening)
    while attached > start and doc.text[doc.line_start(attached - 1) : attached].strip():
        attached = doc.line_start(attached - 1)
    is_heading = not doc.text[:attached].strip("-\r\n")
    if is_heading or slot.key:
        attached = doc.line_start(opening)
    return attached, layout.extent(slot)


def own_files(block: LegacyBlock, entities: list[LegacyEntity]) -> list[Document]:
    """The files that hold nothing but these entities, or their block, and go with them."""
    apart = [entity.slot for entity in entities if entity.slot.link or not entity.slot.holder]
    docs = [slot.included().doc for slot in apart]
    if len(entities) == len(block.entities()):
        docs += [block.slot.included().doc, *(entity.slot.doc for entity in entities)]
        if block.slot.holder:
            docs = [doc for doc in docs if doc is not block.slot.doc]
    return list(dict.fromkeys(docs))


def remove_moved(outcome: Outcome, moved: Mapping[int, set[str | None]]) -> None:
    """Remove some entities, given by their block's number and their keys."""
    blocks = legacy_blocks(outcome.tree)
    # What goes from each list or mapping, and where the comments that went with it begin.
    going: dict[Node, list[tuple[Spot, int]]] = {}
    files: dict[str, bytes | None] = {}
    for number, object_ids in moved.items():
        block = blocks[number]
        entities = [entity for entity in block.entities() if entity.object_id in object_ids]
        files |= dict.fromkeys(doc.name for doc in own_files(block, entities))
        parts = [(entity.slot, gap_start(entity.slot)) for entity in entities]
        if len(entities) == len(block.entities()):
            parts = [(block.slot, stretch(block.slot)[0])]
        for spot, start in parts:
            if spot.holder:
                going.setdefault(spot.holder.node, []).append((spot, start))
    drafts: dict[str, Splicer] = {}
    for parts in going.values():
        doc = parts[0][0].doc
        _remove(drafts.setdefault(doc.name, Splicer(doc)), parts)
    outcome.take(*prove(outcome.tree, drafts.values(), files))
    _tidy(outcome, [blocks[number] for number in moved])


def _remove(draft: Splicer, parts: list[tuple[Spot, int]]) -> None:
    draft.remove(*(spot for spot, _ in parts))
    for spot, start in parts:
        doc = spot.doc
        line_start = doc.line_start(layout.opening(spot))
        if start >= line_start:
            continue
        following = doc.next_line(layout.extent(spot))
        is_spaced_after = not doc.text[following : doc.line_end(following)].strip()
        if is_spaced_after and not doc.text[gap_start(spot) : start].strip():
            draft.splice(gap_start(spot), start, "")
        draft.splice(start, line_start, "")


def _tidy(outcome: Outcome, blocks: list[LegacyBlock]) -> None:
    """Remove the keys and the files of a folder that are left with `[]` and no comment."""
    for block in blocks:
        tree = outcome.tree
        file = block.slot.doc.name
        for section in tree.sections(block.section.domain):
            spot = section.spot
            if (section.package, section.key) != (block.section.package, block.section.key):
                continue
            if _is_bare_key(spot):
                draft = Splicer(spot.doc)
                draft.remove(spot)
                outcome.take(*prove(tree, [draft]))
            elif _is_bare_file(tree, spot, file):
                outcome.take(*prove(tree, [], {file: None}))


def _is_bare_file(tree: Tree, section: Spot, file: str) -> bool:
    if section.follow().node.tag != "!include_dir_merge_list" or file not in tree.files:
        return False
    return tree.document(file).text.strip("-\r\n ") == "[]"


def _is_bare_key(spot: Spot) -> bool:
    if spot.value != [] or spot.node.kind != "list" or spot.node.anchor or not spot.holder:
        return False
    has_comment = "#" in spot.doc.text[layout.opening(spot) : layout.extent(spot)]
    return not has_comment and len(spot.holder.node.children) > 2
