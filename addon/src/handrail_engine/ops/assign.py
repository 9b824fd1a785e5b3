"""The registry settings of entities and devices, for one or for all that fit a filter."""

import shlex
from collections.abc import Sequence

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.expected import Expected
from handrail_engine.errors import RefusedError, RejectedError, UnreachableError, UsageError
from handrail_engine.home import Home
from handrail_engine.home.registries import is_glob, name_of
from handrail_engine.protocol.assign import (
    PurgeEntities,
    Removed,
    RemoveRegistryEntries,
    SetArea,
    SetEnabled,
    SetExposed,
    SetLabels,
    SetName,
)
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some

from .fields import EXPOSED, assign, send_all

_ASSISTANTS = {"assist": "conversation", "alexa": "cloud.alexa", "google": "cloud.google_assistant"}


def subject_of(kind: str, rows: Sequence[Json]) -> str:
    """What a title calls some rows."""
    if len(rows) == 1:
        return rows[0].get("entity_id") or f"the device {name_of(rows[0])}"
    return f"{len(rows)} {'entities' if kind == 'entity' else 'devices'}"


def _without(draft: Draft, target: str, rows: list[Json], odd: list[Json], why: str) -> list[Json]:
    """The rows without the `odd` ones, which cannot be changed. Only a glob may pass over them."""
    if not odd:
        return rows
    left_out = {row["id"]: row["entity_id"] for row in odd}
    message = f"{some(left_out.values())}: {why}"
    if not is_glob(target) or len(odd) == len(rows):
        raise RefusedError(message)
    draft.warn("left_out", f"Left out {message}.")
    return [row for row in rows if row["id"] not in left_out]


def _assign_all(
    draft: Draft, kind: str, field: str, rows: list[Json], value: object, *, undoable: bool = True
) -> None:
    assign(draft, kind, field, [(row, value) for row in rows], undoable=undoable)


def follows_device(row: Json) -> bool:
    """Whether HA lets an entity have no area but that of its device."""
    # The Cores that report `next_name_part` are those that have this rule.
    return bool("next_name_part" in row and row["device_id"] and not name_of(row))


def _device_to_move(draft: Draft, row: Json, area_id: str) -> Json:
    """The device of an entity that follows it, if nothing else would move with it."""
    known = draft.registries
    device = known["device"][row["device_id"]]
    others = []
    for entity_id, other in known["entity"].items():
        if other["device_id"] == device["id"] and other is not row:
            others.append(entity_id)
    devices = known["device"].values()
    others += [name_of(each) for each in devices if each.get("parent_device_id") == device["id"]]
    if others:
        raise RefusedError(
            f"{row['entity_id']} has no name of its own, so it follows its device,"
            f" which also has {some(others)}",
            f"To move them all: `handrail device set-area {device['id']} {area_id}`.",
        )
    return device


@SetArea.handler
def area(draft: Draft, request: SetArea) -> None:
    """Put them in an area, or in none."""
    kind = request.kind
    known = draft.registries.need(kind, "area")
    rows = known.select(kind, request.target, request.where)
    if request.area is None:
        draft.titles.append(f"Clear the area of {subject_of(kind, rows)}")
        _assign_all(draft, kind, "area_id", rows, None)
        if following := [row for row in rows if known.area_of(row)]:
            subject = subject_of(kind, following)
            draft.notes.append(f"The area of its device still applies to {subject}.")
        return
    key = known.find("area", request.area)["area_id"]
    if kind == "entity":
        odd = [row for row in rows if follows_device(row)]
        if odd and len(rows) == 1 and not is_glob(request.target):
            kind = "device"
            rows = [_device_to_move(draft, rows[0], key)]
        else:
            why = "it has no name of its own, so it follows its device; use `device set-area`"
            rows = _without(draft, request.target, rows, odd, why)
    draft.titles.append(f"Put {subject_of(kind, rows)} in {key}")
    _assign_all(draft, kind, "area_id", rows, key)


@SetLabels.handler
def labels(draft: Draft, request: SetLabels) -> None:
    """Add labels or remove them; `clear` first takes off all."""
    kind = request.kind
    if (request.remove and request.clear) or not (request.labels or request.clear):
        raise UsageError("Give labels to add, labels with --remove, or --clear")
    known = draft.registries.need(kind, "label")
    rows = known.select(kind, request.target, request.where)
    given = {known.find("label", label)["label_id"] for label in request.labels}
    values = []
    for row in rows:
        if request.clear:
            wanted = given
        elif request.remove:
            wanted = set(row["labels"]) - given
        else:
            wanted = set(row["labels"]) | given
        values.append((row, sorted(wanted)))
    draft.titles.append(f"Change the labels of {subject_of(kind, rows)}")
    assign(draft, kind, "labels", values)


@SetName.handler
def name(draft: Draft, request: SetName) -> None:
    """Set the display name, or go back to the integration's."""
    kind = request.kind
    name = request.name
    rows = draft.registries.select(kind, request.target, request.where)
    if name is not None and (len(rows) > 1 or not name.strip()):
        raise UsageError(f"A name must not be empty, and is for one {kind}", "--clear takes many.")
    subject = subject_of(kind, rows)
    draft.titles.append(f"Name {subject} {name!r}" if name else f"Clear the name of {subject}")
    field = "name" if kind == "entity" else "name_by_user"
    if name and kind == "entity":
        _tell_full_name(draft, rows[0], name.strip())
    _assign_all(draft, kind, field, rows, name and name.strip())


