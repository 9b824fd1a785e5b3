"""The database of history and statistics."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.host import Host
from handrail_commands.framework.results import Change, Report
from handrail_commands.output.text import table
from handrail_commands.verbs.arguments import Since, moment
from handrail_engine.protocol.recorder import (
    DatabaseUsage,
    FixStatistics,
    GetDatabaseUsage,
    UsageRow,
)
from handrail_engine.util.json import Json

_ROWS = 10


@command("recorder top", Effect.READ, "recorder top", "recorder top --top 30", timeout=300)
def top(ctx: Context) -> Report:
    """Show which entities fill the database, and the filter that leaves them out."""
    usage = ctx.query(GetDatabaseUsage(count=ctx.options.top or _ROWS))
    return Report(usage, partial(_usage, host=ctx.host), narrow="--top")


def _size(count: int | None) -> str:
    if count is None:
        return "unknown"
    return f"{count / 1e6:.1f} MB" if count >= 100_000 else f"{count / 1e3:.0f} kB"


def _cells(item: UsageRow) -> Json:
    note = "has statistics" if item["has_statistics"] else ""
    if not item["recorded"]:
        note = "no longer recorded"
    return {**item, "size": _size(item["bytes"]), "share": f"{item['percent']}%", "note": note}


def _usage(data: DatabaseUsage, *, host: Host) -> Iterator[str]:
    parts = f"statistics {_size(data['statistics_bytes'])}, free {_size(data['free_bytes'])}"
    yield f"Database: {_size(data['total_bytes'])} ({parts}), {data['states']} states"
    rows = list(map(_cells, data["items"]))
    yield from table(
        rows, ("id", "states", "size", "share", "note"), host.screen.painter, styled=False
    )
    if any(item["has_statistics"] for item in data["items"]):
        yield "Excluding one that has statistics would end them, also for the energy dashboard."
    if not data["exclude"]:
        yield "No entity without statistics is large enough to be worth a filter."
        return
    yield "To stop recording these, merge this into configuration.yaml, and restart:"
    yield "recorder:\n  exclude:\n    entities:"
    yield from (f"      - {entity_id}" for entity_id in data["exclude"])
    yield "Their old states go with HA's nightly purge, after 10 days by default."


@command(
    "recorder fix",
    Effect.CHANGE,
    "recorder fix sensor.meter",
    "recorder fix sensor.meter --at 2026-03-01T14:00 --to 0.7",
)
def fix(
    _ctx: Context,
    target: Annotated[
        str | None,
        Arg(
            "a meter's entity id or name, or a statistic's id; else the one that jumps",
            metavar="ID",
        ),
    ] = None,
    *,
    since: Since = "30d",
    at: Annotated[str, Arg("only the hour around this time, jump or not", metavar="WHEN")] = "",
    to: Annotated[float | None, Arg("what that hour should count", metavar="AMOUNT")] = None,
) -> Change:
    """Take the jumps out of a meter's long-term statistics, as the energy dashboard shows them."""
    hour = moment(at, "--at") if at else ""
    return Change([FixStatistics(target=target, since=moment(since), at=hour, to=to)])
