"""Change one registry field, such as the area, of many entities or devices in one step."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NotRequired, TypedDict

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.resource import Resource, Store
from handrail_engine.errors import (
    HandrailError,
    RejectedError,
    TimedOutError,
    UnreachableError,
    UsageError,
)
from handrail_engine.ha.api import HA, Reply, batches
from handrail_engine.ha.entities import registry_entries
from handrail_engine.home import Home
from handrail_engine.home.registries import name_of
from handrail_engine.journal.steps import ApiWrite
from handrail_engine.protocol.requests import PolicyKind
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.util.json import Json

EXPOSED = "exposed to "
_NOUNS = {
    "hidden_by": "hidden by",
    "area_id": "area",
    "entity_id": "id",
    "name_by_user": "name",
    "disabled_by": "disabled",
}


class FieldKey(TypedDict):
    """Which field of which rows a step changes."""

    # "entity" or "device".
    kind: str
    field: str
    # The registry id of each row, by the title under which the diff shows it.
    rows: dict[str, str]
    # For new entity ids: whether each id is meant to keep its history, and not each entity.
    leaves_history: NotRequired[bool]


def value_of(row: Json, field: str) -> Any:
    """A row's field, as it is compared and stored."""
    if field.startswith(EXPOSED):
        return row["options"].get(field.removeprefix(EXPOSED), {}).get("should_expose")
    return sorted(row[field]) if field == "labels" else row.get(field)


def checked_icon(text: str | None) -> str | None:
    """An icon as HA stores it; None for no icon."""
    icon = (text or "").strip()
    if icon and ":" not in icon:
        raise UsageError(f"{icon!r} is not an icon", "Write it like mdi:sofa.")
    return icon or None


class Fields(Resource):
    """Its value maps each row's title to what the field holds: `{"light.hall": "kitchen"}`."""

    policy_kind = PolicyKind.REGISTRY

    def read(self, home: Home, key: FieldKey) -> Json:
        """Rows that are gone are left out."""
        return {title: value_of(row, key["field"]) for title, row in _rows(home.ha, key).items()}

    def store(self, home: Home, key: Any) -> Store:  # noqa: ARG002
        """Its registry."""
        return Store(f"core.{key['kind']}_registry")

    def write(self, home: Home, key: FieldKey, before: Json, after: Json) -> FieldKey:
        """Update the rows that differ."""
        ha = home.ha
        field = key["field"]
        rows = _rows(ha, key)
        due = []
        for title in rows:
            if title in after and after[title] != before.get(title):
                due.append(title)  # noqa: PERF401
        send_all(due, lambda title: _update(ha, key["kind"], rows[title], field, after[title]))
        if field == "disabled_by":
            # Left alone, HA would load the enabled entities only after half a minute.
            entries = {rows[title]["config_entry_id"] for title in due if after[title] is None}
            for entry in entries - {None}:
                ha.rest("POST", f"/api/config/config_entries/entry/{entry}/reload")
        return key

    def midway(self, actual: Json, before: Json, after: Json) -> bool:
        """Whether each row has either its old or its new value, as after an interrupted write."""
        for title, value in actual.items():
            if value not in (before.get(title), after.get(title)):
                return False
        return True

    def provides(self, key: FieldKey, value: Json) -> Iterable[str]:
        """The entity ids that exist once the step is written: the new ids of a rename."""
        if key["field"] == "entity_id":
            return value.values()
        return ()

    def shown(self, value: Json) -> Json:
        """The value for a diff. It is not masked: a title such as `sensor.token` is no secret."""
        shown = dict(value)
        for title, content in value.items():
            if isinstance(content, list):
                shown[title] = ", ".join(filter(None, content)) or None
        return shown


