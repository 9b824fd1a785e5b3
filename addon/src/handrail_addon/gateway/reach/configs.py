"""The config of everything that runs steps, or takes its state from other entities."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from handrail_addon.gateway.home_index import HomeIndex, blocks_of
from handrail_addon.gateway.steps import either, steps_in
from handrail_engine.changes.effects.runnables import triggers_of
from handrail_engine.changes.impact import shared_block
from handrail_engine.changes.lost_entities import FOLLOWERS
from handrail_engine.errors import NotFoundError, RejectedError
from handrail_engine.ha.entities import domain_of
from handrail_engine.ha.flows import current_values, flow
from handrail_engine.home.runnables import KeptConfigs, Runnable, load_configs, runnables
from handrail_engine.tree import TEMPLATE_DOMAINS, Entry, Folder, Tag
from handrail_engine.util.caches import when_idle
from handrail_engine.util.json import Json
from handrail_engine.util.masking import map_leaves
from handrail_engine.util.templates import is_template

# The integrations whose entities are made from other entities. A group shows its members itself.
_DERIVED = FOLLOWERS | {"alert", "bayesian", "min_max", "switch", "universal"}
# The option that names the switch by which a thermostat or hygrostat works.
_DRIVEN = {"generic_thermostat": "heater", "generic_hygrostat": "humidifier"}
_LOOKS = ("name", "icon", "picture", "attributes")
_KEPT: WeakKeyDictionary[Folder, KeptConfigs] = WeakKeyDictionary()
when_idle(_KEPT.clear)


@dataclass
class Definition:
    """An entity that is made from others: a template entity or a helper."""

    # The steps that it runs, by the key that holds them, such as `turn_on`.
    actions: dict[str, list[Any]] = field(default_factory=dict)
    # The parts of its config that decide its state, and those that decide only how it looks.
    state: list[Any] = field(default_factory=list)
    looks: list[Any] = field(default_factory=list)
    triggers: list[Any] = field(default_factory=list)
    variables: Json = field(default_factory=dict)
    # The switch that it presents as another kind of entity, and whether `on` then means closed.
    wraps: str = ""
    inverted: bool = False
    # It runs its actions by itself when what it reads changes.
    regulates: bool = False

    def add(self, config: Json, block: Json) -> None:
        """Take in an entity's config, and what its template block gives it."""
        self.triggers += triggers_of(block)
        for holder in (block, config):
            if isinstance(holder.get("variables"), dict):
                self.variables |= holder["variables"]
        for key, item in config.items():
            if isinstance(item, str) and "." not in item and not is_template(item):
                continue
            if key in _LOOKS:
                self.looks.append({key: item})
            elif key != "variables" and any(steps_in(item)):
                self.actions.setdefault(key, []).append(item)
            elif key != "default_entity_id":
                self.state.append({key: item})


