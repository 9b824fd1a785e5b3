"""Changes to the registry entries of entities and devices: area, labels, name and so on."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from .requests import Act, Edit, PolicyKind

RegistryKind = Literal["entity", "device"]


class SetArea(Edit):
    """Put entities or devices in an area."""

    op = "assign.area"
    agents = True

    kind: RegistryKind
    target: str
    where: Sequence[str]
    area: str | None


class SetLabels(Edit):
    """Add, remove or clear labels."""

    op = "assign.labels"
    agents = True

    kind: RegistryKind
    target: str
    where: Sequence[str]
    labels: Sequence[str]
    remove: bool = False
    clear: bool = False


class SetName(Edit):
    """Give entities or devices a display name."""

    op = "assign.name"
    agents = True

    kind: RegistryKind
    target: str
    where: Sequence[str]
    name: str | None


class UpdateEntities(Edit):
    """Change how entities are shown: `fields` has `name`, `icon`, `category` or `aliases`."""

    op = "appearance.update"
    agents = True

    target: str
    where: Sequence[str]
    # None clears one. Aliases can only be cleared here.
    fields: dict[str, str | None]
    add_aliases: Sequence[str] = ()
    remove_aliases: Sequence[str] = ()
    hidden: bool | None = None


class SetEnabled(Edit):
    """Enable or disable entities."""

    op = "assign.enabled"
    agents = True

    target: str
    where: Sequence[str]
    on: bool


class SetExposed(Edit):
    """Expose entities to voice assistants, or stop that."""

    op = "assign.expose"
    agents = True

    target: str
    where: Sequence[str]
    assistants: Sequence[Literal["assist", "alexa", "google"]]
    on: bool


class PurgeEntities(Edit):
    """Remove registry entries that nothing provides."""

    op = "assign.purge"
    agents = True

    target: str
    where: Sequence[str]


class Removed(TypedDict):
    """The registry entries that are gone."""

    removed: list[str]


class RemoveRegistryEntries(Act[Removed]):
    """Have HA remove registry entries."""

    op = "assign.do_purge"
    policy_kind = PolicyKind.REGISTRY

    entity_ids: list[str]
