"""Entities as they are now."""

from collections.abc import Iterator
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Listing, Report
from handrail_commands.output.text import fields
from handrail_commands.verbs.views import readable, without
from handrail_engine.protocol.references import ListRelated
from handrail_engine.protocol.states import EntityDetails, ListEntities, Order, ShowEntity
from handrail_engine.util.prose import some
from handrail_engine.util.times import brief

Entity = Annotated[str, Arg("its entity id, name or alias", metavar="ID")]


@command(
    "ent ls",
    Effect.READ,
    "ent ls --domain light --state on",
    "ent ls --area Kitchen",
    "ent ls --device-class battery --sort value --top 5",
)
def ls(
    ctx: Context,
    *,
    pattern: Annotated[str, Arg("part of an id or name, or a glob", metavar="TEXT")] = "",
    domain: Annotated[str, "only these domains, with commas between"] = "",
    area: Annotated[str, "only in these areas, by id or name, with commas between"] = "",
    floor: Annotated[str, "only on this floor, by id or name"] = "",
    device_class: Annotated[str, "only these, such as battery or door,window"] = "",
    label: Annotated[str, "only with this label, by id or name"] = "",
    state: Annotated[str, "only in this state"] = "",
    restored: Annotated[bool, "only ghosts, which nothing provides any more"] = False,
    sort: Annotated[Order, "the order, lowest or oldest first"] = "id",
    desc: Annotated[bool, "highest or newest first"] = False,
) -> Listing:
    """List entities with their names and states."""
    request = ListEntities(
        pattern=pattern,
        domain=domain,
        area=area,
        label=label,
        state=state,
        restored=restored,
        device_class=device_class,
        floor=floor,
        sort=sort,
        descending=desc,
        with_area="area" in f"{ctx.options.fields} {ctx.options.query}",
    )
    reply = ctx.query(request)
    items = reply["items"]
    warnings = []
    if levels := reply.get("battery_attributes"):
        listed = some([f"{entity_id} {level:g}" for entity_id, level in levels.items()], 8)
        warnings.append(f"These have a battery level as an attribute: {listed}")
    narrow = "--pattern, --domain, --device-class, --area or --state"
    columns = ["id", "state", "unit", "name"]
    if sort == "changed":
        dated = readable(ctx, items, "last_changed")
        return Listing(dated, [*columns, "last_changed"], narrow=narrow, warnings=warnings)
    return Listing(items, columns, narrow=narrow, warnings=warnings)


@command("ent show", Effect.READ, "ent show sensor.outdoor_temperature", "ent show 'Porch Light'")
def show(ctx: Context, entity: Entity) -> Report:
    """Show an entity's state, attributes, device and area."""
    return Report(ctx.query(ShowEntity(target=entity)), _shown)


def _shown(data: EntityDetails) -> Iterator[str]:
    shown = without(data, "unit", "last_updated", "device_id", "unique_id")
    if data["state"]:
        shown["state"] = f"{data['state']} {data['unit'] or ''}".strip()
    shown["last_changed"] = brief(data["last_changed"])
    yield from fields(shown)
    if data["state"] in (None, "unavailable", "unknown"):
        yield f"For the cause: handrail ent why {data['id']}"


@command("ent related", Effect.READ, "ent related input_boolean.guest_mode", timeout=120)
def related(ctx: Context, entity: Entity) -> Listing:
    """List what uses an entity, what it reads, and its device, siblings and area."""
    reply = ctx.query(ListRelated(target=entity))
    columns = ["relation", "kind", "id", "name", "state", "file", "line"]
    return Listing(reply["items"], columns, reply["skipped"], empty="Nothing is related to it.")
