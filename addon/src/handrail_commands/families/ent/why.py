"""Why an entity has the state that it has."""

from collections.abc import Iterator

from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Look, Report
from handrail_commands.output.text import cell
from handrail_commands.verbs.runs import CAUSE_SIZE, cause_lines, verdict_lines, verdict_words
from handrail_commands.verbs.views import at, short, without
from handrail_engine.protocol.entities import EntityVerdict, ExplainEntity, InputRow
from handrail_engine.util.prose import some
from handrail_engine.util.times import brief

from .reading import Entity

_VALUE_SIZE = 60


@command("ent why", Effect.READ, "ent why sensor.dew_point", "ent why 'Porch Light'", timeout=120)
def why(ctx: Context, entity: Entity) -> Report:
    """Say why an entity is unavailable, missing or has a surprising value, down to the root cause.

    It takes any entity: a template, a helper, a meter, a device's, or an id that does not exist.
    """
    reply = ctx.query(ExplainEntity(target=entity))
    lines = _lines if "inputs" in reply else verdict_lines
    return Report(
        without(reply, "skipped"),
        lines,
        reply["skipped"],
        findings=reply["broken"],
        look=Look.PROSE,
    )


def _lines(data: EntityVerdict) -> Iterator[str]:
    yield f"{data['id']}: {verdict_words(data)}. {_standing(data)}"
    yield from cause_lines(data)
    if data["integration"]:
        yield f"Provided by {data['integration']}{at(data)}."
    if data["renders"] is not None:
        yield f"Its template gives now: {data['renders']}"
    if data["inputs"]:
        yield f"Inputs: {some(map(_input, data['inputs']), 8)}"
    if data["settings"]:
        settings = [f"{key} {cell(value)}" for key, value in data["settings"].items()]
        yield short(f"Settings: {', '.join(settings)}", CAUSE_SIZE)
    if not data["broken"]:
        yield f"Checked: {'; '.join(data['checked'])}."
        if data["unchecked"]:
            yield f"Could not check: {'; '.join(data['unchecked'])}."


def _standing(data: EntityVerdict) -> str:
    if data["state"] is None:
        return "It has no state."
    return f"It is {_value(data['state'], data['unit'])} since {brief(data['since'])}."


def _value(state: str, unit: str | None) -> str:
    if unit and state not in ("unavailable", "unknown"):
        return f"{short(state, _VALUE_SIZE)} {unit}"
    return short(state, _VALUE_SIZE) or "empty"


def _input(row: InputRow) -> str:
    if row["state"] is None:
        return f"{row['id']} (missing)"
    return f"{row['id']} ({_value(row['state'], row['unit'])})"
