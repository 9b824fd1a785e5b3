"""Find and check references."""

from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Listing
from handrail_commands.verbs.views import readable
from handrail_engine.protocol.references import (
    ComputedUse,
    FindReferences,
    ListUnused,
    ValidateReferences,
)


def _doubts(undecidable: list[ComputedUse]) -> list[str]:
    if not undecidable:
        return []
    count = len(undecidable)
    return [f"undecidable: {count} computed ids; see `handrail ref validate --undecidable`"]


@command("ref scan", Effect.READ, "ref scan input_boolean.guest_mode", timeout=120)
def scan(
    ctx: Context,
    target: Annotated[str, Arg("an entity, even a deleted one, or an action", (), "ID")],
) -> Listing:
    """List every use of an entity: YAML, Jinja, blueprints, dashboards, helpers, energy."""
    reply = ctx.query(FindReferences(target=target))
    columns = ["kind", "id", "name", "file", "line", "path", "via"]
    if all(item["file"] for item in reply["items"]):
        columns.remove("path")
    return Listing(
        reply["items"],
        columns,
        reply["skipped"],
        empty=f"Nothing names {reply['target']}.",
        extra={"target": reply["target"], "undecidable": reply["undecidable"]},
        warnings=reply["warnings"] + _doubts(reply["undecidable"]),
    )


@command("ref validate", Effect.READ, "ref validate --exit-code", timeout=120)
def validate(
    ctx: Context, *, undecidable: Annotated[bool, "list the computed ids instead"] = False
) -> Listing:
    """List the references to entities, actions, devices and areas that HA does not have."""
    reply = ctx.query(ValidateReferences())
    if undecidable:
        columns = ["kind", "id", "file", "line", "expression"]
        return Listing(readable(ctx, reply["undecidable"]), columns, reply["skipped"])
    return Listing(
        reply["items"],
        ["id", "problem", "kind", "used_by", "file", "line"],
        reply["skipped"],
        empty="No reference leads nowhere.",
        findings=bool(reply["items"]),
        extra={"undecidable": reply["undecidable"]},
        warnings=_doubts(reply["undecidable"]),
    )


@command("ref unused", Effect.READ, "ref unused", "ref unused --domain sensor", timeout=120)
def unused(
    ctx: Context,
    *,
    domain: Annotated[str, "look at every entity of this domain instead"] = "",
    pattern: Annotated[str, Arg("part of an id or name, or a glob", metavar="TEXT")] = "",
) -> Listing:
    """List the helpers, scripts, scenes, groups and template entities that nothing names.

    One may still be used by hand, by voice, through its area, or by a computed id.
    """
    reply = ctx.query(ListUnused(domain=domain, pattern=pattern))
    warnings = _doubts(reply["undecidable"])
    if reply["skipped"] and reply["items"]:
        warnings.append("Not everything could be read, so any of these may be in use.")
    return Listing(
        reply["items"],
        ["id", "name"],
        reply["skipped"],
        "--domain or --pattern",
        findings=bool(reply["items"]),
        extra={"undecidable": reply["undecidable"]},
        warnings=warnings,
    )