def _tell_full_name(draft: Draft, row: Json, name: str) -> None:
    """The Cores that report `next_name_part` put the device's name before an entity's own."""
    if "next_name_part" not in row or not row["device_id"]:
        return
    device = draft.registries["device"][row["device_id"]]
    full_name = f"{name_of(device)} {name}".strip()
    message = f"HA puts its device's name first, so its full name is {full_name!r}."
    if follows_device(row):
        line = f"handrail device rename {device['id']} {shlex.quote(name)}"
        draft.warn("device_name", f"{message} For {name!r} alone, use `{line}` instead.")
    else:
        draft.notes.append(message)


@SetEnabled.handler
def enabled(draft: Draft, request: SetEnabled) -> None:
    """Enable or disable entities."""
    rows = draft.registries.select("entity", request.target, request.where)
    if request.on:
        odd = [row for row in rows if row["disabled_by"] in ("device", "config_entry")]
        rows = _without(draft, request.target, rows, odd, "its device or integration is disabled")
        _enable(draft, rows)
    else:
        _disable(draft, rows)


def _enable(draft: Draft, selected: list[Json]) -> None:
    draft.titles.append(f"Enable {subject_of('entity', selected)}")
    rows = [row for row in selected if row["disabled_by"]]
    if len(_warn_of_restart(draft, rows)) < len(rows):
        draft.notes.append("Reloads their integrations.")
    # The API can disable only in the user's name, so "disabled by the integration" is lost.
    exact = all(row["disabled_by"] == "user" for row in rows)
    _assign_all(draft, "entity", "disabled_by", rows, None, undoable=exact)


def _disable(draft: Draft, selected: list[Json]) -> None:
    draft.titles.append(f"Disable {subject_of('entity', selected)}")
    rows = [row for row in selected if not row["disabled_by"]]
    slow = _warn_of_restart(draft, rows)
    _assign_all(draft, "entity", "disabled_by", rows, "user", undoable=not slow)


def _warn_of_restart(draft: Draft, rows: list[Json]) -> list[str]:
    """Warn of the entities whose integration cannot be reloaded, and return their ids."""
    entries = draft.home.ha.call("config_entries/get")
    reloadable = {entry["entry_id"] for entry in entries if entry["supports_unload"]}
    slow = [row["entity_id"] for row in rows if row["config_entry_id"] not in reloadable]
    if slow:
        draft.warn("restart_needed", f"Once enabled, {some(slow)} will run only after a restart.")
    return slow


@SetExposed.handler
def expose(draft: Draft, request: SetExposed) -> None:
    """Show entities to voice assistants, or hide them."""
    rows = draft.registries.select("entity", request.target, request.where)
    subject = subject_of("entity", rows)
    names = ", ".join(request.assistants)
    if request.on:
        draft.titles.append(f"Expose {subject} to {names}")
    else:
        draft.titles.append(f"Hide {subject} from {names}")
    for assistant in request.assistants:
        _assign_all(draft, "entity", EXPOSED + _ASSISTANTS[assistant], rows, request.on)


def _ghosts(home: Home, rows: Sequence[Json]) -> tuple[list[str], list[str]]:
    """The entities that nothing provides; and those whose integration is merely down."""
    ha = home.ha
    core = ha.send("get_config")
    entries = ha.send("config_entries/get")
    states = ha.states()
    down = {entry["entry_id"] for entry in entries.result() if entry["state"] != "loaded"}
    restored = {
        key for key, state in states.result().items() if state["attributes"].get("restored")
    }
    if core.result()["state"] != "RUNNING" or core.result().get("recovery_mode"):
        raise UnreachableError("Home Assistant has not fully started, so all look like ghosts")
    expected = Expected(home, set(core.result()["components"]))
    ghosts: list[str] = []
    waiting: list[str] = []
    for row in rows:
        if row["entity_id"] not in restored:
            continue
        if row["config_entry_id"] in down or (not row["config_entry_id"] and expected.holds(row)):
            waiting.append(row["entity_id"])
        else:
            ghosts.append(row["entity_id"])
    return ghosts, waiting


@PurgeEntities.handler
def purge(draft: Draft, request: PurgeEntities) -> None:
    """Remove the registry entries that no integration provides any more."""
    rows = draft.registries.select("entity", request.target, request.where)
    ghosts, waiting = _ghosts(draft.home, rows)
    noun = "entity" if len(ghosts) == 1 else "entities"
    draft.titles.append(f"Remove {len(ghosts)} ghost {noun}")
    if waiting:
        draft.notes.append(
            f"Kept, as their integration is not running, or not ready: {some(waiting)}."
        )
    if ghosts:
        draft.details["entities"] = ghosts
        draft.act(RemoveRegistryEntries(entity_ids=ghosts), f"Remove {', '.join(ghosts)}")


@RemoveRegistryEntries.handler
def do_purge(home: Home, request: RemoveRegistryEntries) -> Removed:
    """Remove registry entries, and see that they are gone."""
    ha = home.ha
    send_all(
        request.entity_ids, lambda key: ha.send("config/entity_registry/remove", entity_id=key)
    )
    entries = ha.call("config/entity_registry/get_entries", entity_ids=request.entity_ids)
    if left := [key for key, row in entries.items() if row]:
        raise RejectedError(f"Home Assistant still has {some(left)}")
    return {"removed": request.entity_ids}
