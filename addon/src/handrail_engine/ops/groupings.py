"""Areas, floors and labels."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.resource import Resource, Store
from handrail_engine.errors import ConflictError, RefusedError, UsageError
from handrail_engine.home import Home
from handrail_engine.home.registries import Registries
from handrail_engine.protocol.groupings import (
    AreaRow,
    CreateGrouping,
    DeleteGrouping,
    FloorRow,
    LabelRow,
    ListGroupings,
    UpdateGrouping,
)
from handrail_engine.protocol.operations import fits
from handrail_engine.protocol.requests import PolicyKind
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.util.json import Json
from handrail_engine.util.names import matches

from .fields import assign, checked_icon

_SENSORS = ("temperature_entity_id", "humidity_entity_id")
_FIELDS = {
    "area": ("name", "floor_id", "icon", "labels", "aliases", "picture", *_SENSORS),
    "floor": ("name", "level", "icon", "aliases"),
    "label": ("name", "color", "icon", "description"),
}
_LISTS = ("labels", "aliases")


def _value(kind: str, row: Json) -> Json:
    """The fields that are set, as they are compared and stored."""
    value = {key: row[key] for key in _FIELDS[kind] if row.get(key) not in (None, [])}
    for key in _LISTS:
        if key in value:
            value[key] = sorted(set(value[key]))
    return value


def _placeholder(key: str) -> Json:
    """A temporary name that no other has, from which HA makes exactly this id."""
    return {"name": f"{key} ~"}


class Entry(Resource):
    """Key: kind and id. Value: the fields that are set."""

    policy_kind = PolicyKind.REGISTRY

    def read(self, home: Home, key: list[str]) -> Any:
        """Find it in its registry."""
        row = Registries(home.ha)[key[0]].get(key[1])
        return row and _value(key[0], row)

    def store(self, home: Home, key: Any) -> Store:  # noqa: ARG002
        """Its registry."""
        return Store(f"core.{key[0]}_registry")

    def write(self, home: Home, key: list[str], before: Any, after: Any) -> list[str]:
        """Create it under exactly this id, update it, or delete it if nothing is in it."""
        ha = home.ha
        kind, name = key
        command = f"config/{kind}_registry"
        which = {f"{kind}_id": name}
        if after is None:
            if members := Registries(ha).members(kind, name):
                raise ConflictError(
                    f"The {kind} {name} has since been given to {len(members)} more;"
                    f" `handrail {kind} delete {name}` takes it off them too"
                )
            ha.call(f"{command}/delete", **which)
            return key
        if before is None:
            before = _placeholder(name)
            if (made := ha.call(f"{command}/create", **before)[f"{kind}_id"]) != name:
                ha.call(f"{command}/delete", **{f"{kind}_id": made})
                raise ConflictError(f"The {kind} id {name} is taken")
        fields = {}
        for field in _FIELDS[kind]:
            if before.get(field) != after.get(field):
                fields[field] = after.get(field, [] if field in _LISTS else None)
        ha.call(f"{command}/update", **which, **fields)
        return key

    def midway(self, actual: Any, before: Any, after: Any) -> bool:  # noqa: ARG002
        """Created, but not named yet."""
        return before is None and actual is not None and actual["name"].endswith(" ~")


class Position(Resource):
    """Key: kind and id. Value: which one it is listed above. A new one is always the last."""

    policy_kind = PolicyKind.REGISTRY

    def read(self, home: Home, key: list[str]) -> Json:
        """Its successor."""
        return _position(list(Registries(home.ha)[key[0]]), key[1])

    def store(self, home: Home, key: Any) -> Store:  # noqa: ARG002
        """Its registry."""
        return Store(f"core.{key[0]}_registry")

    def write(self, home: Home, key: list[str], before: Json, after: Json) -> list[str]:  # noqa: ARG002
        """Move it."""
        kind, name = key
        ids = [other for other in Registries(home.ha)[kind] if other != name]
        ids.insert(ids.index(after["above"]) if after["above"] in ids else len(ids), name)
        home.ha.call(f"config/{kind}_registry/reorder", **{f"{kind}_ids": ids})
        return key

    def holds(self, actual: Json, wanted: Json) -> bool:
        """It stays last if its old successor is gone."""
        return actual["above"] in (wanted["above"], None)


def _position(ids: list[str], name: str) -> Json:
    following = ids[ids.index(name) + 1 :] if name in ids else []
    return {"above": next(iter(following), None)}


@ListGroupings.handler
def ls(home: Home, request: ListGroupings) -> list[AreaRow] | list[FloorRow] | list[LabelRow]:
    """Each one with the counts of what is in it."""
    known = Registries(home.ha)
    if request.kind == "floor":
        return _floors(known.need("floor", "area"), request.pattern)
    known.need(request.kind, "area", "entity", "device")
    if request.kind == "area":
        return _areas(known, request.pattern)
    return _labels(known, request.pattern)


def _matching(known: Registries, kind: str, pattern: str) -> Iterator[tuple[str, Json]]:
    for key, row in known[kind].items():
        if matches(pattern, key, row["name"]):
            yield key, row


def _floors(known: Registries, pattern: str) -> list[FloorRow]:
    areas = Counter(area["floor_id"] for area in known["area"].values())
    rows: list[FloorRow] = []
    for key, floor in _matching(known, "floor", pattern):
        rows.append(
            {
                "id": key,
                "name": floor["name"],
                "level": floor.get("level"),
                "icon": floor.get("icon"),
                "aliases": floor.get("aliases"),
                "areas": areas[key],
            }
        )
    return rows


def _areas(known: Registries, pattern: str) -> list[AreaRow]:
    devices = Counter(map(known.area_of, known["device"].values()))
    entities = Counter(map(known.area_of, known["entity"].values()))
    rows: list[AreaRow] = []
    for key, area in _matching(known, "area", pattern):
        rows.append(
            {
                "id": key,
                "name": area["name"],
                "floor": area.get("floor_id"),
                "icon": area.get("icon"),
                "labels": area.get("labels"),
                "aliases": area.get("aliases"),
                "picture": area.get("picture"),
                "temperature_entity": area.get("temperature_entity_id"),
                "humidity_entity": area.get("humidity_entity_id"),
                "devices": devices[key],
                "entities": entities[key],
            }
        )
    return rows


def _labels(known: Registries, pattern: str) -> list[LabelRow]:
    counts: Counter[tuple[str, str]] = Counter()
    for holder in ("area", "device", "entity"):
        for member in known[holder].values():
            for key in member["labels"]:
                counts[holder, key] += 1
    rows: list[LabelRow] = []
    for key, label in _matching(known, "label", pattern):
        rows.append(
            {
                "id": key,
                "name": label["name"],
                "color": label.get("color"),
                "icon": label.get("icon"),
                "description": label.get("description"),
                "areas": counts["area", key],
                "devices": counts["device", key],
                "entities": counts["entity", key],
            }
        )
    return rows


@CreateGrouping.handler
def create(draft: Draft, request: CreateGrouping) -> None:
    """Add one; its id is made from its name."""
    from handrail_engine.tree.values import slug

    kind = request.kind
    known = draft.registries
    row = {"labels": [], **_checked(known, kind, "", {"name": "", **request.fields})}
    stem = slug(row["name"])
    if not row["name"].isascii():
        reply = draft.home.ha.send("slugify", text=row["name"])
        stem = reply.result_or({"slug": stem}, "unknown_command")["slug"]
    stem = stem or kind
    key = stem
    number = 1
    while key in known[kind]:
        number += 1
        key = f"{stem}_{number}"
    known[kind][key] = row | {f"{kind}_id": key}
    draft.titles.append(f"Create the {kind} {key}")
    draft.details["id"] = key
    draft.write(
        ResourceName.GROUPING, [kind, key], _value(kind, row), label=f"{kind} {key}", before=None
    )


@UpdateGrouping.handler
def update(draft: Draft, request: UpdateGrouping) -> None:
    """Change some fields; None clears one."""
    kind = request.kind
    if not request.fields:
        raise UsageError("Nothing to set", f"See `handrail {kind} set --help`.")
    known = draft.registries
    row = known.find(kind, request.target)
    draft.titles.append(f"Change the {kind} {row[f'{kind}_id']}")
    _edit(draft, kind, row, _checked(known, kind, row[f"{kind}_id"], request.fields))


def _edit(draft: Draft, kind: str, row: Json, fields: Json) -> None:
    key = row[f"{kind}_id"]
    before = _value(kind, row)
    row.update(fields)
    draft.write(
        ResourceName.GROUPING, [kind, key], _value(kind, row), label=f"{kind} {key}", before=before
    )


def _checked(known: Registries, kind: str, key: str, given: Json) -> Json:
    """The given fields as HA stores them, with ids in place of names."""
    fields = _trimmed(kind, given)
    if "name" in fields:
        _require_free(known, kind, key, fields["name"])
    if "icon" in fields:
        fields["icon"] = checked_icon(fields["icon"])
    if fields.get("color"):
        fields["color"] = fields["color"].lower()
    if fields.get("floor_id"):
        fields["floor_id"] = known.find("floor", fields["floor_id"])["floor_id"]
    if "labels" in fields:
        names = fields["labels"] or ()
        fields["labels"] = [known.find("label", name)["label_id"] for name in names]
    if "aliases" in fields:
        fields["aliases"] = [alias.strip() for alias in fields["aliases"] or () if alias.strip()]
    return fields


def _trimmed(kind: str, given: Json) -> Json:
    """The fields with their texts trimmed; raises unless each exists and has the right type."""
    if unknown := given.keys() - set(_FIELDS[kind]):
        raise UsageError(f"A {kind} has no field {unknown.pop()}")
    fields = dict(given)
    for field, value in given.items():
        hint = {"labels": list[str], "aliases": list[str], "level": int}.get(field, str)
        if value is not None and not fits(value, hint):
            raise UsageError(f"A {kind}'s {field} cannot be {value!r}")
        if isinstance(value, str):
            fields[field] = value.strip() or None
    return fields


def _require_free(known: Registries, kind: str, key: str, name: str | None) -> None:
    if not name:
        raise UsageError(f"The {kind} needs a name")
    for other, row in known[kind].items():
        if other != key and _folded(row["name"]) == _folded(name):
            raise RefusedError(f"The {kind} {other} is called {row['name']!r} already")


def _folded(name: str) -> str:
    return name.casefold().replace(" ", "")


@DeleteGrouping.handler
def delete(draft: Draft, request: DeleteGrouping) -> None:
    """First take it off its members, in steps that an undo reverses; then delete it."""
    kind = request.kind
    known = draft.registries
    row = known.find(kind, request.target)
    key = row[f"{kind}_id"]
    draft.titles.append(f"Delete the {kind} {key}")
    _take_off_members(draft, kind, key)
    if kind != "label":
        was = _position(list(known[kind]), key)
        label = f"position of {kind} {key}"
        draft.write(
            ResourceName.GROUPING_POSITION, [kind, key], {"above": None}, label=label, before=was
        )
    # HA would refuse to create the area again with a sensor that is gone.
    sensors = {row[sensor] for sensor in _SENSORS if row.get(sensor)}
    exact = draft.home.ha.states(ids=sensors).result().keys() == sensors
    label = f"{kind} {key}"
    before = _value(kind, known[kind].pop(key))
    draft.write(
        ResourceName.GROUPING, [kind, key], None, label=label, before=before, undoable=exact
    )
    _warn_of_users(draft, kind, key)


def _warn_of_users(draft: Draft, kind: str, key: str) -> None:
    from handrail_engine.references import collect
    from handrail_engine.util.prose import some

    sources = collect(draft.home, draft.tree if draft.home.has_files else None)
    users = []
    for reference in sources.references():
        mention = reference.mention
        if mention.kind == kind and mention.id == key:
            users.append(f"{reference.source.kind} {reference.source.id}")
    if users:
        draft.warn("still_used", f"The {kind} is still targeted by {some(dict.fromkeys(users))}.")


def _take_off_members(draft: Draft, kind: str, key: str) -> None:
    field = "labels" if kind == "label" else f"{kind}_id"
    stripped: dict[str, list[tuple[Json, Any]]] = {"entity": [], "device": [], "area": []}
    for holder, member in draft.registries.members(kind, key):
        rest = sorted(set(member["labels"]) - {key}) if kind == "label" else None
        stripped[holder].append((member, rest))
    for area, rest in stripped.pop("area"):
        _edit(draft, "area", area, {field: rest})
    for holder, values in stripped.items():
        assign(draft, holder, field, values)


ENTRY = Entry()
POSITION = Position()
