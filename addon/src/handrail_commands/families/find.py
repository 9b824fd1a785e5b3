"""Search entities, devices and areas by name."""

from collections.abc import Sequence
from typing import Annotated

from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Listing
from handrail_engine.protocol.states import SearchHit, SearchHome


@command("find", Effect.READ, "find grandma lamp")
def find(ctx: Context, text: Annotated[Sequence[str], "words, in any order"]) -> Listing:
    """Search ids, names, aliases, devices and areas; forgives case, accents and slips."""
    reply = ctx.query(SearchHome(text=" ".join(text)))
    items = reply["items"]
    if ctx.host.for_model:
        items = _without_namesake_devices(items)
    empty = "Nothing fits."
    if near := reply.get("near"):
        empty = f"Nothing fits every word. These fit some: {', '.join(near)}"
    columns = ["id", "name", "state", "unit", "area"]
    if any(item["kind"] in ("area", "device") for item in items):
        columns.insert(1, "kind")
    return Listing(items, columns, narrow="more words", empty=empty)


def _without_namesake_devices(items: list[SearchHit]) -> list[SearchHit]:
    """A device that is called like an entity adds only a long id; commands take its name too."""
    names = {item["name"] for item in items if item["kind"] not in ("area", "device")}
    return [item for item in items if item["kind"] != "device" or item["name"] not in names]
