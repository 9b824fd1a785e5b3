"""The past: an entity's values, who changed what, and the energy totals."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from handrail_engine.util.json import Json

from .common import Items
from .requests import Holds, Query, Where


class Reading(TypedDict):
    """A recorded value, or the values of an interval summed up."""

    time: str
    value: Any
    mean: NotRequired[float | None]
    min: NotRequired[float | None]
    max: NotRequired[float | None]
    count: NotRequired[int]
    gap: NotRequired[bool]
    attributes: NotRequired[Json]


class HistoryRow(Reading):
    """A reading. Its id is its time."""

    id: str


class Extremes(TypedDict):
    """The lowest and highest value and their times, if any value is a number."""

    min: NotRequired[float | None]
    min_at: NotRequired[str]
    max: NotRequired[float | None]
    max_at: NotRequired[str]


class EntityHistory(Extremes):
    """An entity's values, newest first."""

    id: str
    name: str
    unit: str | None
    latest: Any
    latest_at: str | None
    points: int
    # The seconds that each row covers.
    resample: float | None
    # Older rows come from the hourly statistics.
    statistics_until: str | None
    # The lowest and highest value of the measurements among its attributes.
    ranges: dict[str, list[float]]
    notes: list[str]
    items: list[HistoryRow]


class GetEntityHistory(Query[Items[EntityHistory]]):
    """The recorded values of some entities."""

    op = "history.values"
    runs_in = Where.NEAREST
    agents = True
    holds = Holds.STATES

    targets: Sequence[str]
    since: str
    until: str = ""
    # One attribute in place of the state, or several beside it.
    attr: str = ""
    beside: Sequence[str] = ()
    resample: float = 0
    rows: int = 0


class Anomaly(TypedDict):
    """A gap, a spike or a stuck value."""

    kind: str
    time: str
    until: str | None
    value: Any
    detail: str


class AnomalyRow(Anomaly):
    """An anomaly, with the id of its entity."""

    id: str


class Anomalies(Items[AnomalyRow]):
    """The anomalies, and how many values were looked at."""

    points: int


class FindAnomalies(Query[Anomalies]):
    """The gaps, spikes and stuck values in an entity's history."""

    op = "history.anomalies"
    runs_in = Where.NEAREST
    agents = True
    holds = Holds.STATES

    target: str
    since: str
    attr: str = ""


class LogbookRow(TypedDict):
    """A change, and who or what made it."""

    id: str | None
    time: str
    change: str | None
    by: str | None
    user_id: str | None
    source: str | None


class ListStateChanges(Query[Items[LogbookRow]]):
    """What changed in the home lately."""

    op = "history.changes"
    agents = True

    since: str
    pattern: str = ""


class ListEntityCauses(Query[Items[LogbookRow]]):
    """Who or what changed an entity."""

    op = "history.who"
    runs_in = Where.NEAREST
    agents = True

    target: str
    since: str


class MeterRow(TypedDict):
    """A meter of the energy dashboard, and how much it has counted."""

    id: str
    role: str
    name: str | None
    change: float | None
    unit: str | None
    note: str | None


class GetEnergy(Query[Items[MeterRow]]):
    """The energy dashboard's totals."""

    op = "history.energy"
    agents = True
    holds = Holds.STATES

    since: str
