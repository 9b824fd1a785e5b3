"""Entries that exist: list, show, change, reload and delete."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, Listing, Report
from handrail_commands.output.text import fields
from handrail_commands.verbs.registries import Pattern
from handrail_commands.verbs.views import without
from handrail_engine.errors import UsageError
from handrail_engine.protocol.integrations import (
    DeleteIntegration,
    IntegrationDetails,
    ListIntegrations,
    ReloadIntegration,
    ShowIntegration,
)
from handrail_engine.protocol.options import UpdateOptions
from handrail_engine.util.json import Json

from .flows import AnswerFile, Answers, Entry, Unset, step_lines

Menu = Annotated[Sequence[str], Arg("where the options start with a menu", metavar="CHOICE")]


@command("integration ls", Effect.READ, "integration ls --pattern mqtt")
def ls(ctx: Context, *, pattern: Pattern = "") -> Listing:
    """List integrations' entries; those that fail to load come first."""
    items = ctx.query(ListIntegrations(pattern=pattern))
    columns = ("id", "domain", "title", "state", "entities", "disabled_by", "reason")
    broken = any(item["broken"] for item in items)
    return Listing(items, columns, narrow="--pattern", findings=broken)


@command("integration show", Effect.READ, "integration show mqtt")
def show(ctx: Context, entry: Entry, *, menu: Menu = ()) -> Report:
    """Show an entry's state, options, devices and entities. Passwords are masked."""
    reply = ctx.query(ShowIntegration(target=entry, menu=menu))
    return Report(without(reply, "skipped"), _entry, reply["skipped"], "--fields")


def _entry(data: IntegrationDetails) -> Iterator[str]:
    yield from fields(without(data, "options", "supports_options", "devices", "entities"))
    if data["options"]:
        yield "options:"
        yield from step_lines(data["options"])
    yield from fields({"devices": data["devices"], "entities": data["entities"]})


@command("integration options", Effect.CHANGE, "integration options Lamps all=true")
def options(
    _ctx: Context,
    entry: Entry,
    answers: Answers = (),
    *,
    file: AnswerFile = None,
    unset: Unset = (),
    menu: Menu = (),
) -> Change:
    """Change some of an entry's options; the rest keep their values."""
    if not (answers or file or unset):
        raise UsageError(
            "Give KEY=VALUE, -f or --unset", "`integration show ENTRY` lists the options."
        )
    return Change([UpdateOptions(target=entry, pairs=answers, text=file, unset=unset, menu=menu)])


@command("integration reload", Effect.CHANGE, "integration reload mqtt --confirm")
def reload(_ctx: Context, entry: Entry) -> Change:
    """Reload one integration entry, and see that it loads."""
    return Change([ReloadIntegration(target=entry)])


@command("integration delete", Effect.CHANGE, "integration delete 'Old hub'")
def delete(_ctx: Context, entry: Entry) -> Change:
    """Delete an integration entry with its devices and entities. This cannot be undone."""
    return Change([DeleteIntegration(target=entry)], render=_deleted)


def _deleted(results: list[Json]) -> Iterator[str]:
    if any(result.get("restart_needed") for result in results):
        yield "It keeps running until `handrail restart`."
