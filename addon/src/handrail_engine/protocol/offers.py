"""The triggers and conditions that HA offers for a target."""

from typing import Literal, TypedDict

from handrail_engine.util.json import Json

from .requests import Query


class Option(TypedDict):
    """An option of a trigger or condition; `takes` says in short how its value is written."""

    name: str
    required: bool
    takes: str


class Offer(TypedDict):
    """A trigger or condition that fits some entity of the target."""

    id: str
    kind: Literal["trigger", "condition"]
    options: list[Option]


class Offers(TypedDict):
    """What a target offers. A device's own triggers, such as its buttons, are whole configs."""

    target: dict[str, str]
    items: list[Offer]
    device_triggers: list[Json]


class ListOffers(Query[Offers]):
    """The triggers and conditions for an entity, area, device, floor or label."""

    op = "offers.ls"
    agents = True

    target: str
    pattern: str = ""
