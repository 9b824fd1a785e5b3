"""The `platform: template` blocks that Home Assistant no longer loads."""

from collections.abc import Iterator

from handrail_engine.home import Home
from handrail_engine.home.running import Running
from handrail_engine.tree import Tree
from handrail_engine.tree.legacy import LegacyBlock, legacy_blocks, legacy_entities
from handrail_engine.util.prose import some

from .finding import Finding, Located

REMOVED_IN = (2026, 6)


def legacy_templates(tree: Tree, *, removed: bool = True) -> Iterator[Located]:
    """Each such block, with the entities that it would make. An older Core still loads them."""
    for block in legacy_blocks(tree):
        yield _located(block, removed=removed)


def _located(block: LegacyBlock, *, removed: bool) -> Located:
    entity_ids = tuple(entity.entity_id for entity in block.entities())
    names = some(entity_ids) or "its entity"
    if removed:
        effect = f"was removed in Home Assistant 2026.6, so nothing makes {names}"
    else:
        effect = f"stops working in Home Assistant 2026.6, and {names} with it"
    syntax = f"`platform: template` under `{block.domain}:`"
    if block.item:
        syntax = f"`{block.domain}s:` under `template:`"
    message = f"{syntax} {effect}; `handrail config modernize` converts it"
    finding = Finding("legacy_template", message, certain=removed, about=names, value=names)
    spot = block.slot.included()
    return Located(finding, spot.doc.name, spot.line, entity_ids=entity_ids)


def loads_legacy(home: Home) -> bool:
    """Whether the running Core is old enough to load such blocks."""
    year, month = home.ha.call("get_config")["version"].split(".")[:2]
    return (int(year), int(month)) < REMOVED_IN


def made_by_legacy(home: Home, tree: Tree, running: Running) -> set[str]:
    """The ids of the entities that the running Core makes from a tree's legacy blocks."""
    entities = legacy_entities(tree)
    if not entities or not loads_legacy(home):
        return set()
    entity_ids = set()
    for entity in entities:
        row = running.rows.get((entity.domain, "template", entity.unique_id or ""))
        entity_ids.add(row["entity_id"] if row else entity.entity_id)
    return entity_ids