class Configs:
    """Automations and scripts come from Home Assistant; the rest from the files and from forms."""

    def __init__(self, survey: HomeIndex) -> None:
        self._survey = survey
        self._home = survey.home

    @cached_property
    def _runnables(self) -> list[Runnable]:
        kinds = ("automation", "script")
        states = self._survey.states
        known: list[Runnable] = []
        for kind in kinds:
            known += runnables(self._home, kind, states)
        load_configs(self._survey.ha, known, _KEPT.setdefault(self._home.folder, {}))
        return known

    @cached_property
    def runnables(self) -> dict[str, Json]:
        """The config of each automation and script that runs, by its entity."""
        configs = {}
        for runnable in self._runnables:
            if runnable.config:
                configs[runnable.entity_id or ""] = runnable.config
        return configs

    def entities_of(self, entry: Entry) -> list[str]:
        """The entities that an entry of the files, as they are now, may stand for."""
        if entities := self._survey.running.candidates(entry):
            return entities
        if entry.key:
            return []
        if entry.kind == "automation":
            return [r.entity_id for r in self._runnables if r.entry is entry and r.entity_id]
        # Its name is computed or customised, so it may be any entity of its kind without an id.
        platform = "homeassistant" if entry.kind == "scene" else entry.kind
        return self._unregistered.get((entry.domain, platform), [])

    @cached_property
    def _unregistered(self) -> dict[tuple[str, str], list[str]]:
        survey = self._survey
        named: set[str] = set()
        for kind in ("template", "scene"):
            for entry in self._home.tree.entries(kind):
                named.update(survey.running.candidates(entry))
        entities = defaultdict(list)
        for entity, platform in survey.platforms.items():
            if entity not in survey.rows and entity not in named:
                entities[domain_of(entity), platform].append(entity)
        return entities

    @cached_property
    def scenes(self) -> dict[str, list[Json]]:
        """Each scene's `entities` in the files; several if the scene cannot be told apart."""
        scenes = defaultdict(list)
        for entry in self._home.tree.entries("scene"):
            value = entry.slot.value
            if isinstance(value, dict) and isinstance(value.get("entities"), dict):
                for entity in self.entities_of(entry):
                    scenes[entity].append(value["entities"])
        return scenes

    @cached_property
    def blocks(self) -> dict[str, Json]:
        """The template blocks that have triggers, by a name that is made from their position."""
        blocks = {}
        for number, block in enumerate(blocks_of(self._home.tree.domains(), "template"), 1):
            if isinstance(block, dict) and triggers_of(filled := self._filled(block)):
                blocks[block_name(number)] = without_entities(filled)
        return blocks

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        """Each template entity and helper whose config can be read."""
        definitions: dict[str, Definition] = defaultdict(Definition)
        for entry in self._home.tree.entries("template"):
            config = self._filled(entry.slot.value)
            block = self._filled(shared_block(entry))
            if "use_blueprint" in config:
                continue
            if entry.slot is entry.block_slot:
                block = config
                config = next(iter(either(block, entry.domain)), {})
            for entity in self.entities_of(entry):
                definitions[entity].add(config, block)
        for entity, platform in self._survey.platforms.items():
            made_in_ui = self._survey.rows.get(entity, {}).get("config_entry_id")
            if platform == "template" and made_in_ui:
                if options := self._options(made_in_ui):
                    definitions[entity].add(options, {})
            elif platform in _DERIVED and entity in self._survey.states:
                definitions[entity] = self._helper(entity, platform)
        return dict(definitions)

    def _helper(self, entity: str, platform: str) -> Definition:
        survey = self._survey
        row = self._survey.rows.get(entity, {})
        if platform == "switch_as_x":
            configs = [row["options"].get(platform, {})]
        elif row.get("config_entry_id"):
            configs = [self._options(row["config_entry_id"])]
        else:
            configs = self._in_files(entity, platform)
        helper = Definition(regulates=platform in _DRIVEN)
        for config in configs:
            driven = config.get(_DRIVEN.get(platform, ""))
            helper.state.append({k: item for k, item in config.items() if item is not driven})
            if driven:
                step = {"action": "homeassistant.toggle", "entity_id": driven}
                helper.actions.setdefault("regulate", []).append(step)
            if platform in ("switch", "switch_as_x"):
                helper.wraps = next(iter(survey.entity_ids(config.get("entity_id"))), "")
                helper.inverted = bool(config.get("invert"))
        return helper

    def _in_files(self, entity: str, platform: str) -> list[Json]:
        """A YAML helper's config; if it cannot be told apart, that of all of its kind."""
        domains = self._home.tree.domains()
        # Each with its key, if it stands under one.
        configs: list[tuple[str | None, Json]] = []
        for block in blocks_of(domains, domain_of(entity)):
            if not isinstance(block, dict):
                continue
            if block.get("platform") == platform:
                configs.append((None, block))
        for section in blocks_of(domains, platform):
            if isinstance(section, dict):
                configs += [(key, item) for key, item in section.items() if isinstance(item, dict)]
        unique_id = self._survey.rows.get(entity, {}).get("unique_id")
        names = [unique_id, self._survey.attribute(entity, "friendly_name")]
        own = []
        for key, config in configs:
            name = str(config.get("unique_id", config.get("name")))
            if key == entity.partition(".")[2] or name in names:
                own.append(config)
        if not own:
            own = [config for _, config in configs]
        return list(map(self._filled, own))

    def _options(self, entry_id: str) -> Json:
        """Home Assistant shows a helper's options only as the suggestions of its form."""
        try:
            with flow(self._survey.ha, "options", entry_id) as form:
                return current_values(form.step.get("data_schema") or [])
        except (RejectedError, NotFoundError):
            return {}

    def _filled(self, config: Json) -> Json:
        """Config from the files as Home Assistant reads it: with its secrets and its blueprint."""
        if "!secret" in repr(config):
            config = map_leaves(config, self._secret)
        use = config.get("use_blueprint")
        if not isinstance(use, dict):
            return config
        request = {"domain": "template", "path": use.get("path"), "input": use.get("input") or {}}
        try:
            reply = self._survey.ha.call("blueprint/substitute", **request)
        except (RejectedError, NotFoundError):
            return config
        own = {key: item for key, item in config.items() if key != "use_blueprint"}
        return {**reply["substituted_config"], **own}

    def _secret(self, leaf: Any) -> Any:
        if not isinstance(leaf, Tag) or leaf.name != "!secret":
            return leaf
        files = self._home.folder.secrets().values()
        values = [file[leaf.value] for file in files if leaf.value in file]
        return values[0] if len(values) == 1 else leaf


def block_name(number: int) -> str:
    """What a template block is called, as it has no entity of its own."""
    return f"the template block {number}"


def without_entities(block: Json) -> Json:
    """The part of a template block that its entities share."""
    return {key: item for key, item in block.items() if key not in TEMPLATE_DOMAINS}
