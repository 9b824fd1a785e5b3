"""HA's actions (services): list, describe and call."""

from typing import Any, NotRequired, TypedDict

from handrail_engine.util.json import Json

from .common import CauseRow, Items
from .requests import Act, Edit, PolicyKind, Query


class ActionRow(TypedDict):
    """An action, and whether it takes a target and returns a response."""

    id: str
    target: bool
    fields: list[str]
    returns: bool


class ListActions(Query[Items[ActionRow]]):
    """The actions that HA offers."""

    op = "services.ls"
    agents = True

    domain: str = ""
    pattern: str = ""


class ActionField(TypedDict):
    """A value that an action takes."""

    name: str
    required: bool
    selector: Json | None
    example: Any
    description: str | None


class ActionDetails(TypedDict):
    """An action with its fields, the required ones first."""

    id: str
    description: str | None
    target: Json | None
    response: str | None
    fields: list[ActionField]


class ShowAction(Query[ActionDetails]):
    """One action, with its fields."""

    op = "services.show"
    agents = True

    action: str


class CallAction(Edit):
    """Call an action, or run a script."""

    op = "services.call"
    agents = True

    action: str = ""
    data: dict[str, Any] | None = None
    words: dict[str, str] | None = None
    script: str = ""
    wait: bool = True
    return_response: bool = False
    force: bool = False
    # Return once the automation or script settles into a wait, if it has not ended by then.
    until_waiting: bool = False


# Core's actions that only return data. Each was read in Core's source: that an action has a
# response, or is named get_, says nothing. Left out are recorder.get_history, which holds password
# entities' values, and the media browsers, which hand out signed URLs.
READING_ACTIONS = frozenset(
    {
        "calendar.get_events",
        "easyenergy.get_energy_return_prices",
        "easyenergy.get_energy_usage_prices",
        "easyenergy.get_gas_prices",
        "energyzero.get_energy_prices",
        "energyzero.get_gas_prices",
        "forecast_solar.get_forecast",
        "nordpool.get_price_indices_for_date",
        "nordpool.get_prices_for_date",
        "recorder.get_statistics",
        "schedule.get_schedule",
        "tibber.get_prices",
        "todo.get_items",
        "weather.get_forecasts",
        "workday.check_date",
    }
)


def is_reading(action: str) -> bool:
    """Whether an action, as typed, is one of those."""
    return action.strip().lower() in READING_ACTIONS


# For each entity in a forecast, the unit of each quantity.
Units = dict[str, dict[str, str]]


class ActionResponse(TypedDict):
    """What an action that only reads has returned."""

    response: Any
    units: NotRequired[Units]
    warnings: list[str]


class ReadByAction(Query[ActionResponse]):
    """Call one of the `READING_ACTIONS`. Its fields are those of `CallAction`."""

    op = "services.read"
    agents = True

    action: str
    data: dict[str, Any] | None = None
    words: dict[str, str] | None = None
    force: bool = False


class StateChange(TypedDict):
    """An entity's state before and after a call. Only a target has the optional keys."""

    id: str
    before: str | None
    state: str
    attributes: NotRequired[Json]
    verified: NotRequired[bool]


class RunPlace(TypedDict):
    """The step at which a run is that has not ended."""

    words: str
    file: str | None
    line: int | None


class RunOutcome(TypedDict):
    """How an automation or script that a call started has ended."""

    id: str
    result: str
    trace: NotRequired[str]
    causes: list[CauseRow]
    at: NotRequired[RunPlace]


class CallResult(TypedDict):
    """What became of a call's targets, and what else it changed."""

    targets: list[StateChange]
    changed: list[StateChange]
    response: NotRequired[Any]
    units: NotRequired[Units]
    runs: NotRequired[list[RunOutcome]]
    # The run goes on in HA, and this is what has happened so far.
    unfinished: NotRequired[bool]


class RunAction(Act[CallResult]):
    """Have HA run a checked call, and watch its effect."""

    op = "services.run"
    policy_kind = PolicyKind.CALL
    private = ("hidden",)

    action: str
    data: Json
    target: Json
    return_response: bool
    hidden: Json | None = None
    until_waiting: bool = False
