"""The recorder's database: what fills it, and jumps in its statistics."""

from typing import TypedDict

from .requests import Edit, Query


class UsageRow(TypedDict):
    """The states that the database holds of one entity. Not every database tells their size."""

    id: str
    states: int
    bytes: int | None
    percent: float
    has_statistics: bool
    recorded: bool


class DatabaseUsage(TypedDict):
    """The database's size and its largest entities; `exclude` has those worth leaving out."""

    total_bytes: int
    free_bytes: int | None
    statistics_bytes: int | None
    states: int
    items: list[UsageRow]
    exclude: list[str]


class GetDatabaseUsage(Query[DatabaseUsage]):
    """What fills the database."""

    op = "recorder.top"
    agents = True

    count: int


class FixStatistics(Edit):
    """Take the jumps out of a sum's statistics, or set what one hour counts."""

    op = "recorder.fix"
    agents = True

    # Without one, the only meter that has a jump.
    target: str | None
    since: str
    at: str = ""
    to: float | None = None