def send_all(titles: Sequence[str], send: Callable[[str], Reply]) -> None:
    """Run a command for each title, many to a round trip; raise once a batch has a refusal."""
    for batch in batches(titles):
        refusals = []
        replies = {title: send(title) for title in batch}
        for title, reply in replies.items():
            try:
                reply.result()
            except (UnreachableError, TimedOutError):
                raise
            except HandrailError as error:
                refusals.append(f"{title}: {error.message}")
        if refusals:
            raise RejectedError(f"Home Assistant refuses {refusals[0]}")


def _rows(ha: HA, key: FieldKey) -> dict[str, Json]:
    wanted = key["rows"]
    by_id = {}
    if key["kind"] == "entity":
        entries = ha.call("config/entity_registry/get_entries", entity_ids=list(wanted))
        by_id = _by_id(entries.values())
    if not by_id.keys() >= set(wanted.values()):  # devices, or entities that were renamed
        by_id = _by_id(ha.call(f"config/{key['kind']}_registry/list"))
        if key["field"] == "aliases":  # which that list leaves out
            ids = [by_id[row_id]["entity_id"] for row_id in wanted.values() if row_id in by_id]
            by_id = _by_id(registry_entries(ha, ids).values())
    return {title: by_id[row_id] for title, row_id in wanted.items() if row_id in by_id}


def _by_id(rows: Iterable[Json | None]) -> dict[str, Json]:
    return {row["id"]: row for row in rows if row}


def _update(ha: HA, kind: str, row: Json, field: str, value: Any) -> Reply:
    if kind == "device":
        return ha.send("config/device_registry/update", device_id=row["id"], **{field: value})
    fields = {"new_entity_id" if field == "entity_id" else field: value}
    if field.startswith(EXPOSED):
        assistant = field.removeprefix(EXPOSED)
        if value is not None:
            chosen = {"assistants": [assistant], "entity_ids": [row["entity_id"]]}
            return ha.send("homeassistant/expose_entity", **chosen, should_expose=value)
        # Never decided, which is not the same as hidden: the assistant's default applies.
        rest = dict(row["options"][assistant])
        rest.pop("should_expose", None)
        fields = {"options_domain": assistant, "options": rest or None}
    return ha.send("config/entity_registry/update", entity_id=row["entity_id"], **fields)


def assign(
    draft: Draft,
    kind: str,
    field: str,
    values: Iterable[tuple[Json, Any]],
    *,
    undoable: bool = True,
) -> None:
    """Plan new values for one field of some of `draft.registries`'s rows."""
    due = {}
    for row, value in values:
        if value != value_of(row, field):
            due[row["id"]] = (row, value)
    first = _taken_over(draft, kind, field, due)
    rows = {}
    before = {}
    after = {}
    for row_id, (row, value) in due.items():
        title = row["entity_id"] if kind == "entity" else f"{name_of(row)} ({row_id})"
        rows[title] = row_id
        after[title] = value
        before[title] = first.get(row_id, value_of(row, field))
        if field.startswith(EXPOSED):
            options = row["options"]
            assistant = field.removeprefix(EXPOSED)
            chosen = options.get(assistant, {}) | {"should_expose": value}
            row["options"] = options | {assistant: chosen}
        else:
            row[field] = value
    if rows:
        key = FieldKey(kind=kind, field=field, rows=rows)
        label = f"{kind} registry: {_NOUNS.get(field, field)}"
        draft.writes.append(
            ApiWrite(ResourceName.REGISTRY_FIELDS, key, label, before, after, undoable)
        )
        draft.new_entities.update(FIELDS.provides(key, after))


def _taken_over(draft: Draft, kind: str, field: str, due: Json) -> Json:
    """Remove these rows from the draft's earlier steps, and return the values they had at first.

    An undo expects each row in one step only.
    """
    first = {}
    for step in draft.writes:
        if step.resource != ResourceName.REGISTRY_FIELDS:
            continue
        if step.key["kind"] != kind or step.key["field"] != field:
            continue
        for title, row_id in list(step.key["rows"].items()):
            if row_id in due:
                first[row_id] = step.before.pop(title)
                del step.key["rows"][title]
                del step.after[title]
    return first


FIELDS = Fields()
