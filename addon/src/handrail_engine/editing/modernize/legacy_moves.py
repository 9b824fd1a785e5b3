"""Moves legacy template entities under `template:`."""

import posixpath
from collections.abc import Callable, Collection
from dataclasses import dataclass

from handrail_engine.errors import HandrailError
from handrail_engine.splice.placement import Placement
from handrail_engine.splice.proof import prove, require, require_own
from handrail_engine.splice.splicer import Splicer
from handrail_engine.tree import Document, Entry, Node, Spot, Tag, Tree, layout
from handrail_engine.tree.entries import text_field
from handrail_engine.tree.fragment import Fragment
from handrail_engine.tree.legacy import LegacyBlock, LegacyEntity, legacy_blocks
from handrail_engine.tree.values import same, slug
from handrail_engine.util.masking import leaves

from .legacy_fields import block_fault, entity_fault, modern_value
from .legacy_removal import own_files, remove_moved, stretch
from .legacy_text import entity_list, missing_comments
from .outcome import Outcome

# Whether an entity is asked for.
Wanted = Callable[[LegacyBlock, LegacyEntity], bool]


@dataclass
class _Move:
    """The entities that leave one block. `number` finds the block again in a later tree."""

    number: int
    block: LegacyBlock
    entities: list[LegacyEntity]

    @property
    def is_whole(self) -> bool:
        return len(self.entities) == len(self.block.entities())


def move_legacy(outcome: Outcome, wanted: Wanted, taken: Callable[[LegacyEntity], bool]) -> None:
    """Move the wanted entities. `taken` says whether something else has come to have one's id."""
    tree = outcome.tree
    moves = _choose(outcome, wanted, taken)
    while True:
        _spare_anchors(outcome, moves)
        trial = Outcome(tree, outcome.secrets)
        failed = [move for move in moves if not _try_to_add(trial, outcome, move)]
        if not failed:
            break
        moves = [move for move in moves if move not in failed]
    if not moves:
        return
    outcome.files.update(trial.files)
    outcome.notes += trial.notes
    outcome.tree = trial.tree
    remove_moved(outcome, {move.number: _object_ids(move) for move in moves})
    entries = outcome.tree.entries("template")
    for move in moves:
        for entity in move.entities:
            outcome.moved.append((entity.entity_id, _entry_of(entries, entity)))
            _note(outcome, entity)


def _object_ids(move: _Move) -> set[str | None]:
    return {entity.object_id for entity in move.entities}


def _choose(outcome: Outcome, wanted: Wanted, taken: Callable[[LegacyEntity], bool]) -> list[_Move]:
    """The entities that have an exact modern form; the others are named."""
    places = _defined(outcome.tree)
    moves = []
    for number, block in enumerate(legacy_blocks(outcome.tree)):
        asked = [entity for entity in block.entities() if wanted(block, entity)]
        if fault := block_fault(block):
            whole = LegacyEntity(block.domain, None, None, block.slot)
            if asked or wanted(block, whole):
                outcome.leave(block.slot.included(), f"a template {block.domain} block", fault)
            continue
        move = _Move(number, block, [])
        for entity in asked:
            name = (entity.domain, entity.unique_id or entity.entity_id)
            fault = entity_fault(entity) or _sharing_fault(outcome.tree, entity)
            if name in places and entity.unique_id:
                fault = f"it is also defined at {places[name]}; delete one of the two"
            elif name in places:
                fault = (
                    f"its id is also defined at {places[name]}; delete one of the two if they"
                    " are the same, or else give the other a `default_entity_id` of its own"
                )
            elif taken(entity):
                fault = "another entity has that id now; rename that, or delete this one"
            if fault:
                outcome.leave(entity.slot, entity.entity_id, fault)
            else:
                move.entities.append(entity)
                places[name] = "an earlier legacy block"
        moves.append(move)
    return moves


def _defined(tree: Tree) -> dict[tuple[str, str], str]:
    """Where the modern entities are, by domain and by unique id or likely entity id."""
    places = {}
    for entry in tree.entries("template"):
        likely = text_field(entry.slot.value, "default_entity_id")
        places[entry.domain, likely or f"{entry.domain}.{slug(entry.name)}"] = entry.place
        if entry.key:
            places[entry.domain, entry.key] = entry.place
    return places


def _sharing_fault(tree: Tree, entity: LegacyEntity) -> str:
    try:
        require_own(tree, entity.slot.included())
    except HandrailError as error:
        return error.message
    return ""


def _spare_anchors(outcome: Outcome, moves: list[_Move]) -> None:
    """Take out of the moves each entity with an anchor that something which stays still uses."""
    while holding := _holder_of_needed_anchor(moves):
        move, entity, alias = holding
        place = f"line {entity.slot.doc.line(alias)}"
        reason = f"its anchor &{alias.anchor} is used by something that stays ({place})"
        outcome.leave(entity.slot, entity.entity_id, reason)
        move.entities.remove(entity)
    moves[:] = [move for move in moves if move.entities]


def _holder_of_needed_anchor(moves: list[_Move]) -> tuple[_Move, LegacyEntity, Node] | None:
    going: list[tuple[Spot, _Move, LegacyEntity]] = []
    for move in moves:
        going += [(entity.slot.included(), move, entity) for entity in move.entities]
        if move.entities and move.is_whole:
            going.append((move.block.slot.included(), move, move.entities[0]))
    for spot, move, entity in going:
        doc = spot.doc
        for alias in doc.aliases:
            if not _holds(spot, doc, doc.anchors[alias.anchor or ""]):
                continue
            if not any(_holds(other, doc, alias) for other, _, _ in going):
                return move, entity, alias
    return None


