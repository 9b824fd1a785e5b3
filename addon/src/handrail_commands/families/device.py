"""Devices: their entities, areas, labels and names."""

from collections.abc import Sequence
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, Listing, Report
from handrail_commands.verbs.id_pairs import AllowPartial
from handrail_commands.verbs.registries import Pattern, Where, assigning_verbs, value_or_clear
from handrail_engine.protocol.assign import SetName
from handrail_engine.protocol.devices import ListDevices, ReplaceDevice, ShowDevice

Device = Annotated[str, Arg("its id or name", metavar="DEVICE")]
COMMANDS = assigning_verbs("device", "device", "'Hall lamp'", "'Hall*'")


@command("device ls", Effect.READ, "device ls --where area=none", "device ls --pattern ikea")
def ls(ctx: Context, *, pattern: Pattern = "", where: Where = ()) -> Listing:
    """List devices; --pattern also looks at the model and the maker."""
    items = ctx.query(ListDevices(pattern=pattern, where=where))
    columns = ("id", "name", "area", "integration", "entities", "labels", "disabled_by")
    return Listing(items, columns, narrow="--pattern or --where", empty="No devices.")


@command("device show", Effect.READ, "device show 'Hall lamp'", "device show light.hall")
def show(ctx: Context, device: Device) -> Report:
    """Show a device and the states of its entities. One of its entity ids also names it."""
    return Report(ctx.query(ShowDevice(target=device)), narrow="--fields")


@command("device rename", Effect.CHANGE, "device rename 'TRADFRI bulb' 'Hall lamp'")
def rename(
    _ctx: Context,
    device: Device,
    name: Annotated[str | None, "the new name"] = None,
    *,
    clear: Annotated[bool, "go back to the integration's name"] = False,
) -> Change:
    """Give a device a name. Its entities keep their ids."""
    name = value_or_clear(name, "a name", clear=clear)
    return Change([SetName(kind="device", target=device, where=(), name=name)])


@command(
    "device replace",
    Effect.CHANGE,
    "device replace 'Hall lamp' 'New bulb'",
    "device replace 'Old plug' 'New plug' --pair sensor.old_power=sensor.new_load",
)
def replace(
    _ctx: Context,
    old: Annotated[str, "the device that goes: its id or name"],
    new: Annotated[str, "the device that takes its place"],
    *,
    pair: Annotated[Sequence[str], Arg("two entities that match", metavar="OLD=NEW")] = (),
    new_ids: Annotated[bool, "keep the new entities' ids; history stays behind"] = False,
    allow_partial: AllowPartial = False,
) -> Change:
    """Put a new device in an old one's place: references, area, labels, entity ids and history.

    The preview shows how the entities are paired. The old device stays in HA until you delete it.
    """
    return Change(
        [ReplaceDevice(old=old, new=new, pairs=pair, new_ids=new_ids, allow_partial=allow_partial)]
    )
