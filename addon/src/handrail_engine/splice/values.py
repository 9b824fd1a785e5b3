"""Setting and removing one value inside an entry."""

import re
from contextlib import suppress
from typing import Any

from handrail_engine.errors import LimitError, NotFoundError, RefusedError, UsageError
from handrail_engine.tree import limits
from handrail_engine.tree.entries import Entry, is_unread, synonym
from handrail_engine.tree.fragment import Fragment
from handrail_engine.tree.snapshot import Tree
from handrail_engine.tree.spot import Spot
from handrail_engine.tree.values import copy, dump, same
from handrail_engine.util.syntax import BLOCK_KEYS

from .entries import finish
from .proof import TextEdit, require_own
from .splicer import Splicer, UnprovedError
from .typed_values import readings

_APPEND = "+"
_STEP = re.compile(r"""\[(?:"([^"]+)"|'([^']+)'|([^\]]+))\]|"([^"]+)"|((?:\\.|[^.\[\\])+)""")


def _split(path: str) -> list[str]:
    steps = []
    at = 0
    while match := _STEP.match(path, at):
        steps.append(match[match.lastindex or 0].replace("\\.", "."))
        at = match.end()
        if at == len(path):
            if len(steps) > limits.NESTING:
                raise LimitError(f"the path is deeper than the limit of {limits.NESTING}")
            return steps
        if path[at] == ".":
            at += 1
    raise UsageError(f"{path!r} is not a path", "Join keys and indexes with dots: triggers.0.at")


def _child(spot: Spot, steps: list[str], *, top: bool) -> tuple[Spot | None, int]:
    """The child that the next steps name, and how many steps that takes."""
    if child := spot.get(steps[0]) or (top and spot.get(synonym(steps[0]))):
        return child, 1
    if isinstance(spot.value, dict):
        # A key may hold a dot itself, as the entity ids in a scene do.
        for count in range(2, len(steps) + 1):
            if child := spot.get(".".join(steps[:count])):
                return child, count
    return None, 0


def _walk(entry: Entry, path: str) -> tuple[list[Spot], list[str], list[str]]:
    """The spots on the path that exist, the steps left after them, and notes."""
    steps = _split(path)
    trail = [entry.slot]
    notes = []
    top = entry.kind == "automation"
    block = entry.block_slot
    first = steps[0]
    shared = first in BLOCK_KEYS or (first == "variables" and block and block.get(first))
    if block and shared and not entry.slot.get(first):
        trail = [block]
        top = True
        notes.append(f"{first} belongs to the whole block, so to every entity in it.")
    if entry.kind == "scene" and first == "entities" and len(steps) > 2 and "." not in steps[1]:
        steps[1:3] = [".".join(steps[1:3])]
    while steps:
        spot = trail[-1]
        child, used = _child(spot, steps, top=top)
        if child:
            trail.append(child)
            steps = steps[used:]
            top = False
        elif steps[0] == "0" and len(trail) > 1 and spot.key and _is_lone(spot.value):
            # Home Assistant takes a lone value for a list of one.
            steps = steps[1:]
        else:
            break
    return trail, steps, notes


def _is_lone(value: Any) -> bool:
    return bool(value) and not isinstance(value, list) and not is_unread(value)


def _keys(spot: Spot, steps: list[str], path: str) -> list[Any]:
    """The missing steps as keys, with None for a new list item."""
    value = spot.value
    if is_unread(value):
        raise RefusedError(f"{path} is behind {value}, which cannot be read")
    if isinstance(value, list):
        if steps[0] not in (_APPEND, str(len(value))):
            raise UsageError(
                f"{path}: {steps[0]} is not an index of this list of {len(value)}",
                f"Indexes start at 0; {_APPEND} appends.",
            )
        steps = ["0", *steps[1:]]
    elif not isinstance(value, dict | None):
        raise UsageError(f"{path}: there is a single value where {steps[0]} would go")
    elif value and steps[0].isdecimal():
        raise UsageError(f"{path}: there is a mapping here, not a list with an item {steps[0]}")
    return _keys_below(steps, path)


def _keys_below(steps: list[str], path: str) -> list[Any]:
    """Steps into what does not exist yet."""
    keys: list[str | None] = []
    for step in steps:
        if step in ("0", _APPEND):
            keys.append(None)
        elif step.isdecimal():
            raise UsageError(f"{path}: a new list starts at index 0, not {step}")
        else:
            keys.append(step)
    return keys


def _step_to(spot: Spot) -> Any:
    """The key or index that leads to a spot."""
    return spot.key.value if spot.key else spot.index


def _changed_copy(value: Any, path: list[Any], keys: list[Any], fragment: Fragment) -> Any:
    """A copy of a value with the fragment at the path, or under new `keys` there."""
    top = {path[0]: copy(value)}
    holder = top
    for step in path[:-1]:
        holder = holder[step]
    old = holder[path[-1]]
    new = fragment.under(*keys).root.shape()
    if keys and old:
        new = old + new if isinstance(old, list) else old | new
    holder[path[-1]] = new
    return top[path[0]]


