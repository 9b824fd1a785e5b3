"""Moving an entry to another file, with its comments."""

import re
from collections import Counter

from handrail_engine.errors import RefusedError
from handrail_engine.tree import layout
from handrail_engine.tree.entries import ID_FIELDS, KINDS, Entry, integration, template_entities
from handrail_engine.tree.entries import TEMPLATE_DOMAINS as DOMAINS
from handrail_engine.tree.fragment import Fragment
from handrail_engine.tree.snapshot import Tree
from handrail_engine.tree.spot import Spot

from .entries import position, remove
from .includes import with_includes_from
from .placement import Placement
from .proof import TextEdit, prove, require, require_own

# A line such as `#####` or `# -----` marks a banner, which is about the file or a part of it.
_RULE = re.compile(r"#[ #=*_~-]{7,}$")
# HA's own editor writes these, and drops their comments.
EDITOR_FILES = ("automations.yaml", "scripts.yaml", "scenes.yaml")


def move(tree: Tree, entry: Entry, into: str) -> TextEdit:
    """Take an entry out of its file, and put its text into another."""
    into = tree.folder.resolve(into)
    if into == entry.file:
        return TextEdit()
    slot, notes = _what_moves(entry)
    spot = slot.included()
    require_own(tree, slot)
    start, end = comments_above(spot)
    fragment = _text_of(spot, start, end, into)
    if entry.kind == "template" and slot is not entry.block_slot:
        fragment = fragment.under(entry.domain, None)
    without = _taken_out(tree, entry, (start, end), whole_block=slot is entry.block_slot)
    if not spot.holder and without.read(spot.doc.name) is not None:
        notes.append(f"{spot.doc.name} stays, but no longer holds it.")
    key = None if entry.kind in ID_FIELDS else entry.key
    placement = Placement(without, integration(entry), key, fragment, entry.id)
    placement.into(into)
    edit, after = prove(without, placement.drafts)
    require(_meanings(after) == _meanings(tree), entry.id)
    if entry.file in EDITOR_FILES:
        notes.append(f"HA's own editor changes only what is in {entry.file}.")
    files = {}
    for name in {*tree.files, *after.files}:
        if after.read(name) != tree.read(name):
            files[name] = after.read(name)
    return TextEdit(files, [*notes, *placement.notes, *edit.notes], [entry.id])


def _what_moves(entry: Entry) -> tuple[Spot, list[str]]:
    """The entry, or its template block if it has that to itself or takes anything from it."""
    block = entry.block_slot
    if block is None:
        return entry.slot, []
    others = len(list(template_entities(block))) - 1
    if not block.value.keys() <= set(DOMAINS):
        return block, ["The others in its block move too, as they share it."] if others > 0 else []
    is_in_one_file = entry.slot.doc is block.included().doc
    return (block if is_in_one_file and not others else entry.slot), []


def comments_above(spot: Spot) -> tuple[int, int]:
    """The stretch of comment lines that stands right above a node and is about it."""
    doc = spot.doc
    opening = layout.opening(spot)
    end = doc.line_start(opening)
    if not spot.holder:
        return 0, end
    if not layout.starts_line(doc, opening):
        return end, end
    floor = 0
    previous = spot.index - (2 if spot.key else 1)
    if previous >= 0:
        floor = layout.extent(spot.holder.child(previous))
    start = end
    while start > floor:
        above = doc.line_start(start - 1)
        line = doc.text[above:start].strip()
        if above < floor or not line.startswith("#"):
            break
        if _RULE.match(line) and previous < 0:
            break
        start = above
    return start, end


def _text_of(spot: Spot, start: int, end: int, into: str) -> Fragment:
    """The node's text with all its comments, as it must read in the new file."""
    doc = spot.doc
    body_start, body_end = layout.body(spot)
    lead = re.findall(r"#[^\r\n]*", doc.text[start:end])
    if spot.holder:
        lead += re.findall(r"#[^\r\n]*", doc.text[layout.after_marker(spot) : body_start])
        after = doc.text[body_end : layout.extent(spot)]
    else:
        after = doc.text[body_end:]
    if not layout.in_flow(spot):
        lead += re.findall(r"#[^\r\n]*", after)
    text = "".join(f"{comment}\n" for comment in lead) + layout.text_of(spot)
    fragment = Fragment.of(text)
    if strangers := {alias.anchor for alias in fragment.doc.aliases} - fragment.doc.anchors.keys():
        names = ", ".join(f"*{name}" for name in sorted(map(str, strangers)))
        raise RefusedError(
            f"it uses {names}, and an anchor reaches only within {doc.name}",
            "First write the value out in its place.",
        )
    return with_includes_from(fragment, doc.name, into)


def _taken_out(tree: Tree, entry: Entry, comments: tuple[int, int], *, whole_block: bool) -> Tree:
    """The tree without the entry and the comments above it."""
    index = position(tree, entry)
    slot = entry.block_slot if whole_block and entry.block_slot else entry.slot
    doc = slot.included().doc
    start, end = comments
    if start < end and slot.included().holder:
        tree = tree.after({doc.name: (doc.bom + doc.text[:start] + doc.text[end:]).encode()})
    entry = tree.entries(entry.kind)[index]
    _, after = remove(tree, entry, entry.block_slot if whole_block else None)
    return after


def _meanings(tree: Tree) -> Counter[str]:
    """Every entry as HA reads it, wherever it stands."""
    meanings = Counter[str]()
    for kind in KINDS:
        for entry in tree.entries(kind):
            shared = entry.block_slot.value if entry.block_slot else {}
            shared = {key: value for key, value in shared.items() if key not in DOMAINS}
            meanings[repr([entry.domain, entry.key, entry.slot.value or None, shared])] += 1
    return meanings
