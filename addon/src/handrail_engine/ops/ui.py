"""Helpers made in the UI, as resources: those in HA's storage, and those with a config entry."""

import json
import re
import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from handrail_engine.changes.resource import Resource, Store
from handrail_engine.errors import RejectedError
from handrail_engine.ha import helper_flows
from handrail_engine.ha.api import HA
from handrail_engine.ha.entities import registry_entries
from handrail_engine.ha.flows import current_values, flow
from handrail_engine.home import Home
from handrail_engine.protocol.reports import WrittenEntry
from handrail_engine.protocol.requests import PolicyKind
from handrail_engine.util.json import Json

from .options import require_loaded, settled

SETTLE_SECONDS = 5
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d))?")
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
_CUSTOMISED = ("name", "icon", "area_id", "labels", "aliases", "hidden_by", "device_class")
_KEPT = (*_CUSTOMISED, "categories")
_ENTRY = "/api/config/config_entries/entry"
_SAVE_SECONDS = 15


def _covers(actual: Any, wanted: Any) -> bool:
    """Whether HA kept what was asked for; it adds defaults, and respells numbers and times."""
    if isinstance(wanted, dict) and isinstance(actual, dict):
        return all(_covers(actual.get(key), item) for key, item in wanted.items())
    if isinstance(wanted, list) and isinstance(actual, list):
        # A schedule's ranges come back sorted.
        return len(wanted) == len(actual) and all(_any_covers(actual, item) for item in wanted)
    if isinstance(actual, list) and len(actual) == 1:
        return _covers(actual[0], wanted)
    return _plain(actual) == _plain(wanted) or (not actual and not wanted)


def _any_covers(actual: list[Any], wanted: Any) -> bool:
    return any(_covers(item, wanted) for item in actual)


def _plain(value: Any) -> object:
    """A value as a number, if it is a duration, a time, a number or a switch."""
    if isinstance(value, dict) and value.keys() <= _UNITS.keys():
        return float(sum(float(amount) * _UNITS[unit] for unit, amount in value.items()))
    if clock := _CLOCK.fullmatch(str(value)):
        return float(int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3] or 0))
    try:
        return float(value)
    except (TypeError, ValueError):
        return {"on": 1.0, "true": 1.0, "off": 0.0, "false": 0.0}.get(str(value), value)


def _row(ha: HA, platform: str, unique_id: str) -> Json | None:
    rows: list[Json] = ha.call("config/entity_registry/list")
    for row in rows:
        if row["platform"] == platform and row["unique_id"] == unique_id:
            return row
    return None


def _running(ha: HA, platform: str, unique_id: str, shown_id: str) -> list[WrittenEntry]:
    give_up = time.monotonic() + SETTLE_SECONDS
    while time.monotonic() < give_up:
        if row := _row(ha, platform, unique_id):
            state = ha.states(ids=[row["entity_id"]]).result().get(row["entity_id"])
            if row["disabled_by"] or (state and not state["attributes"].get("restored")):
                value = state["state"] if state else "disabled"
                return [{"id": shown_id, "entity_id": row["entity_id"], "state": value}]
        time.sleep(0.1)
    raise RejectedError(f"Home Assistant stored {shown_id} but does not run it")


class StoredHelper(Resource):
    """Key: `input_boolean.id`. Value: its fields."""

    policy_kind = PolicyKind.CONFIG

    def read(self, home: Home, key: str) -> Any:
        """Find it in its domain's collection."""
        domain, _, item_id = key.partition(".")
        for item in home.ha.call(f"{domain}/list"):
            if item["id"] == item_id:
                return {field: value for field, value in item.items() if field != "id"}
        return None

    def store(self, home: Home, key: Any) -> Store:  # noqa: ARG002
        """Its domain's collection."""
        return Store(key.partition(".")[0])

    def write(self, home: Home, key: str, before: Any, after: Any) -> str:
        """Create, replace or delete it."""
        domain, _, item_id = key.partition(".")
        ha = home.ha
        id_field = f"{domain}_id"
        if after is None:
            ha.call(f"{domain}/delete", **{id_field: item_id})
            return key
        if before is not None:
            ha.call(f"{domain}/update", **after, **{id_field: item_id})
            return key
        # HA makes the id from the name, so the helper is first named after the id that is wanted.
        made = ha.call(f"{domain}/create", **{**after, "name": item_id})["id"]
        try:
            if made != item_id:
                raise RejectedError(f"The id {key} is taken")  # noqa: TRY301
            ha.call(f"{domain}/update", **after, **{id_field: made})
        except RejectedError:
            ha.call(f"{domain}/delete", **{id_field: made})
            raise
        return key

    def holds(self, actual: Any, wanted: Any) -> bool:
        """Compare as HA spells things."""
        return _covers(actual, wanted)

    def confirm(self, home: Home, key: str) -> list[WrittenEntry]:
        """Its entity must exist."""
        domain, _, item_id = key.partition(".")
        return _running(home.ha, domain, item_id, key)


