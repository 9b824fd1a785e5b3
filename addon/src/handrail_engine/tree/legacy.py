"""Where a tree has template entities in the form that Home Assistant 2026.6 removed."""

from collections.abc import Iterator
from dataclasses import dataclass

from .entries import TEMPLATE_DOMAINS, Section, template_key, text_field
from .snapshot import Tree
from .spot import Spot
from .values import slug

# The key under which a `platform: template` block names its entities. A lock or a weather
# entity is the block itself.
ENTITY_KEYS = {
    "alarm_control_panel": "panels",
    "binary_sensor": "sensors",
    "cover": "covers",
    "fan": "fans",
    "light": "lights",
    "sensor": "sensors",
    "switch": "switches",
    "vacuum": "vacuums",
}
_UNDER_TEMPLATE = {"sensors": "sensor", "binary_sensors": "binary_sensor"}


@dataclass(frozen=True, eq=False)
class LegacyEntity:
    """One entity of a legacy block."""

    domain: str
    # Its key in the block; None for a lock or a weather entity.
    object_id: str | None
    unique_id: str | None
    slot: Spot

    @property
    def entity_id(self) -> str:
        """The id that it gets, unless the registry has another for it."""
        if self.object_id:
            return f"{self.domain}.{self.object_id}"
        name = text_field(self.slot.value, "name")
        if name is None and self.domain == "lock":
            name = f"template {self.unique_id}" if self.unique_id else "unnamed device"
        return f"{self.domain}.{slug(name or 'template weather')}"


@dataclass(frozen=True, eq=False)
class LegacyBlock:
    """A `platform: template` item, or the `sensors:` of an item under `template:`."""

    domain: str
    section: Section
    # Where the block is listed; that may be an include tag.
    slot: Spot
    # The item under `template:` that holds it, if any.
    item: Spot | None = None

    @property
    def listing(self) -> Spot | None:
        """The mapping that names its entities."""
        if self.item:
            return self.slot
        return self.slot.pairs().get(ENTITY_KEYS.get(self.domain, ""))

    def entities(self) -> list[LegacyEntity]:
        """Its entities, in their order."""
        if self.domain in ("lock", "weather"):
            unique_id = text_field(self.slot.value, "unique_id")
            return [LegacyEntity(self.domain, None, unique_id, self.slot)]
        listing = self.listing
        entities = []
        for key, spot in listing.pairs().items() if listing else ():
            unique_id = template_key(self.item.value if self.item else None, spot.value)
            entities.append(LegacyEntity(self.domain, str(key), unique_id, spot))
        return entities


def legacy_blocks(tree: Tree) -> list[LegacyBlock]:
    """Every such block. Those of one domain are in the order in which they are loaded."""
    blocks = []
    for domain in TEMPLATE_DOMAINS:
        for section, item in _items(tree, domain):
            if item.value.get("platform") == "template":
                blocks.append(LegacyBlock(domain, section, item))
    for section, item in _items(tree, "template"):
        for key, domain in _UNDER_TEMPLATE.items():
            if key in item.value:
                blocks.append(LegacyBlock(domain, section, item.pairs()[key], item))
    return blocks


def legacy_entities(tree: Tree) -> list[LegacyEntity]:
    """The entities of every such block."""
    entities = []
    for block in legacy_blocks(tree):
        entities += block.entities()
    return entities


def _items(tree: Tree, domain: str) -> Iterator[tuple[Section, Spot]]:
    for section in tree.sections(domain):
        for item in section.spot.one_or_many():
            if isinstance(item.value, dict):
                yield section, item
