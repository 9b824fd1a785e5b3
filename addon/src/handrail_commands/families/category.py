"""Categories in HA's lists of automations, scripts, scenes and helpers."""

from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, Listing
from handrail_commands.verbs.registries import Cleared, Icon, Pattern, given
from handrail_commands.verbs.views import readable
from handrail_engine.protocol.categories import (
    CreateCategory,
    DeleteCategory,
    ListCategories,
    Scope,
    UpdateCategory,
)

Which = Annotated[str, Arg("its name, or SCOPE/NAME", metavar="ID")]


@command("category ls", Effect.READ, "category ls")
def ls(ctx: Context, *, pattern: Pattern = "") -> Listing:
    """List the categories and what is in them."""
    items = readable(ctx, ctx.query(ListCategories(pattern=pattern)))
    return Listing(items, ("id", "icon", "members"), narrow="--pattern", empty="No categories.")


@command("category create", Effect.CHANGE, "category create Heating --icon mdi:radiator")
def create(
    _ctx: Context,
    name: Annotated[str, "its name"],
    *,
    scope: Annotated[Scope, "the list that it is for"] = "automation",
    icon: Icon = None,
) -> Change:
    """Add an empty category. `ent set --category` puts things into one."""
    return Change([CreateCategory(scope=scope, name=name, icon=icon)])


@command("category set", Effect.CHANGE, "category set Lights --icon mdi:lamp")
def update(
    _ctx: Context,
    target: Which,
    *,
    name: Annotated[str | None, "a new name"] = None,
    icon: Icon = None,
    clear: Cleared = (),
) -> Change:
    """Change a category; what is not given stays."""
    return Change([UpdateCategory(target=target, fields=given(clear, name=name, icon=icon))])


@command("category delete", Effect.CHANGE, "category delete Lights")
def delete(_ctx: Context, target: Which) -> Change:
    """Delete a category. What is in it stays, and an undo puts it back in."""
    return Change([DeleteCategory(target=target)])
