"""Home Assistant's repairs."""

from collections.abc import Sequence
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, Listing
from handrail_commands.verbs.views import readable
from handrail_engine.protocol.health import ListRepairs
from handrail_engine.protocol.repairs import FixRepair, IgnoreRepair

Which = Annotated[str, Arg("its id or title", metavar="ID")]


@command("issues", Effect.READ, "issues", "issues --all")
def issues(ctx: Context, *, all: Annotated[bool, "also the ignored ones"] = False) -> Listing:
    """List the open repairs, the gravest first."""
    items = ctx.query(ListRepairs(ignored=all))["items"]
    columns = ["id", "severity", "title", "detail", "breaks_in", "fixable"]
    if all:
        columns.append("ignored")
    unmended = any(not item["ignored"] for item in items)
    return Listing(readable(ctx, items), columns, empty="No repairs.", findings=unmended)


@command("issues fix", Effect.CHANGE, "issues fix powercalc/outdated")
def fix(
    _ctx: Context,
    target: Which,
    answers: Annotated[
        Sequence[str], Arg("if it asks: a field's value, or a menu's choice", metavar="KEY=VALUE")
    ] = (),
) -> Change:
    """Run the fix that a repair offers, and see that the repair is gone."""
    return Change([FixRepair(target=target, answers=answers)])


@command("issues ignore", Effect.CHANGE, "issues ignore powercalc/outdated")
def ignore(_ctx: Context, target: Which) -> Change:
    """Hide a repair, here and in HA's own list."""
    return Change([IgnoreRepair(target=target, ignored=True)])


@command("issues unignore", Effect.CHANGE, "issues unignore powercalc/outdated")
def unignore(_ctx: Context, target: Which) -> Change:
    """Show an ignored repair again."""
    return Change([IgnoreRepair(target=target, ignored=False)])
