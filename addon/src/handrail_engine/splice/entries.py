"""Replacing and deleting whole entries, and giving ids to those without."""

import re
from collections.abc import Container, Iterable
from typing import Any

from handrail_engine.errors import ConflictError, RefusedError, UsageError
from handrail_engine.tree.entries import (
    ID_FIELDS,
    Entry,
    display_name,
    template_entities,
    template_key,
    text_field,
)
from handrail_engine.tree.fragment import Fragment, clean
from handrail_engine.tree.snapshot import Tree
from handrail_engine.tree.spot import Spot
from handrail_engine.tree.values import quote, same, slug, words
from handrail_engine.util.syntax import PART_KEYS

from .paste import Pasted, add_id, entries_in, is_block, with_ids
from .proof import TextEdit, prove, require, require_own
from .splicer import Splicer

TRIGGER_KEYS = frozenset(PART_KEYS["triggers"])


def fresh_id(name: str, fallback: str, taken: Container[str | None], *, free: bool = False) -> str:
    """A key made from a name, numbered if need be. A `free` id may be in any alphabet."""
    foreign = free and not re.search("[a-z]", slug(name))
    base = (words(name) if foreign else slug(name))[:60].rstrip("_") or fallback
    candidate = base
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{base}_{number}"
    return candidate


def taken_ids(entries: Iterable[Entry]) -> set[str | None]:
    """What a generated id must differ from."""
    taken: set[str | None] = set()
    for entry in entries:
        if entry.key is not None:
            taken.update((entry.key, entry.id))
    return taken


def require_free(tree: Tree, kind: str, domain: str, key: str | None) -> None:
    """Refuse an id that another entry has."""
    if key is None:
        return
    for entry in tree.entries(kind):
        if (entry.domain, entry.key) == (domain, key):
            raise RefusedError(
                f"{kind} {entry.id} already exists at {entry.place}",
                "Use `apply` to change it, or choose another id.",
                code="exists",
            )


def changed_id(entry: Entry, new: str | None) -> RefusedError:
    """The refusal to give an entry another identity."""
    return RefusedError(
        f"that would change the id of {entry.id} to {new}" if new else f"{entry.id} needs its id",
        "Home Assistant would take it for a different entity. Keep the id, or create and delete.",
    )


def finish(tree: Tree, entry: Entry, draft: Splicer, notes: Iterable[str] = ()) -> TextEdit:
    """Prove an edit inside an entry, which must leave all entries in their places."""
    edit, after = prove(tree, [draft])
    if not edit.files:
        return TextEdit()
    old = tree.entries(entry.kind)
    new = after.entries(entry.kind)
    require(len(old) == len(new), entry.id)
    result = new[position(tree, entry)]
    if result.key != entry.key:
        if entry.key is not None:
            raise changed_id(entry, result.key)
        require_free(tree, entry.kind, result.domain, result.key)
    if entry.kind == "helper" and entry.section.package and result.slot.value == {}:
        raise RefusedError(
            f"Home Assistant drops a helper in a package that is just {{}}: {entry.id}"
        )
    return TextEdit(edit.files, [*notes, *edit.notes], [result.id])


def position(tree: Tree, entry: Entry) -> int:
    """An entry's place among those of its kind, provided that its file has not changed."""
    for index, other in enumerate(tree.entries(entry.kind)):
        here = other.slot.node.start == entry.slot.node.start
        if here and other.id == entry.id and other.slot.doc.name == entry.slot.doc.name:
            if other.slot.doc.text == entry.slot.doc.text:
                return index
            break
    raise ConflictError(f"{entry.file} has changed since {entry.id} was read")


def _own_id(entry: Entry) -> Fragment | None:
    """The entry's id as it is spelled."""
    spot = None
    if entry.key is not None:
        spot = entry.slot.get(ID_FIELDS[entry.kind])
    return Fragment.at(spot.follow()) if spot else None


