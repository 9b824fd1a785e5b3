"""Put a new device in the place of an old one."""

from collections.abc import Iterable

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.lost_entities import FOLLOWERS, name_of_source
from handrail_engine.editing.device_pairs import Pair, entities_of, pair_up
from handrail_engine.editing.move_device import DeviceMove, Swap
from handrail_engine.editing.move_references import Move
from handrail_engine.errors import RefusedError, UsageError
from handrail_engine.ha.entities import device_name, domain_of
from handrail_engine.home.registries import entries_of
from handrail_engine.protocol.devices import ReplaceDevice
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.references.source import Source
from handrail_engine.references.sources import collect
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some

from .assign import follows_device
from .devices import find_device
from .fields import assign
from .recorded_ids import recorded


@ReplaceDevice.handler
def replace(draft: Draft, request: ReplaceDevice) -> None:
    """Pair the entities, then move the references, the places and, where it can be, the ids."""
    swap = _swap(draft, request)
    draft.titles.append(f"Replace the device {device_name(swap.old)} with {device_name(swap.new)}")
    obstacles = {} if request.new_ids else _obstacles(draft, swap.pairs)
    # Either the references move to the new entity, or that is renamed to the old id.
    moves = {}
    renames = {}
    for old, new, _ in swap.pairs:
        if request.new_ids or old["id"] in obstacles:
            moves[old["entity_id"]] = new["entity_id"]
        else:
            renames[new["entity_id"]] = old["entity_id"]
    parked = _parking_ids(draft, renames.values())
    _show_pairs(draft, swap, parked, obstacles)
    DeviceMove(draft, swap, moves).plan(allow_partial=request.allow_partial, quiet=bool(renames))
    if renames:
        Move(draft, renames, renaming=True).plan(allow_partial=request.allow_partial, quiet=True)
    _move_places(draft, swap)
    if renames:
        _hand_over_ids(draft, renames, parked)


def _swap(draft: Draft, request: ReplaceDevice) -> Swap:
    home = draft.home
    known = draft.registries.need("device", "entity")
    old = find_device(known, request.old)
    new = find_device(known, request.new)
    if old is new:
        raise UsageError(f"{request.old} and {request.new} are the same device")
    if new["disabled_by"]:
        raise RefusedError(f"The device {device_name(new)} is disabled", "Enable it first.")
    old_entities = entities_of(home, known, old)
    new_entities = entities_of(home, known, new)
    pairs = pair_up((old, new), old_entities, new_entities, request.pairs)
    if old_entities and not pairs and not request.allow_partial:
        raise RefusedError(
            f"No entity of {device_name(old)} has a match on {device_name(new)}",
            "Name the matches with --pair OLD=NEW, or add --allow-partial.",
        )
    _require_enabled(pairs)
    paired = {pair.old["id"] for pair in pairs}
    unpaired = [entry for entry in old_entities if entry["id"] not in paired]
    entries = home.ha.call("config_entries/get")
    integrations = {entry["domain"] for entry in entries if entry["entry_id"] in entries_of(new)}
    return Swap(old, new, pairs, unpaired, integrations)


def _require_enabled(pairs: list[Pair]) -> None:
    """What has used a working entity must not come to use one without a state."""
    disabled = []
    for pair in pairs:
        if pair.new["disabled_by"] and pair.old["disabled_by"] not in ("user", "integration"):
            disabled.append(pair.new["entity_id"])  # noqa: PERF401
    if disabled:
        raise RefusedError(
            f"The new device has {some(disabled)} disabled, and the old one has not",
            f"Run `handrail ent enable {','.join(disabled)}` first, or disable the old ones.",
        )


def _obstacles(draft: Draft, pairs: list[Pair]) -> dict[str, str]:
    """Why a new entity cannot have the old one's id, by the old one's registry id."""
    home = draft.home
    sources = collect(home, draft.tree if home.has_files else None)
    followers: dict[str, Source] = {}
    for source in sources.items:
        if source.kind == "ui_helper" and source.domain in FOLLOWERS:
            followers |= dict.fromkeys((found.mention.id for found in source.found), source)
    hidden = [row["source"] for row in sources.skipped if row.get("domain") in FOLLOWERS]
    components = home.ha.call("get_config")["components"]
    obstacles = {}
    for old, new, _ in pairs:
        units = {_unit(draft, entry) for entry in (old, new)} - {None}
        if domain_of(old["entity_id"]) != domain_of(new["entity_id"]):
            obstacles[old["id"]] = "an entity keeps its domain"
        elif len(units) > 1:
            obstacles[old["id"]] = f"its unit is {_unit(draft, new)}, not {_unit(draft, old)}"
        elif follower := followers.get(old["entity_id"]):
            obstacles[old["id"]] = f"{name_of_source(follower)} would follow the old entity"
        elif hidden:
            obstacles[old["id"]] = f"{hidden[0]} might follow the old entity"
        elif "recorder" in components and "history" not in components:
            obstacles[old["id"]] = "without `history:`, what is recorded cannot be read"
    return obstacles