class TemplateHelper(Resource):
    """Key: its config entry's id. Value: `domain`, `name`, `options` and `entity`.

    A helper that is made again gets a new unique id, so `entity` carries its registry settings.
    """

    policy_kind = PolicyKind.CONFIG

    def read(self, home: Home, key: str) -> Any:
        """HA shows an entry's options only as the suggestions of its options form."""
        ha = home.ha.unmasked()
        entries = ha.call("config_entries/get", domain="template")
        titles = {entry["entry_id"]: entry["title"] for entry in entries}
        if key not in titles:
            return None
        with flow(ha, "options", key) as form:
            domain = form.step["step_id"]
            options = current_values(form.step["data_schema"])
        entity = {}
        if row := _row(ha, "template", key):
            row = ha.call("config/entity_registry/get", entity_id=row["entity_id"])
            entity = {"new_entity_id": row["entity_id"]}
            entity |= {field: row[field] for field in _CUSTOMISED if row.get(field)}
        return {"domain": domain, "name": titles[key], "options": options, "entity": entity}

    def store(self, home: Home, key: Any) -> Store:  # noqa: ARG002
        """The config entries."""
        return Store("core.config_entries")

    def write(self, home: Home, key: str | None, before: Any, after: Any) -> str | None:
        """Run its config flow or options flow, or delete its entry."""
        ha = home.ha
        if after is None:
            ha.rest("DELETE", f"{_ENTRY}/{key}")
            return key
        if key and before is not None:
            with flow(ha, "options", key) as form:
                form.send(_with_sections(form.step, after["options"]))
            return key
        with flow(ha, "config", "template") as form:
            form.send({"next_step_id": after["domain"]})
            made: str = form.send({"name": after["name"], **after["options"]})["result"]["entry_id"]
        if after["entity"] and (row := _row(ha, "template", made)):
            reply = ha.send(
                "config/entity_registry/update", entity_id=row["entity_id"], **after["entity"]
            )
            # If its old entity id is taken, the result shows the new one.
            reply.result_or(None, "invalid_info")
        return made

    def holds(self, actual: Any, wanted: Any) -> bool:
        """Only the options are ours to compare."""
        return _covers(actual["options"], wanted["options"])

    def confirm(self, home: Home, key: str) -> list[WrittenEntry]:
        """Its entity must exist."""
        return _running(home.ha, "template", key, key)

    def shown(self, value: Any) -> Any:
        """As `tpl cat` shows it."""
        return super().shown({"name": value["name"], **value["options"]})


def _with_sections(form: Json, options: Json) -> Json:
    """Send an emptied section as empty, so that its old fields go."""
    return {field["name"]: {} for field in form["data_schema"] if "schema" in field} | options