def replace(tree: Tree, entry: Entry, text: str) -> TextEdit:
    """Give an entry new text. A template entity also takes a whole block."""
    if clean(text).strip("\n") in {entry.text.strip("\n"), entry.block_text.strip("\n")}:
        return TextEdit()
    pasted = _only(entry, entries_in(entry.kind, text))
    fragment = pasted.fragment
    if entry.block_slot and entry.block_slot is not entry.slot and is_block(fragment.root.value):
        entities = list(template_entities(fragment.spot))
        old = entry.block_slot
        shared = len(list(template_entities(old))) > 1
        if not (shared and len(entities) == 1 and len(fragment.root.value) == 1):
            return _replace_block(tree, entry, old.included(), fragment)
        if entities[0][0] != entry.domain:
            raise changed_id(entry, f"a {entities[0][0]}")
        fragment = Fragment.at(entities[0][1])
    if entry.kind == "template" and not is_block(fragment.root.value):
        require_entity(fragment.root.value)
    field = ID_FIELDS.get(entry.kind)
    given = None
    if field:
        given = text_field(fragment.root.value, field)
    # `id: 17` for `id: "17"` names the same entry, but Home Assistant insists on a string.
    retyped = given is not None and given == entry.key and type(fragment.root.value[field]) is int
    if field and (given is None or retyped) and (own := _own_id(entry)):
        fragment = with_ids(fragment, field, [(fragment.spot, own)])
    if entry.kind == "helper" and fragment.root.value == {}:
        fragment = Fragment.of("")
    if _is_restated(text, fragment, entry.spot):
        return TextEdit()
    require_own(tree, entry.spot)
    draft = Splicer(entry.spot.doc)
    draft.rewrite(entry.spot, fragment)
    return finish(tree, entry, draft)


def _is_restated(text: str, fragment: Fragment, spot: Spot) -> bool:
    """Whether the text is JSON for what is stored, which is no reason to lose the comments."""
    return clean(text).lstrip().startswith(("{", "[")) and same(fragment.root.value, spot.value)


def require_entity(value: Any) -> None:
    """Refuse triggers written inside a template entity, where Home Assistant rejects them."""
    if isinstance(value, dict) and value.keys() & TRIGGER_KEYS:
        raise UsageError(
            "triggers belong to a template block, not to an entity",
            "Write `triggers:` and, beside it, `sensor:` (or another domain) with the entity.",
        )


def _only(entry: Entry, entries: list[Pasted]) -> Pasted:
    if len(entries) != 1:
        raise UsageError(f"the text holds {len(entries)} entries; {entry.id} takes exactly one")
    pasted = entries[0]
    if pasted.key not in {None, entry.key} or pasted.domain not in {None, entry.domain}:
        raise changed_id(entry, ".".join(filter(None, [pasted.domain, pasted.key])))
    return pasted


def _identity(entry: Entry) -> tuple[str, str | None]:
    return entry.domain, entry.key


def _replace_block(tree: Tree, entry: Entry, block: Spot, fragment: Fragment) -> TextEdit:
    require_own(tree, block)
    entries = tree.entries("template")
    own_block = entries[position(tree, entry)].block_slot
    members = [other for other in entries if other.block_slot is own_block]
    ids = _inherited_ids(members, fragment)
    draft = Splicer(block.doc)
    draft.rewrite(block, with_ids(fragment, "unique_id", ids))
    edit, after = prove(tree, [draft])
    if not edit.files:
        return TextEdit()
    first = position(tree, members[0])
    now = after.entries("template")
    results = now[first : first + len(members) + len(now) - len(entries)]
    _require_members_kept(tree, members, results)
    results.sort(key=lambda result: _identity(result) != _identity(entry))
    result_ids = [result.id for result in results]
    if len(results) > 1:
        edit.notes.append(f"The block holds {', '.join(result_ids)}.")
    return TextEdit(edit.files, edit.notes, result_ids)


def _inherited_ids(members: list[Entry], block: Fragment) -> list[tuple[Spot, str | Fragment]]:
    """For each entity of a new block that has no id, that of the old member it stands for."""
    entities = list(template_entities(block.spot))
    given = {template_key(block.root.value, spot.value) for _, spot in entities}
    is_sole = len(entities) == len(members) == 1
    ids: list[tuple[Spot, str | Fragment]] = []
    for domain, spot in entities:
        if text_field(spot.value, "unique_id") is not None:
            continue
        name = display_name("template", spot.value)
        for member in members:
            is_free = member.domain == domain and member.key not in given
            if is_free and (is_sole or member.name == name):
                if own := _own_id(member):
                    given.add(member.key)
                    ids.append((spot, own))
                break
    return ids


