"""The entities that a change disturbs by itself: by its reloads and its writes to HA's API."""

import re
from collections.abc import Iterable
from typing import Any

from handrail_engine.changes.impact import entries_of, same, settings_of
from handrail_engine.checks.legacy import made_by_legacy
from handrail_engine.journal.steps import ApiWrite
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.tree import HELPERS, Entry, Tree
from handrail_engine.tree.values import slug
from handrail_engine.util.json import Json
from handrail_engine.util.syntax import as_list

from .causes import Causes
from .runnables import Runnables
from .shakes import ANY, MISSING, Shake, Value, number
from .view import View

# Settings that change how an entity is shown, and never its state.
COSMETIC = frozenset({"name", "icon", "picture", "attributes", "unique_id", "default_entity_id"})
# Their config entries give every entity a unique id, so those without one are from YAML.
_ALWAYS_REGISTERED = ("template", "group")
# Their reload updates entities in place, or touches none.
_IN_PLACE = ("homeassistant", "frontend", "custom_templates", "conversation")


class Disturbance:
    """The shakes that causes give, before anything follows them."""

    def __init__(self, view: View, causes: Causes, runnables: dict[str, Runnables]) -> None:
        self._view = view
        self.shakes: dict[str, Shake] = {}
        # Entities whose settings change, so that their state may too.
        self.edited: set[str] = set()
        # Config entries that HA itself reloads half a minute later, when no hold is left.
        self.late_entries: set[str] = set()
        # The reloads that disturb any entity.
        self.felt: set[str] = set()
        for domain in causes.reloads:
            earlier = dict(self.shakes)
            self._reload(domain, runnables)
            if self.shakes != earlier:
                self.felt.add(domain)
        for write in causes.writes:
            self._write(write)
        for entry_id in (*causes.reloaded_entries, *map(view.config_entry, causes.reloaded_with)):
            for entity_id in self._entities_of(entry_id):
                self.drop(entity_id, "unknown")
        for entry_id in causes.deleted_entries:
            for entity_id in self._entities_of(entry_id):
                self._remove(entity_id)
        for entity_id in causes.purged:
            self._remove(entity_id)

    def _entities_of(self, entry_id: str | None) -> list[str]:
        """A config entry's entities. HA does not say whose those without a unique id are."""
        view = self._view
        if entry_id is None:
            return []
        reply = view.ha.send("config_entries/get_single", entry_id=entry_id)
        domain = reply.result_or({}, "not_found").get("config_entry", {}).get("domain")
        own = view.of_config_entry.get(entry_id, [])
        if domain in _ALWAYS_REGISTERED:
            return own
        return [
            *own,
            *(entity_id for entity_id in view.provided_by(domain) if entity_id not in view.rows),
        ]

    def add(self, entity_id: str, passing: Iterable[Value], after: Value) -> None:
        """Note a shake."""
        shake = Shake(self._view.value(entity_id), frozenset(passing), after)
        earlier = self.shakes.get(entity_id)
        self.shakes[entity_id] = earlier.merged(shake) if earlier else shake

    def drop(self, entity_id: str, *also: Value) -> None:
        """Note that an entity goes away and comes back."""
        self.add(entity_id, [self._view.gap(entity_id), *also], self._view.value(entity_id))

    def _remove(self, entity_id: str) -> None:
        self.add(entity_id, [self._view.gap(entity_id), None], None)

    def _touch(self, entity_id: str) -> None:
        self.add(entity_id, [], self._view.value(entity_id))

    def _reload(self, domain: str, runnables: dict[str, Runnables]) -> None:
        if domain in runnables:
            self._reload_runnables(domain, runnables[domain])
        elif domain in HELPERS:
            self._reload_helpers(domain)
        elif domain in ("template", "scene"):
            self._reload_entries(domain)
        elif domain == "person":
            self._reload_persons()
        elif domain not in _IN_PLACE:
            self._reload_integration(domain)

    def _reload_runnables(self, kind: str, runnables: Runnables) -> None:
        view = self._view
        for entity_id in runnables.replaced:
            if not runnables.entries[entity_id]:
                self._remove(entity_id)
            elif kind == "script":
                self.add(entity_id, [view.gap(entity_id)], "off")
            else:
                self.drop(entity_id, "on", "off")
        if not view.new:
            return
        for entry in view.new.entries(kind):
            if not view.running.runs(entry):
                for entity_id in view.entities_of(entry):
                    self.add(entity_id, [], ANY)

    def _reload_helpers(self, domain: str) -> None:
        """Helpers are updated in place."""
        view = self._view
        # A timer announces its state whenever it is loaded, edited or not.
        if view.old is None or view.new is None or domain == "timer":
            for entity_id in view.from_yaml(domain):
                self._touch(entity_id)
        if view.old is None or view.new is None:
            return
        old = entries_of(view.old, [domain])
        new = entries_of(view.new, [domain])
        for key, entry in new.items():
            was = old.get(key)
            for entity_id in view.entities_of(entry):
                if not view.running.is_live(entity_id):
                    self.add(entity_id, [], ANY)
                elif was is None or not view.edits_known:
                    self._update_helper(entity_id, None, settings_of(entry))
                elif not same(was.slot.value, entry.slot.value):
                    self._update_helper(entity_id, settings_of(was), settings_of(entry))
        for entity_id in view.running.without_entry([domain], new.values()):
            self._remove(entity_id)

    def _update_helper(self, entity_id: str, old: Json | None, new: Json) -> None:
        view = self._view
        value = view.value(entity_id)
        attributes = view.attributes(entity_id)
        if entity_id.startswith("schedule."):
            unchanged = old is not None and not differs(old, new)
            self.add(entity_id, [], value if unchanged else ANY)
        elif (forced := forced_value(entity_id, value, new)) != value:
            self.add(entity_id, [], forced)
        elif old is not None or not _shows(attributes, new):
            self._touch(entity_id)

    def _reload_entries(self, domain: str) -> None:
        """Every template entity, or every scene, is removed and made again."""
        view = self._view
        if domain == "scene":
            running = set(view.from_yaml("homeassistant", "scene"))
        else:
            running = set(view.from_yaml(domain))
        for entity_id in running:
            self.drop(entity_id)
        if view.old is None or view.new is None:
            return
        old = entries_of(view.old, [domain])
        new = entries_of(view.new, [domain])
        staying = set()
        for key, entry in new.items():
            for entity_id in view.entities_of(entry):
                staying.add(entity_id)
                if entity_id not in running:
                    self.add(entity_id, [], ANY)
                elif not view.edits_known or key not in old or _is_edited(old[key], entry):
                    self.edited.add(entity_id)
        going = set(view.running.without_entry([domain], new.values()))
        for key in old.keys() - new.keys():
            going.update(view.entities_of(old[key]))
        staying |= made_by_legacy(view.home, view.new, view.running)
        for entity_id in going & running - staying:
            self._remove(entity_id)

    def _reload_persons(self) -> None:
        """Persons are updated in place, and their attributes show their settings."""
        view = self._view
        if view.new is None:
            return
        wanted = _persons(view.new)
        for entity_id in view.from_yaml("person"):
            attributes = view.attributes(entity_id)
            if attributes.get("editable"):
                continue
            settings = wanted.pop(attributes["id"], None)
            if settings is None:
                self._remove(entity_id)
            elif as_list(settings.get("device_trackers")) != attributes.get("device_trackers", []):
                self.add(entity_id, [], ANY)
            elif not _shows(attributes, settings):
                self._touch(entity_id)
        for settings in wanted.values():
            self.add(f"person.{slug(str(settings.get('name')))}", [], ANY)

    def _reload_integration(self, domain: str) -> None:
        for entity_id in self._reloaded_with(domain):
            self.drop(entity_id, "unknown")
            self.edited.add(entity_id)

    def _reloaded_with(self, domain: str) -> list[str]:
        """The entities that an integration's reload makes anew."""
        view = self._view
        entity_ids = view.from_yaml(domain)
        if domain == "zone":
            return self._without_attribute(entity_ids, "editable")
        if domain == "group":
            return sorted(self._without_attribute(entity_ids, "auto"))
        if view.old and domain in ("mqtt", "knx"):
            # Their YAML entities belong to the config entry, among those that were discovered.
            text = repr(view.old.domains().get(domain))
            owned = set(view.provided_by(domain)) - set(entity_ids)
            return entity_ids + [
                entity_id for entity_id in owned if view.rows[entity_id]["unique_id"] in text
            ]
        return entity_ids

    def _without_attribute(self, entity_ids: list[str], name: str) -> list[str]:
        view = self._view
        return [entity_id for entity_id in entity_ids if not view.attributes(entity_id).get(name)]

    def _write(self, write: ApiWrite) -> None:
        if write.resource == ResourceName.REGISTRY_FIELDS:
            for title, row_id in write.key["rows"].items():
                if title in write.after:
                    self._set_field(write.key, row_id, write.after[title])
        elif write.resource == ResourceName.STORED_HELPER:
            self._write_helper(write)
        elif write.key is None or write.before is None:
            self.add(f"{write.after['domain']}.{slug(str(write.after['name']))}", [], ANY)
        else:
            entry_id = write.key if isinstance(write.key, str) else write.key[0]
            for entity_id in self._entities_of(entry_id):
                if write.after is None:
                    self._remove(entity_id)
                else:
                    self.drop(entity_id, "unknown")
                    self.edited.add(entity_id)

    def _write_helper(self, write: ApiWrite) -> None:
        entity_id = stored_helper_entity(self._view, write.key)
        if write.after is None:
            self._remove(entity_id)
        elif write.before is None:
            self.add(entity_id, [], ANY)
        else:
            self._update_helper(entity_id, write.before, write.after)

    def _set_field(self, key: Json, row_id: str, value: Any) -> None:
        view = self._view
        if key["kind"] == "device":
            for entity_id, row in view.rows.items():
                if row["device_id"] == row_id and entity_id in view.states:
                    self._touch(entity_id)
            return
        entity_id = view.by_registry_id.get(row_id, "")
        if not entity_id:
            return
        if key["field"] == "entity_id":
            self.add(entity_id, [None], None)
            self.add(value, [], view.value(entity_id))
        elif key["field"] != "disabled_by":
            self._touch(entity_id)
        elif value:
            self._remove(entity_id)
        elif entry_id := view.config_entry(entity_id):
            self.add(entity_id, [], ANY)
            self.late_entries.add(entry_id)
            for sibling in self._entities_of(entry_id):
                self.drop(sibling, "unknown")


