"""The entities whose state follows other entities: templates, groups, meters and the like."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

from handrail_engine.changes.impact import same
from handrail_engine.errors import RejectedError
from handrail_engine.ha.flows import current_values, flow
from handrail_engine.tree import TEMPLATE_DOMAINS, Entry, Tag, Tree
from handrail_engine.tree.entries import KIND_OF_DOMAIN
from handrail_engine.tree.values import slug
from handrail_engine.util.json import Json
from handrail_engine.util.masking import leaves, map_leaves
from handrail_engine.util.syntax import as_list, part_key
from handrail_engine.util.templates import is_template
from handrail_engine.util.times import epoch

from .runnables import triggers_of
from .templates import Jinja, Reads, may_compute_ids, reads_of
from .view import View

_FEW = 200
# Integrations with a key of their own, under which each entity has its settings.
_KEYED = ("utility_meter", "alert", "compensation", "plant")
# They name entities without following them.
_NOT_FOLLOWING = ("homeassistant", "recorder", "logbook", "history", "lovelace", "logger")


@dataclass(eq=False)
class Derivation:
    """How one entity follows others. An edited entity has one for each version."""

    entity_id: str
    platform: str
    settings: Json
    reads: Reads = field(default_factory=Reads)
    # For a YAML template entity: its entry, and the list item that it stands in.
    entry: Entry | None = None
    block: Json = field(default_factory=dict)
    variables: Json = field(default_factory=dict)
    # HA does not run this version yet.
    is_new: bool = False
    # `reads` has been filled in.
    has_reads: bool = False

    def jinja(self, key: str) -> Jinja | None:
        """One of a template entity's templates."""
        text = self.settings.get(key)
        return None if text is None else Jinja(str(text), self.variables, self.is_new)

    @property
    def config(self) -> str:
        """All of its config, to be compared."""
        variables = {name: value for name, value in self.variables.items() if name != "this"}
        return repr([self.settings, variables, triggers_of(self.block)])

    @cached_property
    def text(self) -> str:
        """The same in lower case, to be searched."""
        return self.config.lower()

    @property
    def is_triggered(self) -> bool:
        """Whether it is a template entity that is updated by triggers."""
        return part_key(self.block, "triggers") is not None


# A forecast follows both the change and its hold.
_ALL: WeakKeyDictionary[View, list[Derivation]] = WeakKeyDictionary()


def derivations(view: View, disturbed: Collection[str]) -> list[Derivation]:
    """The derived entities that may follow some others. Of two versions of one, the new is last."""
    derived = every_derivation(view)
    if len(disturbed) <= _FEW:
        derived = _near(view, derived, set(disturbed))
    _find_reads(view, [derivation for derivation in derived if not derivation.has_reads])
    return derived


def every_derivation(view: View) -> list[Derivation]:
    """All derived entities, with their `reads` not yet filled in."""
    if view not in _ALL:
        _ALL[view] = _all(view)
    return _ALL[view]


def _all(view: View) -> list[Derivation]:
    derived = [*_of_members(view), *_of_ui_helpers(view)]
    if not view.old or not view.new:
        return derived
    in_files = [*_of_templates(view, view.old), *_of_platforms(view, view.old)]
    derived += in_files
    if view.new is not view.old and (later := _of_edited_domains(view, view.old, view.new)):
        known = {(derivation.entity_id, derivation.config) for derivation in in_files}
        for derivation in later:
            if (derivation.entity_id, derivation.config) not in known:
                derived.append(replace(derivation, is_new=True))
    return derived


def _of_edited_domains(view: View, old: Tree, new: Tree) -> list[Derivation]:
    """The derivations in those parts of the new config that may differ from the old."""
    before = old.domains()
    after = new.domains()
    differing = {name for name in before | after if not same(before.get(name), after.get(name))}
    derived: list[Derivation] = []
    edits_blueprint = any(name.startswith("blueprints/") for name in new.loader.overlay)
    if "template" in differing or edits_blueprint:
        derived += _of_templates(view, new)
    if differing - KIND_OF_DOMAIN.keys():
        derived += _of_platforms(view, new)
    return derived


def _near(view: View, derived: list[Derivation], entity_ids: set[str]) -> list[Derivation]:
    """Leave out those that plainly cannot follow a few entities, which is quick to see."""
    near = {derivation for derivation in derived if may_compute_ids(derivation.text)}
    waiting = entity_ids | _entity_ids(near)
    while waiting:
        more = _naming(view, derived, waiting, skipped=near)
        near |= more
        if len(near) > _FEW or any(map(_is_thermostat, more)):
            return derived  # a thermostat passes it on to an entity that is not derived
        waiting = _entity_ids(more)
    return [derivation for derivation in derived if derivation in near]


