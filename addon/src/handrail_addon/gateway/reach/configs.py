"""The config of everything that runs steps, or takes its state from other entities."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from handrail_addon.gateway.home_index import HomeIndex, blocks_of
from handrail_addon.gateway.steps import either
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

from .definition import Definition
from .template_index import Key, TemplateIndex, template_index

# The integrations whose entities are made from other entities. A group shows its members itself.
_DERIVED = FOLLOWERS | {"alert", "bayesian", "min_max", "switch", "universal"}
# The option that names the switch by which a thermostat or hygrostat works.
_DRIVEN = {"generic_thermostat": "heater", "generic_hygrostat": "humidifier"}
_KEPT: WeakKeyDictionary[Folder, KeptConfigs] = WeakKeyDictionary()
when_idle(_KEPT.clear)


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
            if not isinstance(block, dict):
                continue
            filled = self._filled(without_entities(block))
            if triggers_of(filled):
                blocks[block_name(number)] = without_entities(filled)
        return blocks

    @cached_property
    def _templates(self) -> TemplateIndex:
        return template_index(self._home.tree)

    def _template_entity(self, key: Key) -> str:
        domain, unique_id = key
        row = self._survey.running.rows.get((domain, "template", unique_id), {})
        return str(row.get("entity_id", ""))

    def plain_readers(self, entity: str) -> Iterator[tuple[str, bool]]:
        """The plain template entities that name an entity; with each, whether it works by it."""
        survey = self._survey
        for name in (entity, survey.rows.get(entity, {}).get("id", "")):
            for key, works_by in self._templates.readers.get(name, ()):
                reader = self._template_entity(key)
                if reader != entity and reader in survey.states:
                    yield reader, works_by

    def definition(self, entity: str) -> Definition | None:
        """That of any template entity or helper, if its config can be read."""
        if entity in self.definitions:
            return self.definitions[entity]
        row = self._survey.rows.get(entity)
        if not row or row["platform"] != "template" or row["config_entry_id"]:
            return None
        config = self._templates.plain.get((domain_of(entity), row["unique_id"]))
        if config is None:
            return None
        definition = Definition()
        definition.add(config, {})
        return definition

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        """Each template entity and helper whose config can be read, but for the plain ones."""
        definitions = self._templates_in_files()
        for entity, platform in self._survey.platforms.items():
            if platform == "template":
                made_in_ui = self._survey.rows.get(entity, {}).get("config_entry_id")
                if made_in_ui and (options := self._options(made_in_ui)):
                    definitions.setdefault(entity, Definition()).add(options, {})
            elif platform in _DERIVED and entity in self._survey.states:
                definitions[entity] = self._helper(entity, platform)
        return definitions

    def _templates_in_files(self) -> dict[str, Definition]:
        definitions: dict[str, Definition] = defaultdict(Definition)
        for key, definition in self._templates.defined.items():
            if entity := self._template_entity(key):
                definitions[entity] = definition
        entries = self._home.tree.entries("template")
        for position in self._templates.unsettled:
            entry = entries[position]
            config = self._filled(entry.slot.value)
            block = self._filled(shared_block(entry))
            if "use_blueprint" in config:
                continue
            if entry.slot is entry.block_slot:
                block = config
                config = next(iter(either(block, entry.domain)), {})
            for entity in self.entities_of(entry):
                definitions[entity].add(config, block)
        return dict(definitions)

    @cached_property
    def made_from_others(self) -> list[str]:
        """The entities in `definitions`, those that show their sources, and the zones."""
        made = self.definitions.keys() | self._survey.showing_sources()
        return [key for key in self._survey.states if key in made or key.startswith("zone.")]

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