def stored_helper_entity(view: View, key: str) -> str:
    """The entity of a UI helper such as `input_boolean.guest`, which may have been renamed."""
    domain, _, item_id = key.partition(".")
    row = view.running.rows.get((domain, domain, item_id))
    return row["entity_id"] if row else key


def forced_value(entity_id: str, value: Value, settings: Json) -> Value:
    """A helper's value once it has to fit new settings."""
    domain = entity_id.partition(".")[0]
    if domain == "input_select" and isinstance(settings.get("options"), list):
        return value if str(value) in map(str, settings["options"]) else "unknown"
    if domain == "input_number":
        return _clamped(value, settings.get("min"), settings.get("max"), float)
    if domain == "counter":
        return _clamped(value, settings.get("minimum"), settings.get("maximum"), int)
    if domain == "input_text" and value not in MISSING and not _text_fits(str(value), settings):
        return ANY
    return value


def _clamped(value: Value, minimum: Any, maximum: Any, shown_as: type[int | float]) -> Value:
    amount = number(value)
    least = number(minimum)
    most = number(maximum)
    if amount is not None and least is not None and amount < least:
        return str(shown_as(least))
    if amount is not None and most is not None and amount > most:
        return str(shown_as(most))
    return value


def _text_fits(text: str, settings: Json) -> bool:
    least = number(settings.get("min", 0))
    most = number(settings.get("max", 100))
    if least is not None and most is not None and not least <= len(text) <= most:
        return False
    pattern = settings.get("pattern")
    try:
        return not isinstance(pattern, str) or re.match(pattern, text) is not None
    except re.error:  # HA's check refuses it
        return True


def differs(old: Json, new: Json) -> bool:
    """Whether two versions of an entity's settings differ in what can change its state."""
    keys = (old.keys() | new.keys()) - COSMETIC
    return any(not same(old.get(key), new.get(key)) for key in keys)


def _shows(attributes: Json, settings: Json) -> bool:
    """Whether a helper's attributes are those of its settings already."""
    shown = attributes | {"name": attributes.get("friendly_name")}
    return all(shown[key] == value for key, value in settings.items() if key in shown)


def _persons(tree: Tree) -> dict[str, Json]:
    """The settings of each person in the files, by id."""
    persons = {}
    for section in tree.domains().get("person", []):
        for item in as_list(section):
            if isinstance(item, dict):
                persons[str(item.get("id"))] = item
    return persons


def _block_variables(entry: Entry) -> Any:
    block = (entry.block_slot or entry.slot).value
    return block.get("variables") if isinstance(block, dict) else None


def _is_edited(old: Entry, new: Entry) -> bool:
    if differs(settings_of(old), settings_of(new)):
        return True
    return not same(_block_variables(old), _block_variables(new))
