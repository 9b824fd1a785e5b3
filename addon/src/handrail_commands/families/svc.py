"""Actions (services): list, describe, call."""

from collections.abc import Iterator
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, ChangeResult, Listing, Look, Report
from handrail_commands.output.text import cell
from handrail_commands.verbs.actions import (
    Data,
    Force,
    Return,
    Words,
    call,
    json_object,
    read_by_action,
)
from handrail_commands.verbs.arguments import pairs
from handrail_commands.verbs.views import short
from handrail_engine.ha.entities import is_entity_id
from handrail_engine.protocol.services import (
    ActionDetails,
    ActionField,
    CallAction,
    ListActions,
    ReadByAction,
    ShowAction,
    is_reading,
)

Action = Annotated[str, Arg("such as light.turn_on", metavar="DOMAIN.SERVICE")]


@command("svc ls", Effect.READ, "svc ls --domain light")
def ls(
    ctx: Context,
    *,
    domain: Annotated[str, "only this domain's"] = "",
    pattern: Annotated[str, Arg("part of a name, or a glob", metavar="TEXT")] = "",
) -> Listing:
    """List the actions; with a filter, also their fields."""
    items = ctx.query(ListActions(domain=domain, pattern=pattern))["items"]
    columns = ["id", "fields"] if domain or pattern else ["id"]
    return Listing(items, columns, narrow="--domain or --pattern")


@command("svc show", Effect.READ, "svc show climate.set_temperature")
def show(ctx: Context, action: Action) -> Report:
    """Show an action's target, fields and response."""
    return Report(ctx.query(ShowAction(action=action)), _described, look=Look.PROSE)


def _described(data: ActionDetails) -> Iterator[str]:
    yield f"{data['id']}: {data['description'] or ''}".removesuffix(": ")
    if data["target"] is not None:
        domains = []
        for entity_filter in data["target"].get("entity", ()):
            domains += entity_filter.get("domain", ())
        kinds = f" ({', '.join(domains)})" if domains else ""
        yield f"target: entity_id{kinds}, device_id, area_id, floor_id or label_id"
    if data["response"]:
        yield f"response: {data['response']}"
    for field in data["fields"]:
        yield _field_line(field)


def _field_line(field: ActionField) -> str:
    kind, limits = next(iter((field["selector"] or {"any": None}).items()))
    limits = limits or {}
    notes = []
    if field["required"]:
        notes.append("required")
    notes.append(kind)
    if "min" in limits and "max" in limits:
        notes.append(f"{limits['min']:g}..{limits['max']:g}")
    if options := "|".join(map(_option, limits.get("options", ()))):
        notes.append(short(options, 80))
    about = short(field["description"] or "", 80)
    return f"{field['name']} ({' '.join(notes)}) {about}".strip()


def _option(option: object) -> str:
    return cell(option["value"] if isinstance(option, dict) else option)


@command(
    "svc call",
    Effect.ACTION,
    "svc call light.turn_on entity_id=light.porch brightness_pct=40",
    "svc call weather.get_forecasts entity_id=weather.home type=daily",
    only_reads=lambda arguments: is_reading(arguments["action"]),
)
def call_action(
    ctx: Context,
    action: Action,
    values: Words = (),
    *,
    data: Data = None,
    return_: Return = False,
    force: Force = False,
) -> Change | Report | ChangeResult:
    """Check an action's fields and targets, call it once, and say what state each target is in.

    It runs at once; --dry-run previews it. One that only returns data, such as
    calendar.get_events, todo.get_items or weather.get_forecasts, counts as a read, and without
    a target reads every entity. `entity_id=` may be left out before the first value.
    """
    if values and is_entity_id(values[0].partition(",")[0]):
        values = [f"entity_id={values[0]}", *values[1:]]
    if is_reading(action) and not ctx.options.dry_run:
        read = ReadByAction(action=action, data=json_object(data), words=pairs(values), force=force)
        return read_by_action(ctx, read)
    edit = CallAction(
        action=action,
        return_response=return_,
        data=json_object(data),
        words=pairs(values),
        force=force,
    )
    return call(edit)
