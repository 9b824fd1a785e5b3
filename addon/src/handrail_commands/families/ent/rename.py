"""Rename an entity everywhere."""

import re
from typing import Annotated

from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change
from handrail_commands.verbs.id_pairs import AllowPartial, MapFile, id_pairs
from handrail_engine.errors import NotFoundError, RefusedError, UsageError
from handrail_engine.protocol.rename import RenameEntities


@command(
    "ent rename",
    Effect.CHANGE,
    "ent rename light.bulb_7 light.porch",
    "ent rename --map ids.csv",
    r"ent rename --regex 'bulb_(\d+)$' 'lamp_\1'",
)
def rename(
    ctx: Context,
    old: Annotated[str | None, "its id or name"] = None,
    new: Annotated[str | None, "its new id, in the same domain"] = None,
    *,
    map: MapFile = None,
    regex: Annotated[bool, "OLD is a pattern to find in every id, NEW its replacement"] = False,
    allow_partial: AllowPartial = False,
) -> Change:
    """Change an entity's id and every reference to it, all or nothing.

    It covers YAML, Jinja, dashboards, UI helpers, persons and the energy settings.
    """
    if not regex:
        pairs = id_pairs(old, new, map)
    elif not old or new is None or map is not None:
        raise UsageError("--regex takes a PATTERN and a REPLACEMENT, and no --map")
    else:
        pairs = _by_pattern(ctx, old, new)
    return Change([RenameEntities(pairs=pairs, allow_partial=allow_partial)])


def _by_pattern(ctx: Context, pattern: str, replacement: str) -> list[tuple[str, str]]:
    """Each id that the pattern is found in, with what its first match being replaced makes it."""
    if ctx.is_agent:
        # A pattern can take any time to match, and an agent's commands may run in the add-on.
        raise RefusedError("An agent may not rename by a pattern", "Give the pairs with --map.")
    if re.search(r"\$\{?\d", replacement):
        raise UsageError(f"In {replacement!r}, a group is written \\1, not $1")
    try:
        expression = re.compile(pattern)
        expression.sub(replacement, "")
    except (re.error, IndexError, OverflowError, RecursionError) as error:
        raise UsageError(f"The pattern or its replacement is not valid: {error}") from None
    states = ctx.ha.states()
    registered = [row["entity_id"] for row in ctx.ha.call("config/entity_registry/list")]
    entity_ids = sorted(filter(expression.search, {*registered, *states.result()}))
    if not entity_ids:
        raise NotFoundError(f"No entity id matches {pattern!r}", "It is tried on the whole id.")
    pairs = [(old, expression.sub(replacement, old, count=1)) for old in entity_ids]
    return [(old, new) for old, new in pairs if new != old]
