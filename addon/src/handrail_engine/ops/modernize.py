"""Bring old syntax up to date."""

import posixpath
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

from handrail_engine.changes.draft import Draft
from handrail_engine.checks.legacy import loads_legacy
from handrail_engine.editing.find_entry import find_entry
from handrail_engine.editing.modernize.legacy_moves import move_legacy
from handrail_engine.editing.modernize.outcome import Outcome
from handrail_engine.editing.modernize.respelling import respell
from handrail_engine.errors import AmbiguousError, NotFoundError, RefusedError
from handrail_engine.home import Home
from handrail_engine.protocol.modernize import Modernize
from handrail_engine.tree import Entry, Tree
from handrail_engine.tree.entries import text_field
from handrail_engine.tree.legacy import LegacyBlock, LegacyEntity, legacy_blocks
from handrail_engine.util.prose import some

_KINDS = ("automation", "script", "template")


@Modernize.handler
def config(draft: Draft, request: Modernize) -> None:
    """Move legacy template entities, then rewrite old keys."""
    tree = draft.tree
    if fatal := [problem for problem in tree.skipped if problem.fatal]:
        raise RefusedError(f"The config cannot be read: {fatal[0]}", "Mend that file first.")
    target = request.target
    outcome = Outcome(tree, draft.home.folder.secrets())
    taken = _taken(draft.home, tree)
    if target is None:
        move_legacy(outcome, lambda _block, _entity: True, taken)
        respell(outcome, None)
    elif (file := posixpath.normpath(target)) in tree.files:
        move_legacy(outcome, lambda block, entity: file in _files(block, entity), taken)
        entries = [entry for entry in outcome.tree.entries_in_file(file) if entry.kind in _KINDS]
        respell(outcome, list(dict.fromkeys([*entries, *_moved(outcome)])))
    elif _names_legacy(tree, target):
        move_legacy(outcome, lambda block, entity: target in _names(block, entity), taken)
        respell(outcome, _moved(outcome))
    else:
        respell(outcome, [_entry(draft.home, tree, target)])
    draft.titles.append(f"Modernize {target or 'the config'}")
    draft.spares_idle = True
    draft.edit_files(outcome.files)
    _report(draft, outcome)
    if target is None:
        draft.warn("not_read", *[f"Not looked at: {problem}" for problem in tree.skipped])


def _moved(outcome: Outcome) -> list[Entry]:
    return [entry for _, entry in outcome.moved]


def _files(block: LegacyBlock, entity: LegacyEntity) -> set[str]:
    return {block.slot.included().doc.name, entity.slot.included().doc.name}


def _names(block: LegacyBlock, entity: LegacyEntity) -> set[str | None]:
    """What a legacy entity may be called. The place of its block names all in it."""
    places = {f"{spot.doc.name}:{spot.line}" for spot in (block.slot.included(), entity.slot)}
    name = text_field(entity.slot.value, "friendly_name") or text_field(entity.slot.value, "name")
    return {entity.entity_id, entity.object_id, entity.unique_id, name, *places}


def _names_legacy(tree: Tree, target: str) -> bool:
    for block in legacy_blocks(tree):
        if any(target in _names(block, entity) for entity in block.entities()):
            return True
    return False


def _entry(home: Home, tree: Tree, target: str) -> Entry:
    """The one automation, script or template entity in the files that has this name."""
    fitting = []
    for kind in _KINDS:
        with suppress(NotFoundError):
            fitting.append(find_entry(home, tree, kind, target))
    entries = [entry for entry in fitting if isinstance(entry, Entry)]
    if not entries:
        raise NotFoundError(
            f"No automation, script, template entity or loaded file is called {target}",
            "Search with `handrail find TEXT`, or name nothing to take the whole home.",
        )
    if len(entries) > 1:
        places = [entry.place for entry in entries]
        raise AmbiguousError(
            f"{target} fits {len(entries)} entries: {', '.join(places)}",
            "Name one by FILE:LINE.",
            candidates=places,
        )
    return entries[0]


def _taken(home: Home, tree: Tree) -> Callable[[LegacyEntity], bool]:
    """A test for whether an entity that no longer loads would come back under another id."""
    if not home.online or not legacy_blocks(tree) or loads_legacy(home):
        return lambda _entity: False
    in_use = home.states.keys() | {row["entity_id"] for row in home.registry}

    def is_taken(entity: LegacyEntity) -> bool:
        is_registered = (entity.domain, "template", entity.unique_id or "") in home.running.rows
        return not is_registered and entity.entity_id in in_use

    return is_taken


def _report(draft: Draft, outcome: Outcome) -> None:
    moved = [entity_id for entity_id, _ in outcome.moved]
    draft.new_entities.update(moved)
    if moved:
        draft.notes.append(f"Moves {some(moved)} under `template:`.")
    if outcome.keys:
        counts = [f"{count} `{key}`" for key, count in sorted(outcome.keys.items())]
        draft.notes.append(f"Updates old keys: {', '.join(counts)}.")
    draft.notes += outcome.notes
    draft.warn("not_modernized", *[f"Left as it is: {left}." for left in outcome.left])
    draft.details["converted"] = [*draft.details.get("converted", []), *moved]
    draft.details.setdefault("not_modernized", []).extend(map(asdict, outcome.left))