def _override(tree: Tree, trail: list[Spot], keys: list[Any], fragment: Fragment) -> Splicer | None:
    """For a value that comes through `<<`, give the mapping a changed copy of its own."""
    at = next((number for number, spot in enumerate(trail) if spot.borrowed), 0)
    owner = trail[at - 1].included()
    rest = trail[at:]
    if not at or owner.node.kind != "map" or any(spot.doc is not owner.doc for spot in rest):
        return None
    require_own(tree, owner)
    path = list(map(_step_to, rest))
    if keys or len(path) > 1:
        if keys and rest[-1].follow().node.tag:
            return None
        fragment = Fragment.of(dump(_changed_copy(rest[0].node.value, path, keys, fragment)))
    draft = Splicer(owner.doc)
    draft.add(owner, path[0], fragment)
    draft.notes.append(f"{path[0]} came through <<; the entry now has its own.")
    return draft


def _set(tree: Tree, trail: list[Spot], keys: list[Any], fragment: Fragment) -> Splicer:
    if draft := _override(tree, trail, keys, fragment):
        return draft
    target = trail[-1].follow() if keys else trail[-1]
    require_own(tree, target)
    draft = Splicer(target.doc)
    if not keys:
        anchor = target.node.anchor if target.node.kind != "alias" else None
        draft.put(target, fragment.anchored(anchor))
    elif target.link:
        raise RefusedError(
            f"that is the folder {target.node.value.value}; add a file to it instead"
        )
    else:
        draft.add(target, keys[0], fragment.under(*keys[1:]))
    return draft


def _last_key(entry: Entry, path: str) -> str:
    """The key that tells how to read a value typed for this path."""
    keys = [step for step in _split(path) if step != _APPEND and not step.isdecimal()]
    name = keys[-1] if keys else ""
    if entry.domain == "input_boolean" and name == "initial":
        return "initial_state"
    return name


def set_value(tree: Tree, entry: Entry, path: str, value_text: str) -> TextEdit:
    """Change or add one value, keeping the entry's comments and style."""
    trail, missing, notes = _walk(entry, path)
    spot = trail[-1]
    if missing[:1] == [_APPEND] and _is_lone(spot.value):
        return _append_to_lone(tree, entry, path, value_text)
    keys = _keys(spot, missing, path) if missing else []
    name = _last_key(entry, path)
    *preferred, last = readings(value_text, name, None if missing else spot, spot.doc)
    if not missing and (
        same(last.root.value, spot.value) or same(last.root.shape(), spot.node.shape())
    ):
        return TextEdit()
    for fragment in preferred:
        try:
            return finish(tree, entry, _set(tree, trail, keys, fragment), notes)
        except UnprovedError:
            continue
    return finish(tree, entry, _set(tree, trail, keys, last), notes)


def _append_to_lone(tree: Tree, entry: Entry, path: str, value_text: str) -> TextEdit:
    """Home Assistant takes a lone value for a list of one, which now has to be spelled out."""
    trail, missing, notes = _walk(entry, path)
    spot = trail[-1]
    if len(trail) == 1 or not spot.key:
        raise UsageError(f"{path}: there is no list here to append to")
    if spot.link or spot.node.anchor:
        raise RefusedError(
            f"{path}: this single value is shared, so it is not made a list",
            "Set the whole list instead.",
        )
    keys = _keys_below(missing, path)
    first = Fragment.at(spot).under(None)
    *preferred, last = readings(value_text, _last_key(entry, path), None, spot.doc)

    def with_second(second: Fragment) -> TextEdit:
        both = Fragment.of(f"{first.text}\n{second.under(*keys).text}")
        return finish(tree, entry, _set(tree, trail, [], both), notes)

    for fragment in preferred:
        with suppress(UnprovedError):
            return with_second(fragment)
    return with_second(last)


def unset_value(tree: Tree, entry: Entry, path: str) -> TextEdit:
    """Remove one key or list item."""
    trail, missing, notes = _walk(entry, path)
    spot = trail[-1]
    if missing:
        hint = ""
        if isinstance(spot.value, dict) and (known := ", ".join(map(str, spot.value))):
            hint = f"The keys there are: {known}."
        raise NotFoundError(f"{entry.id} has no {path}", hint)
    require_own(tree, spot)
    holder = spot.holder
    draft = Splicer(spot.doc)
    if not holder:
        raise RefusedError(f"{path} is the whole of {spot.doc.name}; remove that file instead")
    doomed = [spot]
    if spot.key:
        # Of a repeated key every copy must go, or the one before it would count.
        named = [value for key, value in holder.definitions() if key == spot.key.value]
        doomed = [value for value in named if not value.borrowed]
        if len(named) > len(doomed):
            notes.append(f"{path} now takes the value that << brings in.")
    if entry.kind == "helper" and holder.node is entry.spot.node and len(holder.value) == 1:
        draft.put(holder, Fragment.of(""))
    else:
        draft.remove(*doomed)
    return finish(tree, entry, draft, notes)
