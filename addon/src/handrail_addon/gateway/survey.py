"""The home as a judgement needs it: what each entity is, runs, and is watched by."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from handrail_engine.catalog import Places, domain_of
from handrail_engine.changes.impact import shared_block
from handrail_engine.changes.validation import as_list
from handrail_engine.diagnosis.runnables import load_configs, runnables
from handrail_engine.errors import NotFoundError, RejectedError
from handrail_engine.forms import current_values, flow
from handrail_engine.ha import Json
from handrail_engine.home import Home
from handrail_engine.masking import leaves
from handrail_engine.references import scan

Key = tuple[str, str]
_PAYLOADS = frozenset({"variables", "event_data", "attributes", "fields", "trigger_variables"})
_CALL_KEYS = ("action", "service", "service_template")
_STATE_KEYS = ("state", "value_template", "variables", "triggers", "trigger")


def called(step: Json) -> Any:
    """What a step names as its action; in the old syntax, `action` is also a list of steps."""
    names = (step[key] for key in _CALL_KEYS if step.get(key) is not None)
    return next((name for name in names if not isinstance(name, dict | list)), None)


def steps_in(value: Any) -> Iterator[Json]:
    """Every step that calls, fires or activates something, at any depth, enabled or not."""
    if isinstance(value, list):
        for item in value:
            yield from steps_in(item)
    elif isinstance(value, dict):
        looks_on = any(key in value for key in ("trigger", "platform", "condition"))
        acts = {"device_id", "domain"} <= value.keys() or any(
            not isinstance(value.get(key), dict | list | None) for key in ("event", "scene")
        )
        if called(value) is not None or (acts and not looks_on):
            yield value
        else:
            yield from steps_in([item for key, item in value.items() if key not in _PAYLOADS])


class Survey:
    """Read once for each judgement. It holds real secrets, and none of it goes to an agent."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.ha = ha = home.ha.unmasked()
        asked = map(ha.send, ["get_services", "config/label_registry/list"])
        services, labels = list(asked)
        places = Places(ha)
        self.running = home.running
        self.states = self.running.states
        self.services: Json = services.result()
        self.labels = {row["label_id"]: row["name"] for row in labels.result()}
        self.rows: dict[str, Json] = {row["entity_id"]: row for row in home.registry}
        self.by_registry_id = {row["id"]: entity for entity, row in self.rows.items()}
        self.places = places.load()

    def label_ids(self, entity: str) -> list[str]:
        """An entity's labels, with those of its device and area, as a target counts them."""
        holders = (self.rows.get(entity, {}), self.places.device(entity), self.places.area(entity))
        return [label for holder in holders for label in holder.get("labels", ())]

    def members(self, entity: str) -> list[str]:
        """The entities that a group, a scene or a converted switch stands for."""
        attributes = self.states.get(entity, {}).get("attributes", {})
        options = self.rows.get(entity, {}).get("options") or {}
        named = [attributes.get(key) for key in ("entity_id", "group_entities")]
        named.append(options.get("switch_as_x", {}).get("entity_id"))
        return [self.by_registry_id.get(e, e).lower() for e in leaves(named) if isinstance(e, str)]

    @cached_property
    def configs(self) -> dict[str, Json]:
        """The config of each automation, script and template entity that can be read."""
        home = self._home
        running = [
            e for kind in ("automation", "script") for e in runnables(home, kind, self.states)
        ]
        load_configs(self.ha, running)
        found = {each.entity_id or "": each.config for each in running if each.config}
        for entry in home.tree.entries("template"):
            for entity in self.running.candidates(entry):
                if isinstance(value := entry.slot.value, dict):
                    block = shared_block(entry)
                    found[entity] = {k: v for k, v in block.items() if k in _STATE_KEYS} | value
        for entity, row in self.rows.items():
            if row["platform"] == "template" and row["config_entry_id"]:
                try:
                    with flow(self.ha, "options", row["config_entry_id"]) as form:
                        found[entity] = current_values(form.step["data_schema"])
                except (RejectedError, NotFoundError):
                    continue
        return found

    def script_of(self, action: str) -> str:
        """The entity of the script that is called by this name; it may have been renamed."""
        key = ("script", "script", action.partition(".")[2])
        return str(self.running.rows.get(key, {}).get("entity_id", action))

    def followers(self, entity: str) -> list[str]:
        """The entities whose state is worked out from this one's."""
        return self._followers.get(entity, [])

    @cached_property
    def _followers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for entity, state in self.states.items():
            if domain_of(entity) in ("automation", "script", "scene"):
                continue
            sources = [*self.members(entity), str(state["attributes"].get("source"))]
            if config := self.configs.get(entity):
                sources += [f.mention.id for f in scan([config.get(key) for key in _STATE_KEYS])]
            for source in dict.fromkeys(sources):
                found[source].append(entity)
        return found

    def watchers(self, entity: str = "", event: str = "") -> dict[str, Json]:
        """By name, the configs whose triggers mention an entity, its place, or an event."""
        row, area = self.rows.get(entity, {}), self.places.area(entity)
        keys = [("entity", entity), ("entry", row.get("id")), ("device", row.get("device_id"))]
        keys += [("area", area.get("area_id")), ("floor", area.get("floor_id")), ("event", event)]
        keys += [("label", label) for label in self.label_ids(entity)]
        return {
            name: config for k, v in keys if v for name, config in self._watching.get((k, v), ())
        }

    @cached_property
    def _watching(self) -> dict[Key, list[tuple[str, Json]]]:
        armed = [
            (entity, config)
            for entity, config in self.configs.items()
            if domain_of(entity) == "automation" and self.states[entity]["state"] == "on"
        ]
        armed += [
            (f"the template block {number}", {k: block[k] for k in block if k.startswith(_BLOCK)})
            for number, block in enumerate(blocks_of(self._home.tree.domains(), "template"), 1)
            if isinstance(block, dict) and all(isinstance(key, str) for key in block)
        ]
        found: dict[Key, list[tuple[str, Json]]] = defaultdict(list)
        for name, config in armed:
            triggers = [*as_list(config.get("triggers")), *as_list(config.get("trigger"))]
            mentions = scan([triggers, config.get("trigger_variables")])
            keys: list[Key] = [(each.mention.kind, each.mention.id) for each in mentions]
            keys += [("event", str(kind)) for kind in leaves(list(_event_types(triggers)))]
            for key in dict.fromkeys(keys):
                found[key].append((name, config))
        return found


_BLOCK = ("trigger", "action")


def blocks_of(domains: dict[str, Any], domain: str) -> list[Any]:
    """The items of a config domain, from every place where it is configured."""
    return [item for section in domains.get(domain, ()) for item in as_list(section)]


def _event_types(triggers: list[Any]) -> Iterator[Any]:
    for trigger in triggers:
        if isinstance(trigger, dict):
            yield trigger.get("event_type", [])
            yield from _event_types(as_list(trigger.get("triggers")))