def _require_members_kept(tree: Tree, members: list[Entry], results: list[Entry]) -> None:
    """Refuse a new block that drops an entity, or adds one under an id that is in use."""
    kept = set(map(_identity, results))
    lost = [old.id for old in members if old.key is not None and _identity(old) not in kept]
    if lost or len(results) < len(members):
        raise RefusedError(
            f"the new block leaves out {', '.join(lost) or 'an entity'}, or changes its id",
            "Keep each entity with its unique_id; `delete` removes one.",
        )
    for domain, key in kept - set(map(_identity, members)):
        require_free(tree, "template", domain, key)


def _doomed(entry: Entry) -> Spot:
    """What must go with an entry so that no husk is left."""
    block = entry.block_slot
    if block is None or block is entry.slot:
        return entry.slot
    entities = list(template_entities(block))
    # An included list may stand empty: the include is the home's wiring, not the entity's.
    wired = entry.slot.doc is not block.included().doc
    if len(entities) == 1 and (not wired or block.value.keys() - {entry.domain}):
        return block
    if sum(domain == entry.domain for domain, _ in entities) == 1 and not wired:
        return block.pairs()[entry.domain]
    return entry.slot


def remove(tree: Tree, entry: Entry, block: Spot | None = None) -> tuple[TextEdit, Tree]:
    """Take an entry's text out, or that of its whole block."""
    spot = block or _doomed(entry)
    require_own(tree, spot)
    draft = Splicer(spot.doc)
    if spot is entry.section.spot and (top := spot.included()) is not spot:
        require_own(tree, top)
        draft = Splicer(top.doc)
        draft.put(top, Fragment.of("[]"))
        return prove(tree, [draft])
    if spot.holder:
        draft.remove(spot)
        return prove(tree, [draft])
    if spot.parent and spot.parent.node.tag in {"!include_dir_list", "!include_dir_named"}:
        return prove(tree, [], {spot.doc.name: None})
    raise RefusedError(f"{entry.id} cannot be taken out of {spot.doc.name}")


def delete(tree: Tree, entry: Entry) -> TextEdit:
    """Remove an entry; with a template block's last entity, the block goes too."""
    index = position(tree, entry)
    edit, after = remove(tree, entry)
    notes = []
    if left := sorted(tree.files.keys() - after.files.keys() - edit.files.keys()):
        notes.append(f"No longer included, but left in place: {', '.join(left)}.")
    others = len(tree.entries(entry.kind)) - 1
    now = after.entries(entry.kind)
    if len(now) > others:
        back = next((other for other in now if _identity(other) == _identity(entry)), now[index])
        notes.append(f"An earlier definition of {entry.id}, at {back.place}, comes back to life.")
        now.remove(back)
    require(len(now) == others, f"the neighbours of {entry.id}")
    return TextEdit(edit.files, [*edit.notes, *notes], [entry.id])


def assign_ids(tree: Tree, kind: str) -> TextEdit:
    """Give an id, made from its name, to each entry that has none."""
    entries = tree.entries(kind)
    field = ID_FIELDS.get(kind, "")
    taken = taken_ids(entries)
    notes = []
    drafts: dict[str, Splicer] = {}
    wanted: dict[int, str] = {}
    for index, entry in enumerate(entries):
        if entry.key is not None:
            continue
        spot = entry.spot
        try:
            require_own(tree, spot.follow())
        except RefusedError as error:
            notes.append(f"{entry.id} gets no id: {error.message}.")
            continue
        wanted[index] = fresh_id(entry.name, entry.domain, taken, free=True)
        taken.add(wanted[index])
        draft = drafts.setdefault(entry.file, Splicer(spot.doc))
        add_id(draft, spot, field, Fragment.of(quote(wanted[index])))
    edit, after = prove(tree, drafts.values())
    for draft in drafts.values():
        notes += draft.notes
    now = after.entries(kind)
    require(len(now) == len(entries), f"each {kind}")
    for index, (old, new) in enumerate(zip(entries, now, strict=True)):
        intended = old.slot.value | {field: wanted[index]} if index in wanted else old.slot.value
        require(new.slot.value == intended, old.id)
    return TextEdit(edit.files, notes, [now[number].id for number in wanted])
