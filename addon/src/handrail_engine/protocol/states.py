"""Reading entities: list, show and search."""

from typing import Literal, NotRequired, TypedDict

from handrail_engine.util.json import Json

from .common import Items
from .requests import Holds, Query, Where

Order = Literal["id", "name", "value", "changed"]


class EntityRow(TypedDict):
    """An entity as listings show it."""

    id: str
    name: str
    state: str
    unit: str | None
    area: NotRequired[str | None]


class DatedEntityRow(EntityRow):
    """An entity, and since when it has its state."""

    last_changed: str


class Entities(Items[DatedEntityRow]):
    """With the class `battery`: also the levels that are only an attribute, lowest first."""

    battery_attributes: NotRequired[dict[str, float]]


class ListEntities(Query[Entities]):
    """The entities that pass some filters."""

    op = "states.ls"
    runs_in = Where.NEAREST
    agents = True
    holds = Holds.STATES

    pattern: str = ""
    domain: str = ""
    area: str = ""
    label: str = ""
    state: str = ""
    restored: bool = False
    device_class: str = ""
    floor: str = ""
    sort: Order = "id"
    descending: bool = False
    with_area: bool = False


class EntityDetails(TypedDict):
    """An entity's state and registry entry. It may lack one of the two."""

    id: str
    name: str | None
    state: str | None
    unit: str | None
    last_changed: str | None
    last_updated: str | None
    disabled_by: str | None
    hidden_by: str | None
    area: str | None
    device: str | None
    device_id: str | None
    labels: list[str]
    aliases: list[str]
    platform: str | None
    unique_id: str | None
    attributes: Json


class ShowEntity(Query[EntityDetails]):
    """One entity's state and registry entry."""

    op = "states.show"
    runs_in = Where.NEAREST
    agents = True
    holds = Holds.STATES

    target: str

    @property
    def is_small(self) -> bool:
        """An id is; a name has to be looked for among all the states."""
        return "." in self.target and " " not in self.target


class SearchHit(TypedDict):
    """An area, a device or an entity, whose kind is its domain."""

    id: str
    kind: str
    name: str
    state: NotRequired[str]
    unit: NotRequired[str | None]
    area: NotRequired[str | None]


class SearchHits(Items[SearchHit]):
    """If nothing has every word: the ids of the closest that have some."""

    near: NotRequired[list[str]]


class SearchHome(Query[SearchHits]):
    """Whatever in the home has a name like this."""

    op = "states.find"
    agents = True
    holds = Holds.STATES

    text: str