def _holds(spot: Spot, doc: Document, node: Node) -> bool:
    return spot.doc is doc and spot.node.start <= node.start < spot.node.end


def _try_to_add(trial: Outcome, outcome: Outcome, move: _Move) -> bool:
    """Write a block's entities in their new place, or name them as left in `outcome`."""
    try:
        _add(trial, move)
    except HandrailError as error:
        for entity in move.entities:
            outcome.leave(entity.slot, entity.entity_id, error.message)
        return False
    return True


def _add(trial: Outcome, move: _Move) -> None:
    tree = trial.tree
    block = legacy_blocks(tree)[move.number]
    if block.item:
        destination = block.item.follow().doc.name
        drafts = [_beside(tree, block, _item(move, destination))]
    else:
        # A trial with an empty item tells in which file the real one will be.
        probe = _place(tree, block, move, Fragment.of(f"{block.domain}: []"))
        destination = probe.drafts[-1].doc.name
        placement = _place(tree, block, move, _item(move, destination))
        drafts = placement.drafts
        trial.notes += placement.notes
    edit, after = prove(tree, drafts)
    entries = after.entries("template")
    count = len(tree.entries("template")) + len(move.entities)
    require(len(entries) == count, "the other template entities")
    for entity in move.entities:
        _entry_of(entries, entity)
        _require_same_secrets(trial, entity, destination)
    trial.take(edit, after)


def _item(move: _Move, destination: str) -> Fragment:
    """The item for `template:`, with every comment that goes away with the old text."""
    block = move.block
    text = f"{block.domain}:\n{layout.indent(entity_list(move.entities, destination), 2)}"
    kept = Fragment.of(text).doc
    lead = ""
    if move.is_whole and block.slot.holder:
        lead = missing_comments(block.slot.doc, *stretch(block.slot), kept)
    for doc in own_files(block, move.entities):
        lead += missing_comments(doc, 0, len(doc.text), kept)
    return Fragment.of(lead + text)


def _beside(tree: Tree, block: LegacyBlock, item: Fragment) -> Splicer:
    """Add the entities to the item under `template:` whose `sensors:` they come from."""
    assert block.item  # noqa: S101
    holder = block.item.follow()
    lead, _ = item.split_lead()
    listed = item.spot.pairs()[block.domain]
    modern = holder.pairs().get(block.domain)
    if modern is None:
        draft = Splicer(holder.doc)
        entities = Fragment.of(lead + layout.text_of(listed))
        draft.add(holder, block.domain, entities, block.slot.index - 1)
        return draft
    modern = modern.follow()
    require_own(tree, modern)
    require(modern.doc is holder.doc and not modern.link, f"`{block.domain}:` beside it")
    present = layout.text_of(modern)
    if not modern.node.is_block:
        present = "".join(f"- {modern.doc.source(each.node)}\n" for each in modern.one_or_many())
    elif modern.node.kind == "map":
        present = Fragment.at(modern).entry(None) + "\n"
    draft = Splicer(modern.doc)
    draft.rewrite(modern, Fragment.of(present + lead + layout.text_of(listed)))
    return draft


def _place(tree: Tree, block: LegacyBlock, move: _Move, item: Fragment) -> Placement:
    """An item stays in its file if that can have `template:`, and else goes where new ones go."""
    section = block.section
    file = block.slot.doc.name
    stem = slug(posixpath.splitext(posixpath.basename(file))[0])
    placement = Placement(tree, "template", None, item, stem)
    home = section.spot.holder
    beside = [each for each in tree.sections("template") if each.package == section.package]
    if home is None or section.file != file:
        placement.choose()
    elif not beside:
        is_emptied = move.is_whole and len(section.spot.one_or_many()) == 1
        position = section.spot.index - 1 if is_emptied else None
        placement.drafts.append(Splicer(home.doc))
        placement.drafts[0].add(home, "template", item.under(None), position)
    elif any(each.file == file and not each.spot.link for each in beside):
        placement.into(file)
    else:
        placement.choose()
    return placement


def _entry_of(entries: list[Entry], entity: LegacyEntity) -> Entry:
    """The modern entry that means exactly what a legacy entity meant."""
    wanted = modern_value(entity)
    identity = (entity.domain, entity.unique_id)
    alike = [entry for entry in entries if (entry.domain, entry.key) == identity]
    fitting = [entry for entry in alike if same(entry.slot.value, wanted)]
    require(bool(fitting), entity.entity_id)
    return fitting[0]


def _require_same_secrets(outcome: Outcome, entity: LegacyEntity, destination: str) -> None:
    """A `!secret` is looked up from the folder of its file upwards."""
    source = entity.slot.follow()
    for leaf in leaves(source.node.value):
        if isinstance(leaf, Tag) and leaf.name == "!secret":
            files = [file for file, names in outcome.secrets.items() if leaf.value in names]
            is_same = _nearest(files, source.doc.name) == _nearest(files, destination)
            require(is_same, f"`{leaf}` from {destination}")


def _nearest(secrets_files: Collection[str], file: str) -> str:
    above = [name for name in secrets_files if file.startswith(name.removesuffix("secrets.yaml"))]
    return max(above, key=len, default="")


def _note(outcome: Outcome, entity: LegacyEntity) -> None:
    settings = entity.slot.value
    if "friendly_name" in settings and "friendly_name_template" in settings:
        outcome.notes.append(
            f"{entity.entity_id} loses its `friendly_name_template`, which Core 2026.4 ignores"
            " beside a `friendly_name`."
        )
    if entity.slot.included().node.shape() != entity.slot.included().node.value:
        outcome.notes.append(f"What {entity.entity_id} took from anchors is now written out.")
