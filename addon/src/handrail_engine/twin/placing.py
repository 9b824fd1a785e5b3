"""Say where things are written, so that what the twin finds has a file and a line."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from handrail_engine.changes.impact import shared_block
from handrail_engine.checks.legacy import legacy_templates
from handrail_engine.home import Home
from handrail_engine.protocol.twin import HomeCopy, Origin
from handrail_engine.tree import Entry, Spot, Tree
from handrail_engine.tree.entries import text_field
from handrail_engine.tree.values import slug
from handrail_twin import allowed
from handrail_twin.messages import PLACE_KEY

from .copying import copy_home, without_tags

# Deep enough for one entity in a block of `template:`.
_PLACED_LEVELS = 4
# Sections in which each key makes an entity, and that entity's domain.
_KEYED = {"group": "group", "alert": "alert", "utility_meter": "sensor"}


def placed_copy(home: Home) -> HomeCopy:
    """A copy in which Core's own messages name the file and line."""
    copy = copy_home(home, home.tree)
    config = copy["home"]["config"]
    # Automations and scripts are known by their `origins`.
    for domain in config.keys() - {"homeassistant", *allowed.RUNNABLE_DOMAINS}:
        sections = [_placed(section.spot, 0) for section in home.tree.sections(domain)]
        config |= without_tags(allowed.allowed_config({domain: sections}), None)
    return copy


def _placed(spot: Spot, level: int) -> Any:
    value = spot.value
    if level > _PLACED_LEVELS or not value:
        return value
    if isinstance(value, list):
        return [_placed(item, level + 1) for item in spot.items()]
    if not isinstance(value, dict):
        return value
    mapping = {key: _placed(item, level + 1) for key, item in spot.pairs().items()}
    written = spot.included()
    return mapping | {PLACE_KEY: [written.doc.name, written.line]}


class Definition(NamedTuple):
    """An entity of the YAML, by the id that it has or will get."""

    entity_id: str
    origin: Origin
    written: Any


def definitions(home: Home) -> Iterator[Definition]:
    """Those of platforms and other sections, then the template entities, helpers and scenes."""
    yield from _of_platforms(home.tree)
    yield from _of_keyed_sections(home.tree)
    for kind in ("template", "helper", "scene"):
        for entry in home.tree.entries(kind):
            running = home.running.candidates(entry) if home.online else []
            origin = Origin(name=entry.name, file=entry.file, line=entry.line)
            for entity_id in running or [_likely_id(entry)]:
                yield Definition(entity_id, origin, [entry.slot.value, shared_block(entry)])


def entity_origins(home: Home) -> dict[str, Origin]:
    """Where each entity of the YAML is defined."""
    origins = {}
    for located in legacy_templates(home.tree):
        for entity_id in located.entity_ids:
            origins[entity_id] = Origin(name=entity_id, file=located.file, line=located.line)
    for definition in definitions(home):
        origins[definition.entity_id] = definition.origin
    return origins


def _likely_id(entry: Entry) -> str:
    value = entry.slot.value
    if isinstance(value, dict) and isinstance(value.get("default_entity_id"), str):
        return str(value["default_entity_id"])
    return f"{entry.domain}.{entry.key if entry.kind == 'helper' else slug(entry.name)}"


def _of_platforms(tree: Tree) -> Iterator[Definition]:
    for domain in dict.fromkeys([*allowed.ENTITY_DOMAINS, "zone"]):
        for section in tree.sections(domain):
            for item in section.spot.one_or_many():
                if isinstance(item.value, dict) and "name" in item.value:
                    name = str(item.value["name"])
                    written = item.included()
                    origin = Origin(name=name, file=written.doc.name, line=written.line)
                    yield Definition(f"{domain}.{slug(name)}", origin, item.value)


def _of_keyed_sections(tree: Tree) -> Iterator[Definition]:
    for domain, entity_domain in _KEYED.items():
        for section in tree.sections(domain):
            for key, spot in section.spot.pairs().items():
                name = str(key)
                if domain == "utility_meter":
                    name = text_field(spot.value, "name") or name
                origin = Origin(name=name, file=spot.doc.name, line=spot.line)
                yield Definition(f"{entity_domain}.{slug(name)}", origin, spot.value)
