"""The registry settings of entities."""

from collections.abc import Sequence
from typing import Annotated, Literal

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change
from handrail_commands.verbs.registries import Icon, Where, assigning_verbs, given, value_or_clear
from handrail_engine.errors import UsageError
from handrail_engine.protocol.assign import (
    PurgeEntities,
    SetEnabled,
    SetExposed,
    SetName,
    UpdateEntities,
)

Entities = Annotated[str, Arg("an id or name, several with commas, or a glob", metavar="ENTITY")]
COMMANDS = assigning_verbs("ent", "entity", "light.hall", "'light.hall_*'")


@command("ent set-name", Effect.CHANGE, "ent set-name light.hall 'Hall lamp'")
def set_name(
    _ctx: Context,
    target: Entities,
    name: Annotated[str | None, "the display name"] = None,
    *,
    clear: Annotated[bool, "go back to the integration's name"] = False,
    where: Where = (),
) -> Change:
    """Set an entity's display name. Its id stays; `ent rename` changes that."""
    name = value_or_clear(name, "a name", clear=clear)
    return Change([SetName(kind="entity", target=target, where=where, name=name)])


@command(
    "ent set",
    Effect.CHANGE,
    "ent set light.hall --icon mdi:ceiling-light --alias 'Big light'",
    "ent set '*_linkquality' --hide",
    "ent set 'automation.porch*' --category Lights",
)
def update(
    _ctx: Context,
    target: Entities,
    *,
    name: Annotated[str | None, "the display name"] = None,
    icon: Icon = None,
    alias: Annotated[Sequence[str], Arg("add a name for voice assistants", metavar="NAME")] = (),
    remove_alias: Annotated[Sequence[str], Arg("take one away", metavar="NAME")] = (),
    category: Annotated[
        str | None, Arg("for an automation, script, scene or helper; made if new", metavar="NAME")
    ] = None,
    hide: Annotated[bool, "keep it off generated dashboards; it still works"] = False,
    unhide: Annotated[bool, "show it again"] = False,
    clear: Annotated[Sequence[Literal["name", "icon", "alias", "category"]], "empty this"] = (),
    where: Where = (),
) -> Change:
    """Change an entity's icon, aliases, category or name, or hide it; what is not given stays."""
    if hide and unhide:
        raise UsageError("--hide and --unhide contradict each other")
    fields = given(name=name, icon=icon, category=category)
    for field in clear:
        if fields.get(field):
            raise UsageError(f"--{field} and --clear {field} contradict each other")
        fields["aliases" if field == "alias" else field] = None
    edit = UpdateEntities(
        target=target,
        where=where,
        fields=fields,
        add_aliases=alias,
        remove_aliases=remove_alias,
        hidden=hide if hide or unhide else None,
    )
    return Change([edit])


@command("ent enable", Effect.CHANGE, "ent enable sensor.hall_lamp_power")
def enable(_ctx: Context, target: Entities, *, where: Where = ()) -> Change:
    """Enable entities, and reload their integration."""
    return Change([SetEnabled(target=target, where=where, on=True)])


@command("ent disable", Effect.CHANGE, "ent disable '*_linkquality' --where integration=mqtt")
def disable(_ctx: Context, target: Entities, *, where: Where = ()) -> Change:
    """Disable entities: they lose their state until they are enabled."""
    return Change([SetEnabled(target=target, where=where, on=False)])


@command("ent expose", Effect.CHANGE, "ent expose 'light.*'", "ent expose 'lock.*' --remove")
def expose(
    _ctx: Context,
    target: Entities,
    *,
    to: Annotated[Sequence[Literal["assist", "alexa", "google"]], "by default assist"] = (),
    remove: Annotated[bool, "hide them instead"] = False,
    where: Where = (),
) -> Change:
    """Let a voice assistant see and control entities."""
    assistants = sorted(set(to)) or ["assist"]
    return Change([SetExposed(target=target, where=where, assistants=assistants, on=not remove)])


@command("ent purge", Effect.CHANGE, "ent purge", "ent purge 'automation.*'")
def purge(_ctx: Context, target: Entities = "*", *, where: Where = ()) -> Change:
    """Remove ghosts: registry entries that nothing provides any more."""
    return Change([PurgeEntities(target=target, where=where)])