def _entity_ids(derived: set[Derivation]) -> set[str]:
    return {derivation.entity_id for derivation in derived}


def _is_thermostat(derivation: Derivation) -> bool:
    return derivation.platform.startswith("generic_")


def _naming(
    view: View, derived: list[Derivation], entity_ids: set[str], skipped: set[Derivation]
) -> set[Derivation]:
    """The derivations of these entities, and those whose config holds one's id or registry id."""
    rows = view.rows
    names = entity_ids | {rows[entity_id]["id"] for entity_id in entity_ids if entity_id in rows}
    pattern = re.compile("|".join(map(re.escape, names)))
    naming = set()
    for derivation in derived:
        if derivation in skipped:
            continue
        if derivation.entity_id in names or pattern.search(derivation.text):
            naming.add(derivation)
    return naming


def _find_reads(view: View, derived: list[Derivation]) -> None:
    owners = []
    templates = []
    for derivation in derived:
        if derivation.is_triggered:
            followed: Any = triggers_of(derivation.block)
            derivation.reads.entities |= view.named_in(followed)
        elif derivation.platform == "template":
            # Lists and mappings, other than its attributes, are the steps of its actions.
            settings = derivation.settings
            followed = [value for value in settings.values() if isinstance(value, str)]
            followed.append(settings.get("attributes"))
        else:
            followed = derivation.settings
            derivation.reads.entities |= view.named_in(followed)
        for text in filter(is_template, leaves(followed)):
            owners.append(derivation)
            templates.append(Jinja(text, derivation.variables, derivation.is_new))
    for derivation, reads in zip(owners, reads_of(view, templates), strict=True):
        derivation.reads.add(reads)
    for derivation in derived:
        derivation.reads.entities.discard(derivation.entity_id)
        derivation.has_reads = True


def _of_members(view: View) -> Iterator[Derivation]:
    """Groups of every kind, and persons, list what they follow in their state."""
    for entity_id, state in view.states.items():
        domain = entity_id.partition(".")[0]
        attributes = state["attributes"]
        members = attributes.get("entity_id") or attributes.get("group_entities")
        if isinstance(members, list) and domain != "scene":
            yield Derivation(entity_id, "group", {"entities": members})
        elif domain == "person":
            yield Derivation(entity_id, "person", {"follows": attributes.get("device_trackers")})
        elif domain == "zone":
            yield Derivation(entity_id, "zone", {"follows": attributes.get("persons")})


def _of_ui_helpers(view: View) -> Iterator[Derivation]:
    entries = view.ha.call("config_entries/get", type_filter=["helper"])
    stored = stored_entries(view) if entries else {}
    for entry in entries:
        entity_ids = view.of_config_entry.get(entry["entry_id"], [])
        if entry["domain"] == "group" or not entity_ids:
            continue
        settings = ui_settings(view, entry, stored)
        for entity_id in entity_ids:
            variables = {"this": _this(view, entity_id)}
            yield Derivation(entity_id, entry["domain"], settings, variables=variables)


def ui_settings(view: View, entry: Json, stored: dict[str, Json]) -> Json:
    """The options of a UI helper, with those of its form's sections among them."""
    settings = _options(view, entry, stored.get(entry["entry_id"], {}))
    for section in ("additional_options", "advanced_options"):
        settings = settings | (settings.get(section) or {})
    return settings


def stored_entries(view: View) -> dict[str, Json]:
    """HA's own file has every option, where its forms hide a helper's source."""
    if not view.home.has_files:
        return {}
    try:
        stored = json.loads((view.home.folder.root / ".storage/core.config_entries").read_bytes())
    except (OSError, ValueError):
        return {}
    return {entry["entry_id"]: entry for entry in stored["data"]["entries"]}


def _options(view: View, entry: Json, stored: Json) -> Json:
    options: Json = stored.get("options") or {}
    is_current = stored and epoch(stored["modified_at"]) >= entry["modified_at"] - 0.001
    if is_current or not entry["supports_options"]:
        return options
    try:
        with flow(view.ha, "options", entry["entry_id"]) as form:
            return options | current_values(form.step.get("data_schema") or [])
    except RejectedError:
        return options


