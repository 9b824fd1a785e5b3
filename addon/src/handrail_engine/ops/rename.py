"""Rename entities together with their references, or move only the references."""

from collections.abc import Callable
from typing import Any

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.resource import Resource, Store
from handrail_engine.editing.move_references import Move
from handrail_engine.errors import AmbiguousError, NotFoundError, RefusedError, UsageError
from handrail_engine.home import Home
from handrail_engine.protocol.rename import RenameEntities, ReplaceReferences
from handrail_engine.protocol.requests import PolicyKind
from handrail_engine.references import ENTITY_ID
from handrail_engine.util.json import Json
from handrail_engine.util.names import pick

from .fields import assign

_MAX_ID = 255
# Each unknown id costs a search for near ones.
_MOST_FAULTS = 200


class Person(Resource):
    """Key: a stored person's id. Value: their trackers."""

    policy_kind = PolicyKind.REGISTRY

    def read(self, home: Home, key: str) -> Any:
        """Find them in the collection."""
        for person in home.ha.call("person/list")["storage"]:
            if person["id"] == key:
                return {"device_trackers": person.get("device_trackers", [])}
        return None

    def store(self, home: Home, key: Any) -> Store:  # noqa: ARG002
        """The persons."""
        return Store("person")

    def write(self, home: Home, key: str, before: Any, after: Json) -> str:  # noqa: ARG002
        """Update them."""
        home.ha.call("person/update", person_id=key, **after)
        return key


class Energy(Resource):
    """Value: the energy dashboard's settings."""

    policy_kind = PolicyKind.REGISTRY

    def read(self, home: Home, key: str) -> Any:  # noqa: ARG002
        """Ask for them."""
        return home.ha.send("energy/get_prefs").result_or(None, "not_found")

    def store(self, home: Home, key: Any) -> Store:  # noqa: ARG002
        """The energy settings."""
        return Store("energy")

    def write(self, home: Home, key: str, before: Json, after: Json) -> str:
        """Save the parts that differ."""
        due = {part: value for part, value in after.items() if value != before.get(part)}
        home.ha.call("energy/save_prefs", **due)
        return key


def _new_id(old: str, text: str) -> str:
    new = text.strip().lower()
    if "." not in new:
        new = f"{old.partition('.')[0]}.{new}"
    if not ENTITY_ID.fullmatch(new) or "__" in new or len(new) > _MAX_ID:
        raise UsageError(
            f"{text!r} is not an entity id",
            "Use a-z, 0-9 and single _. For the display name, see `handrail ent set-name`.",
        )
    return new


def _title(verb: str, word: str, moves: dict[str, str]) -> str:
    (old, new), *more = moves.items()
    return f"{verb} {len(moves)} entities" if more else f"{verb} {old} {word} {new}"


@RenameEntities.handler
def entities(draft: Draft, request: RenameEntities) -> None:
    """Give entities new ids, and move every reference to them."""
    rows = draft.registries["entity"]
    states = draft.home.states
    moves: dict[str, str] = {}
    given: dict[str, str] = {}
    taken = rows.keys() | states.keys() | draft.new_entities

    def add(target: str, wanted: str) -> None:
        old = draft.registries.find("entity", target)["entity_id"]
        if (new := _new_id(old, wanted)) == old:
            return
        if old in moves:
            raise UsageError(f"{old} is given two new ids: {moves[old]} and {new}")
        if new.partition(".")[0] != old.partition(".")[0]:
            raise UsageError(f"{old} cannot become {new}: an entity keeps its domain")
        if new in given:
            raise RefusedError(f"{new} is taken: it is also the new id of {given[new]}")
        if new in taken:
            hint = "To point references at it, use `handrail ref replace`."
            if states.get(new, {}).get("attributes", {}).get("restored"):
                hint = f"It is a ghost: `handrail ent purge {new}` frees it."
            raise RefusedError(f"{new} is taken", hint)
        moves[old] = new
        given[new] = old

    _for_each_pair(request.pairs, add)
    if not moves:
        return
    draft.titles.append(_title("Rename", "to", moves))
    Move(draft, moves, renaming=True).plan(allow_partial=request.allow_partial)
    _note_keys(draft, moves)
    # Last, so that a failure elsewhere never makes the entity vanish and return.
    assign(draft, "entity", "entity_id", [(rows[old], new) for old, new in moves.items()])
    rows.update({new: rows.pop(old) for old, new in moves.items()})


def _for_each_pair(pairs: list[tuple[str, str]], add: Callable[[str, str], None]) -> None:
    """Try every row of a map, and raise what is wrong with all of them at once."""
    faults = []
    for old, new in pairs:
        try:
            add(old, new)
        except (UsageError, NotFoundError, AmbiguousError, RefusedError) as error:
            faults.append((old, new, error))
        if len(faults) == _MOST_FAULTS:
            break
    if len(faults) == 1:
        raise faults[0][2]
    if not faults:
        return
    lines = [f"{old} -> {new}: {error.message}" for old, new, error in faults]
    count = f"At least {len(faults)}" if len(faults) == _MOST_FAULTS else len(faults)
    raise UsageError(
        "\n".join([f"{count} of the {len(pairs)} pairs cannot be used:", *lines]),
        "Nothing was changed.",
        code="bad_rows",
        rows=[{"old": old, "new": new, **error.to_json()} for old, new, error in faults],
    )


def _note_keys(draft: Draft, moves: dict[str, str]) -> None:
    """Say where the files alone would no longer give an entity the id that they use for it."""
    if not draft.home.has_files:
        return
    running = draft.home.running
    for entry in [*draft.tree.entries("helper"), *draft.tree.entries("script")]:
        new = moves.get(running.entity_id(entry) or "")
        from_key = f"{entry.domain}.{entry.key}"
        if new and new != from_key:
            draft.warn(
                "depends_on_registry",
                f"The files now depend on HA's entity registry: {new} keeps the key `{entry.key}`"
                f" ({entry.place}), so a home set up from them alone would call it {from_key}.",
            )


@ReplaceReferences.handler
def references(draft: Draft, request: ReplaceReferences) -> None:
    """Point the references to some entities, which may be gone, at others that exist."""
    states = draft.home.states if draft.home.online else {}
    moves = _replacements(draft, states, request)
    if not moves:
        return
    draft.titles.append(_title("Replace", "with", moves))
    move = Move(draft, moves, renaming=False)
    move.plan(allow_partial=request.allow_partial)
    if not move.moved and not move.stuck and not any(old in states for old in moves):
        raise NotFoundError(f"Nothing is called, or refers to, {next(iter(moves))}")


def _replacements(
    draft: Draft, states: dict[str, Json], request: ReplaceReferences
) -> dict[str, str]:
    """The new id for each old one, with names resolved and the pairs of equals left out."""
    names: dict[str, str | None] = dict.fromkeys(draft.new_entities)
    for entity_id, state in states.items():
        if not state["attributes"].get("restored"):
            names[entity_id] = state["attributes"].get("friendly_name")

    def existing(text: str) -> str:
        if text in names:
            return text
        return pick("entity", text, names, lambda key: [key, names[key]])

    moves: dict[str, str] = {}

    def add(target: str, wanted: str) -> None:
        old = target.strip().lower()
        if not ENTITY_ID.fullmatch(old):
            old = existing(target)
        new = existing(wanted) if draft.home.online else _new_id(old, wanted)
        if moves.setdefault(old, new) != new:
            raise UsageError(f"{old} is given two replacements: {moves[old]} and {new}")

    _for_each_pair(request.pairs, add)
    return {old: new for old, new in moves.items() if old != new}


PERSON = Person()
ENERGY = Energy()
