"""What the commands that call an action share."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from handrail_commands.framework.command import Arg, InlineText
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, ChangeResult, Report
from handrail_commands.output.text import as_json, cell, fields, table
from handrail_engine.errors import RefusedError, UsageError
from handrail_engine.protocol.reports import ReportStatus
from handrail_engine.protocol.services import (
    CallAction,
    CallResult,
    ReadByAction,
    RunOutcome,
    StateChange,
)
from handrail_engine.util.json import Json

Words = Annotated[Sequence[str], Arg("values; targets may be names", metavar="KEY=VALUE")]
Data = Annotated[InlineText | None, Arg("values as JSON, @FILE or -", ("-d",), "JSON")]
Force = Annotated[bool, "send fields that the action does not list"]
Return = Annotated[bool, "print the response"]
ToEnd = Annotated[bool, "stay until the run ends, also through its delays and waits"]
_SHOWN = 10
_PART_OF_A_SECOND = re.compile(r"(?<=T\d\d:\d\d:\d\d)\.\d+")


def json_object(text: str | None) -> Json:
    """The value of `-d`."""

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is no JSON number")

    try:
        value = {} if text is None else json.loads(text, parse_constant=refuse)
    except ValueError as error:
        raise UsageError(f"-d is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise UsageError('-d takes a JSON object, such as {"brightness_pct": 40}')
    return value


def call(edit: CallAction) -> Change:
    """A change that calls one action."""
    return Change([edit], render=call_lines)


def read_by_action(ctx: Context, request: ReadByAction) -> Report | ChangeResult:
    """Call an action that only reads. Where a gateway's rule asks about it, a person decides."""
    try:
        reply = ctx.query(request)
    except RefusedError as error:
        if error.code != "needs_approval":
            raise
        outcome = ctx.apply(Change([CallAction(**request.params)]))
        ctx.host.progress("")
        return ChangeResult(outcome, call_lines)
    # In the shape of any other call's outcome.
    result: CallResult = {"targets": [], "changed": [], "response": reply["response"]}
    if "units" in reply:
        result["units"] = reply["units"]
    data = {"status": ReportStatus.DONE, "results": [result]}
    return Report(data, _response, warnings=reply["warnings"])


def _response(data: Json) -> Iterator[str]:
    """A line for each event, item or day, so that a long answer can be cut between them."""
    result = data["results"][0]
    if "units" in result:
        yield from _forecast_lines(result)
        return
    for key, value in result["response"].items():
        lines = [_PART_OF_A_SECOND.sub("", line) for line in fields({key: value})]
        yield from lines if len(lines) > 1 else [f"{key}: {as_json(value)}"]


def _forecast_lines(result: CallResult) -> Iterator[str]:
    """A table for each weather entity, under its units."""
    for entity_id, answer in result["response"].items():
        rows = answer["forecast"]
        columns: list[str] = []
        for row in rows:
            columns += [name for name in row if name not in columns]
        units = result["units"].get(entity_id, {})
        used = [f"{name} in {unit}" for name, unit in units.items() if name in columns]
        yield cell(f"{entity_id}: {', '.join(used)}" if rows else f"{entity_id}: no forecast")
        if rows:
            yield from (_PART_OF_A_SECOND.sub("", line) for line in table(rows, columns, None))


def call_lines(results: list[CallResult]) -> Iterator[str]:
    """What became of each call's targets and runs."""
    for result in results:
        rows = []
        if "runs" in result:
            for run in result["runs"]:
                yield from _run_lines(run)
        else:
            rows += result["targets"]
        # A script's own switching on and off is no news.
        rows += [row for row in result["changed"] if row["before"] != row["state"]]
        yield from map(_change, rows[:_SHOWN])
        if len(rows) > _SHOWN:
            yield f"... and {len(rows) - _SHOWN} more; --json has all"
        if "units" in result:
            yield from _forecast_lines(result)
        elif "response" in result:
            yield as_json(result["response"])
        elif not rows:
            yield "No change of state was seen."


def _run_lines(run: RunOutcome) -> Iterator[str]:
    trace = f" (trace {run['trace']})" if "trace" in run else ""
    if "at" in run:
        yield f"{run['id']} {run['at']['words']}{trace}"
    else:
        yield f"{run['id']}: {run['result']}{trace}"
    for cause in run["causes"]:
        yield f"- {cause['message']}"


def _repeats(name: str, given: set[str]) -> bool:
    """Whether an attribute only says in another way what the state or another one says."""
    if name in ("hs_color", "xy_color"):
        return not given.isdisjoint(["rgb_color", "color_temp_kelvin"])
    return name == "is_closed"


def _change(row: StateChange) -> str:
    attributes = list(row.get("attributes", {}).items())
    if row["before"] != row["state"]:  # that a light which is off has no colour is no news
        attributes = [(name, value) for name, value in attributes if value is not None]
    given = {name for name, value in attributes if value is not None}
    attributes = [(name, value) for name, value in attributes if not _repeats(name, given)]
    values = ", ".join(f"{name}: {cell(value)[:60]}" for name, value in attributes[:4])
    tail = f" ({values})" if values else ""
    state = cell(row["state"])
    if row["before"] != row["state"]:
        return f"{row['id']}: {cell(row['before'])} -> {state}{tail}"
    if values or row["verified"]:
        return f"{row['id']} is {state}{tail}"
    return f"{row['id']} is still {state}"