def _this(view: View, entity_id: str) -> Json:
    attributes = view.attributes(entity_id)
    return {"entity_id": entity_id, "state": view.value(entity_id), "attributes": attributes}


def template_blocks(tree: Tree) -> Iterator[tuple[Json, str]]:
    """Each item under `template:` with its file and line, and with its blueprint filled in."""
    for section in tree.sections("template"):
        for item in section.spot.one_or_many():
            if isinstance(item.value, dict):
                spot = item.included()
                yield _filled(tree, item.value), f"{spot.doc.name}:{spot.line}"


def _filled(tree: Tree, block: Json) -> Json:
    use = block.get("use_blueprint")
    if not isinstance(use, dict):
        return block
    blueprint = tree.loader.peek(f"blueprints/template/{use.get('path')}")
    if not isinstance(blueprint, dict):
        return block
    inputs = _defaults((blueprint.get("blueprint") or {}).get("input")) | (use.get("input") or {})

    def fill(value: Any) -> Any:
        is_input = isinstance(value, Tag) and value.name == "!input"
        return inputs.get(value.value) if is_input else value

    filled: Json = map_leaves(blueprint, fill)
    return filled


def _defaults(inputs: Any) -> Json:
    """The defaults of a blueprint's inputs, those in sections too."""
    if not isinstance(inputs, dict):
        return {}
    defaults: Json = {}
    for name, about in inputs.items():
        if isinstance(about, dict):
            defaults |= _defaults(about.get("input")) | {name: about.get("default")}
    return defaults


def _of_templates(view: View, tree: Tree) -> Iterator[Derivation]:
    for entry in tree.entries("template"):
        block = _filled(tree, (entry.block_slot or entry.slot).value)
        settings = entry.slot.value
        if "use_blueprint" in settings:
            settings = _first_entity(block)
        for entity_id in view.entities_of(entry):
            variables = {"this": _this(view, entity_id)}
            for holder, key in (
                (block, "trigger_variables"),
                (block, "variables"),
                (settings, "variables"),
            ):
                if isinstance(holder.get(key), dict):
                    variables |= holder[key]
            yield Derivation(entity_id, "template", settings, Reads(), entry, block, variables)


def _first_entity(block: Json) -> Json:
    """The settings of the entity that a filled-in blueprint makes."""
    for domain in TEMPLATE_DOMAINS:
        if items := as_list(block.get(domain)):
            return items[0] if isinstance(items[0], dict) else {}
    return {}


def _of_platforms(view: View, tree: Tree) -> Iterator[Derivation]:
    for platform, domain, key, settings in _platform_items(tree):
        entity_ids = view.from_yaml(platform, domain)
        named = [
            entity_id for entity_id in entity_ids if is_made_by(view, entity_id, key, settings)
        ]
        # Without a name to go by, any of the platform's entities may be this one.
        for entity_id in named or entity_ids:
            yield Derivation(entity_id, platform, settings)


def _platform_items(tree: Tree) -> Iterator[tuple[str, str, str, Json]]:
    """The platform, entity domain, key and settings of each item that may make entities."""
    for domain, sections in tree.domains().items():
        if domain in KIND_OF_DOMAIN or domain in (*_NOT_FOLLOWING, "group", "zone", "person"):
            continue
        for item in chain.from_iterable(map(as_list, sections)):
            if not isinstance(item, dict):
                continue
            if domain in _KEYED:
                for key, settings in item.items():
                    if isinstance(settings, dict):
                        yield domain, "", str(key), settings
            elif domain == "generic_hygrostat":
                yield domain, "humidifier", "", item
            elif "platform" in item and item["platform"] != "group":
                yield str(item["platform"]), domain, "", item


def is_made_by(view: View, entity_id: str, key: str, settings: Json) -> bool:
    """Whether an entity is the one that an item makes, or that of one of a meter's tariffs."""
    unique_id = view.rows.get(entity_id, {}).get("unique_id")
    tariffs = [str(tariff) for tariff in as_list(settings.get("tariffs"))]
    if unique_id is not None and "unique_id" in settings:
        return unique_id in _with_suffixes(str(settings["unique_id"]), tariffs)
    names = []
    for name in (key, settings.get("name")):
        if name:
            names += _with_suffixes(slug(str(name)), map(slug, tariffs))
    shown = slug(str(view.attributes(entity_id).get("friendly_name")))
    return entity_id.partition(".")[2] in names or shown in names


def _with_suffixes(name: str, suffixes: Iterable[str]) -> list[str]:
    return [name, *(f"{name}_{suffix}" for suffix in suffixes)]
