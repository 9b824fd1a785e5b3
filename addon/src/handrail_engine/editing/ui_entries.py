"""UI-made helpers as entries: each is edited as YAML in a scratch tree, by the same code."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from handrail_engine import splice
from handrail_engine.changes.draft import Draft
from handrail_engine.changes.resource import resource_named
from handrail_engine.changes.validation import has_tags, jinja_checks, objections
from handrail_engine.errors import RefusedError, RejectedError, UsageError
from handrail_engine.ha.api import HA
from handrail_engine.ha.helper_flows import KINDS
from handrail_engine.home import Home
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.tree import HELPERS, Entry, Folder, Tree, dump
from handrail_engine.util.json import Json, encode

from . import flow_helpers

_MAIN = "configuration.yaml"


@dataclass(frozen=True)
class UiEntry:
    """A storage helper, a template helper, or a helper such as a utility meter."""

    kind: str
    id: str
    domain: str
    name: str
    entity_id: str | None
    # Its id is that of its config entry, and its domain that of its integration.
    by_flow: bool = False

    @property
    def resource(self) -> ResourceName:
        """The name of the resource that reads and writes it."""
        return ResourceName.FLOW_HELPER if self.by_flow else _resource(self.kind)

    @property
    def ref(self) -> str:
        """Its identity in the journal."""
        return f"{self.resource}:{encode(self.id)}"

    @property
    def label(self) -> str:
        """What diffs and messages call it."""
        if self.by_flow:
            return f"{self.entity_id or self.name} ({self.domain} helper)"
        return f"{self.id if self.kind == 'helper' else self.entity_id or self.name} (UI helper)"


def _resource(kind: str) -> ResourceName:
    if kind == "helper":
        return ResourceName.STORED_HELPER
    return ResourceName.TEMPLATE_HELPER


def ui_entries(home: Home, kind: str) -> list[UiEntry]:
    """The UI-made entries of a kind."""
    if not home.online or kind not in ("helper", "template"):
        return []
    ha = home.ha.unmasked()
    if kind == "template":
        return _with_entities(home, kind, _template_helpers(ha))
    by_flow = ha.send("config_entries/get", type_filter=["helper"])
    return _with_entities(home, kind, _stored_helpers(ha)) + _flow_helpers(home, by_flow.result())


def _flow_helpers(home: Home, config_entries: list[Json]) -> list[UiEntry]:
    helpers = [entry for entry in config_entries if entry["domain"] in KINDS]
    if not helpers:
        return []
    # Of a meter with tariffs, the first entity is the one that chooses among them.
    entity_ids = {row["config_entry_id"]: row["entity_id"] for row in reversed(home.registry)}
    entries = []
    for helper in helpers:
        key = helper["entry_id"]
        entity_id = entity_ids.get(key)
        entries.append(
            UiEntry("helper", key, helper["domain"], helper["title"], entity_id, by_flow=True)
        )
    return entries


def _with_entities(home: Home, kind: str, helpers: "list[_Helper]") -> list[UiEntry]:
    if not helpers:
        return []
    entity_ids = {(row["platform"], row["unique_id"]): row["entity_id"] for row in home.registry}
    entries = []
    for helper in helpers:
        entity_id = entity_ids.get((helper.platform, helper.unique_id))
        domain = (entity_id or helper.platform).partition(".")[0]
        entries.append(UiEntry(kind, helper.id, domain, helper.name, entity_id))
    return entries


class _Helper(NamedTuple):
    """A helper as HA lists it. `platform` and `unique_id` find it in the entity registry."""

    platform: str
    unique_id: str
    id: str
    name: str


def _stored_helpers(ha: HA) -> list[_Helper]:
    asked = {domain: ha.send(f"{domain}/list") for domain in HELPERS}
    helpers = []
    for domain, reply in asked.items():
        for item in reply.result_or([], "unknown_command"):
            key = item["id"]
            helpers.append(_Helper(domain, key, f"{domain}.{key}", item["name"]))
    return helpers


def _template_helpers(ha: HA) -> list[_Helper]:
    rows = ha.call("config_entries/get", domain="template")
    return [_Helper("template", row["entry_id"], row["entry_id"], row["title"]) for row in rows]


def text_of(home: Home, entry: UiEntry) -> str:
    """The entry as YAML."""
    return dump(_fields(entry, resource_named(home, entry.resource).read(home, entry.id)))


def edit(draft: Draft, entry: UiEntry, change: Callable[[Tree, Entry], splice.TextEdit]) -> None:
    """Apply one of the YAML edits to a UI entry."""
    before = draft.read(entry.resource, entry.id)
    if before is None:
        raise UsageError(f"{entry.label} is deleted by an earlier edit")
    fields = _fields(entry, before)
    if entry.by_flow:
        config: Json = {HELPERS[0]: {"options": fields}}  # any helper's block can hold them
    elif entry.kind == "helper":
        config = {entry.domain: {entry.id.partition(".")[2]: fields}}
    else:
        config = {"template": [{before["domain"]: [fields]}]}
    scratch = _scratch(draft.home, dump(config))
    edited = scratch.after(change(scratch, scratch.entries(entry.kind)[0]).files)
    after = _checked(draft.home, edited.entries(entry.kind)[0], by_flow=entry.by_flow)
    if entry.by_flow:
        after = flow_helpers.edited(draft, entry.id, before, after)
    if entry.kind == "template":
        if after.pop("name", before["name"]) != before["name"]:
            raise RefusedError(
                "Home Assistant cannot change a template helper's name in its options",
                f"Use `handrail ent set-name {entry.entity_id} NAME`.",
            )
        after = {**before, "options": after}
    draft.write(entry.resource, entry.id, after, label=entry.label, before=before)


def delete(draft: Draft, entry: UiEntry) -> None:
    """Remove a UI entry."""
    if entry.by_flow:
        flow_helpers.delete(draft, entry.id, entry.label)
    else:
        draft.write(entry.resource, entry.id, None, label=entry.label)
        draft.lost_entities.update(filter(None, [entry.entity_id]))


def create(draft: Draft, kind: str, text: str, domain: str | None, key: str | None) -> list[str]:
    """Add the entries in a text as UI helpers; return their names."""
    if kind not in ("helper", "template"):
        raise UsageError("Only helpers and template entities can be made as UI helpers")
    scratch = _scratch(draft.home, "homeassistant:\n")
    made = splice.create(scratch, kind, text, domain=domain, key=key)
    names = []
    for entry in scratch.after(made.files).entries(kind):
        fields = _checked(draft.home, entry)
        if kind == "helper":
            exists = draft.home.ha.states(ids=[entry.id]).result()
            if exists or draft.read(ResourceName.STORED_HELPER, entry.id) is not None:
                raise RefusedError(f"{entry.id} exists already", "Use `apply`, or give --id.")
            after = {"name": entry.name, **fields}
            draft.write(
                ResourceName.STORED_HELPER,
                entry.id,
                after,
                label=f"{entry.id} (UI helper)",
                before=None,
            )
            draft.new_entities.add(entry.id)
        else:
            if len(entry.block) > 1:
                raise UsageError("A UI template helper cannot have triggers", "Leave out --ui.")
            fields.pop("unique_id", None)
            after = {"domain": entry.domain, "name": fields.pop("name", ""), "options": fields}
            draft.write(
                ResourceName.TEMPLATE_HELPER,
                None,
                after | {"entity": {}},
                label=f"{entry.name} (UI helper)",
            )
        names.append(entry.id)
    return names


def _fields(entry: UiEntry, value: Any) -> Json:
    if entry.by_flow:
        return dict(value["options"])
    fields: Json = value if entry.kind == "helper" else {"name": value["name"], **value["options"]}
    return fields


def _scratch(home: Home, text: str) -> Tree:
    # The folder does not exist, so an include in the user's text finds nothing.
    return Folder(home.state_dir / "scratch").load({_MAIN: text.encode()})


def _checked(home: Home, entry: Entry, *, by_flow: bool = False) -> Json:
    fields = entry.value or {}
    if not isinstance(fields, dict) or has_tags(fields):
        raise UsageError("A UI helper is a mapping, and cannot use !secret, !include or !env_var")
    reserved = fields.keys() & {"id", "type", f"{entry.domain}_id"}
    if entry.kind == "helper" and reserved and not by_flow:
        raise UsageError(f"A helper has no field {reserved.pop()}")
    for check in jinja_checks(fields) if entry.kind == "template" else ():
        if reasons := objections(home.ha.send("validate_config", **check)):
            raise RejectedError(f"Home Assistant rejects the template: {reasons[0]}")
    plain: Json = json.loads(encode(fields))
    return plain
