"""The simple tools of `handrail request`. Replies that are Home Assistant's own stay `Json`."""

from typing import Any, TypedDict

from handrail_engine.util.json import Json

from .requests import Act, Edit, Holds, PolicyKind, Query, Where


class DomainActions(TypedDict):
    """A domain, and Home Assistant's description of its actions."""

    id: str
    domain: str
    services: Json


class PastState(TypedDict):
    """A state that an entity had."""

    id: str
    entity_id: str
    state: str
    last_changed: str


class RenderResult(TypedDict):
    """What a template rendered to."""

    result: Any


class FiredEvent(TypedDict):
    """The type of the event that was fired."""

    fired: str


class GetToolDecisions(Query[dict[str, str]]):
    """What the policy says about each tool that is not a plain read, by the tool's name."""

    op = "tools.decisions"
    runs_in = Where.ADDON_ONLY
    agents = True


class GetState(Query[Json]):
    """One entity's state."""

    op = "tools.ha_get_state"
    runs_in = Where.ADDON_ONLY
    agents = True
    holds = Holds.STATES

    entity_id: str


class GetStates(Query[list[Json]]):
    """Every entity's state."""

    op = "tools.ha_get_states"
    runs_in = Where.ADDON_ONLY
    agents = True


class GetServices(Query[list[DomainActions]]):
    """Every action, by domain."""

    op = "tools.ha_get_services"
    runs_in = Where.ADDON_ONLY
    agents = True
    holds = Holds.STATES


class GetConfig(Query[Json]):
    """Home Assistant's settings."""

    op = "tools.ha_get_config"
    runs_in = Where.ADDON_ONLY
    agents = True
    holds = Holds.STATES


class GetHistory(Query[list[PastState]]):
    """One entity's states in the last day."""

    op = "tools.ha_get_history"
    runs_in = Where.ADDON_ONLY
    agents = True

    entity_id: str


class GetLogbook(Query[list[Json]]):
    """The logbook of the last day."""

    op = "tools.ha_get_logbook"
    runs_in = Where.ADDON_ONLY
    agents = True

    entity_id: str = ""


class CallByTool(Edit):
    """Call an action, as the tool of that name does."""

    op = "tools.call"
    runs_in = Where.ADDON_ONLY
    agents = True

    action: str
    words: dict[str, str]


class RenderTemplate(Edit):
    """Render an agent's Jinja."""

    op = "tools.render"
    runs_in = Where.ADDON_ONLY
    agents = True

    template: str


class RenderForModel(Query[RenderResult]):
    """Render the Jinja of a model that is behind no gateway."""

    op = "rendering.for_model"

    template: str


class RunRender(Act[RenderResult]):
    """Have HA render Jinja."""

    op = "tools.do_render"
    policy_kind = PolicyKind.RENDER

    template: str


class FireEvent(Edit):
    """Fire an event."""

    op = "tools.fire"
    runs_in = Where.ADDON_ONLY
    agents = True

    event_type: str
    data: dict[str, str]


class RunFire(Act[FiredEvent]):
    """Have HA fire an event."""

    op = "tools.do_fire"
    policy_kind = PolicyKind.EVENT

    event_type: str
    data: Json