class FlowHelper(Resource):
    """Key: its config entry's id. Value: `kind`, `domain`, `name`, `options` and `entities`.

    `entities` has the registry settings of each, by what its unique id adds to the entry's id.
    """

    policy_kind = PolicyKind.CONFIG

    def read(self, home: Home, key: str) -> Any:
        """Its options form leaves out what cannot be changed, such as a meter's cycle."""
        ha = home.ha.unmasked()
        entry = settled(ha, key)
        if entry is None:
            return None
        if home.has_files:
            options = _saved_options(home, entry)
        else:
            with flow(ha, "options", key) as form:
                options = current_values(form.step["data_schema"])
        entities = {}
        for suffix, row in _entities_of(ha, key).items():
            entities[suffix] = {"new_entity_id": row["entity_id"]}
            entities[suffix] |= {field: row[field] for field in _KEPT if row.get(field)}
        return {
            "kind": entry["domain"],
            "domain": helper_flows.entity_domain(entry["domain"], options),
            "name": entry["title"],
            "options": {name: value for name, value in options.items() if value is not None},
            "is_whole": home.has_files,
            "entities": entities,
        }

    def store(self, home: Home, key: Any) -> Store:  # noqa: ARG002
        """The config entries."""
        return Store("core.config_entries")

    def write(self, home: Home, key: str | None, before: Any, after: Any) -> str | None:
        """Run its config flow or options flow, or delete its entry."""
        ha = home.ha
        kind = (after or before)["kind"]
        versions = [value["options"] for value in (before, after) if value]
        hidden = helper_flows.hidden_by_user(ha, kind, *versions)
        if after is None:
            ha.rest("DELETE", f"{_ENTRY}/{key}")
        elif key and before is not None:
            with flow(ha, "options", key) as form:
                helper_flows.finish(form, kind, after["options"])
        else:
            key = self._create(home, after)
        for entity_id in hidden:
            ha.call("config/entity_registry/update", entity_id=entity_id, hidden_by="user")
        return key

    def _create(self, home: Home, wanted: Json) -> str:
        ha = home.ha
        kind = wanted["kind"]
        with flow(ha, "config", kind) as form:
            entry = helper_flows.finish(form, kind, wanted["options"])["result"]
        made: str = entry["entry_id"]
        if not wanted["entities"]:
            return made
        # It is made again, and may have had settings that a new one cannot be given.
        try:
            if not self.holds(self.read(home, made), wanted):
                with flow(ha, "options", made) as form:
                    helper_flows.finish(form, kind, wanted["options"])
                settled(ha, made)
            if entry["title"] != wanted["name"]:
                ha.call("config_entries/update", entry_id=made, title=wanted["name"])
        except RejectedError:
            ha.rest("DELETE", f"{_ENTRY}/{made}")
            raise
        for suffix, row in _entities_of(ha, made).items():
            settings = wanted["entities"].get(suffix, {})
            reply = ha.send("config/entity_registry/update", entity_id=row["entity_id"], **settings)
            # If its old entity id is taken, the result shows the new one.
            reply.result_or(None, "invalid_info")
        return made

    def holds(self, actual: Any, wanted: Any) -> bool:
        """Only the options are ours to compare, and without the add-on only those in its form."""
        options = wanted["options"]
        if not actual["is_whole"]:
            options = {name: options[name] for name in options if name in actual["options"]}
        return _covers(actual["options"], options)

    def provides(self, key: Any, value: Any) -> Iterable[str]:  # noqa: ARG002
        """The ids of its entities."""
        entities = value["entities"].values() if value else ()
        return [settings["new_entity_id"] for settings in entities]

    def confirm(self, home: Home, key: str) -> list[WrittenEntry]:
        """It must load, and its entities exist."""
        entry = settled(home.ha, key)
        if entry and entry["disabled_by"]:
            return []
        require_loaded(entry)
        written = []
        for row in _entities_of(home.ha, key).values():
            written += _running(home.ha, row["platform"], row["unique_id"], row["entity_id"])
        if not written:
            raise RejectedError("Home Assistant stored the helper, but made no entity for it")
        return written

    def shown(self, value: Any) -> Any:
        """As `helper cat` shows it."""
        return super().shown(value["options"])


def _entities_of(ha: HA, entry_id: str) -> dict[str, Json]:
    """An entry's full registry entries, by what each unique id adds to its id."""
    rows = ha.call("config/entity_registry/list")
    entity_ids = [row["entity_id"] for row in rows if row["config_entry_id"] == entry_id]
    entries = registry_entries(ha, entity_ids).values()
    return {row["unique_id"].replace(entry_id, ""): row for row in entries}


def _saved_options(home: Home, entry: Json) -> Json:
    """An entry's options from HA's own file, which it writes a second after each change."""
    path = home.folder.root / ".storage" / "core.config_entries"
    give_up = time.monotonic() + _SAVE_SECONDS
    while time.monotonic() < give_up:
        saved = json.loads(path.read_bytes())["data"]["entries"] if path.exists() else []
        for row in saved:
            modified = datetime.fromisoformat(row["modified_at"]).timestamp()
            if row["entry_id"] == entry["entry_id"] and modified >= entry["modified_at"]:
                return dict(row["options"])
        time.sleep(0.2)
    raise RejectedError(f"Home Assistant has not saved {entry['title']}", code="disk")


FLOW = FlowHelper()
STORED = StoredHelper()
TEMPLATE = TemplateHelper()
