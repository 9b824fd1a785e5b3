"""An entity's past."""

import shlex
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.host import Host
from handrail_commands.framework.results import Listing, Report
from handrail_commands.output.moments import with_home_offset
from handrail_commands.output.text import cell, is_blank, table
from handrail_commands.verbs.arguments import Since, moment
from handrail_commands.verbs.views import is_text, readable
from handrail_engine.errors import UsageError
from handrail_engine.ha.entities import is_entity_id
from handrail_engine.protocol.common import Skipped
from handrail_engine.protocol.history import (
    EntityHistory,
    FindAnomalies,
    GetEntityHistory,
    ListEntityCauses,
    Reading,
)
from handrail_engine.util.durations import duration
from handrail_engine.util.json import Json
from handrail_engine.util.times import brief, epoch, iso, span

from .reading import Entity

Attr = Annotated[str, Arg("an attribute in place of the state", metavar="NAME")]
_ROWS = 20
_FEWEST_ROWS = 4
_DAY = 86400
_COLUMNS = ("time", "value", "mean", "min", "max", "gap")
_CHART_WIDTH = 60
_CHART_HEIGHT = 8


class _Shown(EntityHistory):
    """A history that is cut to `--top` rows."""

    total: int
    skipped: list[Skipped]


@command(
    "ent hist",
    Effect.READ,
    "ent hist sensor.outdoor_temperature --since 7d",
    "ent hist climate.hall binary_sensor.window --since 2d --until 1d",
    "ent hist climate.hall --attr current_temperature --resample 1h",
    timeout=120,
)
def hist(
    ctx: Context,
    entities: Annotated[Sequence[str], Arg("an entity id, name or alias", metavar="ID")],
    *,
    since: Annotated[str, Arg("as 90m, 7d or an ISO time; by default a day", (), "WHEN")] = "",
    until: Annotated[str, Arg("where it ends, written like --since", metavar="WHEN")] = "",
    resample: Annotated[str, Arg("one row for each such interval", metavar="5m")] = "",
    attr: Annotated[
        Sequence[str], Arg("an attribute in place of the state; several go beside it", (), "NAME")
    ] = (),
) -> Report:
    """Show entities' values, newest first. Long series are summed up, keeping their extremes.

    A thermostat, light, cover, fan or player comes with the attributes that tell what it did.
    """
    targets = _targets(entities)
    names = list(filter(None, ",".join(attr).replace(" ", "").split(",")))
    if resample and len(names) > 1:
        raise UsageError("--resample takes one --attr")
    terminal = ctx.host.screen.terminal
    rows = 0
    if is_text(ctx) and not ctx.options.full:
        rows = _CHART_WIDTH if terminal else max(_ROWS // len(targets), _FEWEST_ROWS)
    start, end = _period(since, until)
    request = GetEntityHistory(
        targets=targets,
        since=start,
        until=end,
        attr=names[0] if len(names) == 1 else "",
        beside=names if len(names) > 1 else [],
        resample=duration(resample, "--resample") if resample else 0,
        rows=rows,
    )
    histories = ctx.query(request)["items"]
    narrow = "--since, --until or --resample"
    top = ctx.options.top
    lines = partial(
        _history,
        host=ctx.host,
        charts=_charts(histories) if terminal else {},
        for_more="--full shows them" if top is None else "raise --top",
    )
    if len(targets) == 1:
        return Report(_cut(histories[0], top), lines, narrow=narrow)
    if top is None:  # or the first entity's rows would use up the answer
        top = rows or None
    several = {"items": [_cut(history, top) for history in histories]}
    return Report(
        several, lambda shown: chain.from_iterable(map(lines, shown["items"])), narrow=narrow
    )


def _targets(words: Sequence[str]) -> list[str]:
    """Entity ids may be joined by commas; a name may hold one."""
    targets = []
    for word in words:
        parts = [part.strip() for part in word.split(",")]
        targets += parts if all(map(is_entity_id, parts)) else [word]
    return targets


def _period(since: str, until: str) -> tuple[str, str]:
    if not until:
        return moment(since or "24h"), ""
    end = moment(until, "--until", may_be_ahead=True)
    start = moment(since) if since else iso(min(epoch(end), time.time()) - _DAY)
    if epoch(start) >= epoch(end):
        raise UsageError("--until must be later than --since", "Such as --since 2d --until 1d.")
    return start, end


def _cut(history: EntityHistory, top: int | None) -> _Shown:
    items = with_home_offset(history["items"][:top])
    for item in items:
        item["id"] = item["time"]
    return {**history, "total": len(history["items"]), "items": items, "skipped": []}


def _charts(histories: Sequence[EntityHistory]) -> dict[str, list[str]]:
    """Each numeric entity's chart. It is of the whole period, however few rows are shown."""
    return {
        history["id"]: list(chart(history["items"]))
        for history in histories
        if "min" in history and len(history["items"]) > 1
    }


def _history(
    data: _Shown, *, host: Host, charts: dict[str, list[str]], for_more: str
) -> Iterator[str]:
    if not data["total"]:
        yield f"{data['id']} has no history in this period."
        return
    latest = f"{data['id']}: {_number(data['latest'])} {data['unit'] or ''}".strip()
    yield f"{latest} since {brief(data['latest_at'])}"
    if "min" in data:
        lowest = f"min {_number(data['min'])} at {brief(data['min_at'])}"
        highest = f"max {_number(data['max'])} at {brief(data['max_at'])}"
        yield f"{lowest}; {highest}"
    for name, (low, high) in data["ranges"].items():
        yield f"{name} from {_number(low)} to {_number(high)}"
    yield from data["notes"]
    if data["statistics_until"]:
        yield f"Before {brief(data['statistics_until'])}: hourly long-term statistics"
    yield from charts.get(data["id"], ())
    if data["resample"]:
        yield f"{data['points']} values in steps of {span(data['resample'])}"
    rows = [_cells(item) for item in data["items"]]
    attributes = chain.from_iterable(item.get("attributes", ()) for item in data["items"])
    named = dict.fromkeys([*_COLUMNS, *attributes])
    columns = [column for column in named if _has_values(rows, column)]
    if rows:
        yield from table(rows, columns, host.screen.painter, styled=False)
    if older := data["total"] - len(rows):
        yield f"... {older} older; {for_more}"


def _has_values(rows: list[Json], column: str) -> bool:
    return not all(is_blank(row.get(column)) for row in rows)


def _cells(item: Reading) -> Json:
    cells = {key: _number(value) for key, value in item.items() if value is not False}
    for name, value in item.get("attributes", {}).items():
        cells.setdefault(name, _number(value))
    return cells | {"time": brief(item["time"])}


def _number(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else cell(value)


def chart(items: Sequence[Reading]) -> Iterator[str]:
    """Rows, newest first, as a chart in which each column spans its lowest and highest value."""
    columns = _chart_columns(items)
    numbers = list(chain.from_iterable(columns))
    if not numbers:
        return
    low = min(numbers)
    high = max(numbers)

    def level(value: float) -> int:
        return round((value - low) / (high - low or 1) * (_CHART_HEIGHT - 1))

    for row in reversed(range(_CHART_HEIGHT)):
        mark = {0: _number(low), _CHART_HEIGHT - 1: _number(high)}.get(row, "")
        line = f"{mark:>10} ┤"
        for column in columns:
            is_filled = column and level(min(column)) <= row <= level(max(column))
            line += "█" if is_filled else " "
        yield line.rstrip()
    yield f"{'':12}{brief(items[-1]['time']):<40}{brief(items[0]['time'])}"


def _chart_columns(items: Sequence[Reading]) -> list[list[float]]:
    """The numbers that fall into each column."""
    start = epoch(items[-1]["time"])
    end = epoch(items[0]["time"])
    columns: list[list[float]] = [[] for _ in range(_CHART_WIDTH)]
    last_values: dict[int, object] = {}
    for item in reversed(items):
        index = round((epoch(item["time"]) - start) / (end - start or 1) * (_CHART_WIDTH - 1))
        values = (item["value"], item.get("min"), item.get("max"))
        columns[index] += [value for value in values if isinstance(value, int | float)]
        last_values[index] = item["value"]
    held = None
    for index, column in enumerate(columns):
        # A state holds until the next one.
        if not column and isinstance(held, int | float):
            column.append(held)
        held = last_values.get(index, held)
    return columns


@command("ent anomalies", Effect.READ, "ent anomalies sensor.outdoor_temperature", timeout=120)
def anomalies(ctx: Context, entity: Entity, *, since: Since = "24h", attr: Attr = "") -> Listing:
    """Find gaps, stuck values and spikes in an entity's history, and jumps in its statistics."""
    reply = ctx.query(FindAnomalies(target=entity, since=moment(since), attr=attr))
    advice = []
    if jumps := [item for item in reply["items"] if item["kind"] == "jump"]:
        command_line = f"handrail recorder fix {jumps[0]['id']} --since {shlex.quote(since)}"
        advice.append(f"Its statistics jump. To correct them: {command_line}")
    return Listing(
        readable(ctx, reply["items"], "time"),
        ["time", "kind", "detail"],
        narrow="--since",
        empty=f"No anomaly in {reply['points']} values.",
        findings=bool(reply["items"]),
        warnings=advice,
    )


@command("ent who", Effect.READ, "ent who light.porch", timeout=120)
def who(ctx: Context, entity: Entity, *, since: Since = "24h") -> Listing:
    """Say which user, automation or script changed an entity or its set point, newest first."""
    items = ctx.query(ListEntityCauses(target=entity, since=moment(since)))["items"]
    empty = "It did not change in this period."
    columns = ["time", "change", "by"]
    if items and items[0]["id"] != entity:  # a name may fit another entity than was meant
        columns.insert(1, "id")
    return Listing(readable(ctx, items, "time"), columns, (), "--since", empty)
