"""What an automation can react to and test."""

from collections.abc import Iterator
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Report
from handrail_commands.output.text import as_json
from handrail_commands.verbs.registries import Pattern
from handrail_engine.protocol.offers import ListOffers, Offer, Offers


@command("auto triggers", Effect.READ, "auto triggers light.porch", "auto triggers area_id=hall")
def triggers(
    ctx: Context,
    target: Annotated[str, Arg("an entity, area, device, floor or label", metavar="TARGET")],
    *,
    pattern: Pattern = "",
) -> Report:
    """List the triggers and conditions that HA offers for a target, with their options."""
    offers = ctx.query(ListOffers(target=target, pattern=pattern))
    return Report(offers, _lines, narrow="--pattern")


def _options(offer: Offer) -> str:
    names = [option["name"] + "*" * option["required"] for option in offer["options"]]
    return f" ({', '.join(names)})" if names else ""


def _lines(data: Offers) -> Iterator[str]:
    ((key, name),) = data["target"].items()
    if data["items"]:
        yield f"Write: {{trigger: NAME, target: {{{key}: {name}}}, options: {{...}}}}; * is needed"
    else:
        yield f"None is made for {name}. `state`, `numeric_state` and `template` fit any entity."
    for kind in ("trigger", "condition"):
        # Most share their options, so those are told once.
        names_by_options: dict[str, list[str]] = {}
        forms: dict[str, None] = {}
        for offer in data["items"]:
            if offer["kind"] == kind:
                names_by_options.setdefault(_options(offer), []).append(offer["id"])
                forms |= {f"{each['name']}: {each['takes']}": None for each in offer["options"]}
        for options, names in names_by_options.items():
            yield f"{kind}{options}: {', '.join(names)}"
        if forms:
            yield f"  {'; '.join(forms)}"
    for config in data["device_triggers"]:
        yield f"device trigger: {as_json(config)}"