def _unit(draft: Draft, entry: Json) -> object:
    state = draft.home.states.get(entry["entity_id"], {})
    return state.get("attributes", {}).get("unit_of_measurement")


def _parking_ids(draft: Draft, entity_ids: Iterable[str]) -> dict[str, str]:
    """An id for each old entity that gives its own away. Nothing has, or has had, that id."""
    taken = draft.registries["entity"].keys() | draft.home.states.keys() | draft.new_entities
    parked = {}
    for entity_id in entity_ids:
        free = f"{entity_id}_replaced"
        number = 1
        while free in taken or recorded(draft.home.ha, [free]):
            number += 1
            free = f"{entity_id}_replaced_{number}"
        parked[entity_id] = free
        taken.add(free)
    return parked


def _show_pairs(
    draft: Draft, swap: Swap, parked: dict[str, str], obstacles: dict[str, str]
) -> None:
    rows = []
    for old, new, by in swap.pairs:
        old_id = old["entity_id"]
        rows.append(
            {"old": old_id, "new": new["entity_id"], "by": by, "takes_id": old_id in parked}
        )
        if old_id in parked:
            effect = f"takes over its id and history; the old one becomes {parked[old_id]}"
        else:
            effect = "keeps its own id and history"
        draft.notes.append(f"{old_id} -> {new['entity_id']} ({by}), which {effect}.")
        if obstacle := obstacles.get(old["id"]):
            draft.warn("history_stays", f"{new['entity_id']} cannot become {old_id}: {obstacle}.")
        if (new["capabilities"] or {}).get("state_class") in ("total", "total_increasing"):
            message = "A meter or a statistic may count the step between the two readings of"
            draft.warn("meter_step", f"{message} {old_id} and {new['entity_id']}.")
    unpaired = [entry["entity_id"] for entry in swap.unpaired]
    if unpaired:
        draft.warn("unpaired", f"No match on the new device: {', '.join(unpaired)}.")
    draft.details["pairs"] = rows
    draft.details["unpaired"] = unpaired


def _move_places(draft: Draft, swap: Swap) -> None:
    """Areas and labels are targets too, so the old device must lose them."""
    rows = draft.registries["entity"]
    entities = [(rows[old["entity_id"]], rows[new["entity_id"]]) for old, new, _ in swap.pairs]
    placeable = []
    for old, new in entities:
        if not follows_device(new):
            placeable.append((old, new))
        elif old["area_id"]:
            message = (
                f"{new['entity_id']} follows its device, so it is not put in {old['area_id']}."
            )
            draft.warn("left_out", message)
    _move_areas(draft, "device", [(swap.old, swap.new)])
    _move_areas(draft, "entity", placeable)
    _move_labels(draft, "device", [(swap.old, swap.new)])
    _move_labels(draft, "entity", entities)


def _move_areas(draft: Draft, kind: str, rows: Iterable[tuple[Json, Json]]) -> None:
    values = []
    for old, new in rows:
        if old["area_id"]:
            values += [(new, old["area_id"]), (old, None)]
    assign(draft, kind, "area_id", values)


def _move_labels(draft: Draft, kind: str, rows: Iterable[tuple[Json, Json]]) -> None:
    values: list[tuple[Json, list[str]]] = []
    for old, new in rows:
        values += [(new, sorted({*old["labels"], *new["labels"]})), (old, [])]
    assign(draft, kind, "labels", values)


def _hand_over_ids(draft: Draft, renames: dict[str, str], parked: dict[str, str]) -> None:
    """Rename the old entities out of the way, and the new ones into their place.

    History is kept by entity id, and follows a rename unless the recorder knows the new id. So it
    is first told of the ids that either entity will leave for, now or in an undo.
    """
    rows = draft.registries["entity"]
    leaving_for = renames | {parking_id: old_id for old_id, parking_id in parked.items()}
    before = draft.read(ResourceName.RECORDED_IDS, leaving_for)
    staying = recorded(draft.home.ha, parked)
    after = {name: before[name] or owner in staying for name, owner in leaving_for.items()}
    label = "which entity ids have history"
    draft.write(ResourceName.RECORDED_IDS, leaving_for, after, label=label, before=before)
    for moves in (parked, renames):
        assign(draft, "entity", "entity_id", [(rows[old], new) for old, new in moves.items()])
        draft.writes[-1].key["leaves_history"] = True
        rows.update({new: rows.pop(old) for old, new in moves.items()})
