"""An entity's past with the attributes that tell what it did, such as a thermostat's set point."""

from collections.abc import Sequence

from handrail_engine.protocol.history import Reading
from handrail_engine.util.json import Json
from handrail_engine.util.syntax import as_list
from handrail_engine.util.times import epoch, iso

from .api import HA

SET_POINTS = ("temperature", "target_temp_low", "target_temp_high")
TELLING = {
    "climate": (*SET_POINTS, "hvac_action", "preset_mode", "current_temperature"),
    "water_heater": (*SET_POINTS, "away_mode", "current_temperature"),
    "humidifier": ("humidity", "action", "mode", "current_humidity"),
    "light": ("brightness", "color_temp_kelvin", "rgb_color", "effect"),
    "cover": ("current_position", "current_tilt_position"),
    "valve": ("current_position",),
    "fan": ("percentage", "preset_mode"),
    "media_player": ("source", "media_title", "volume_level"),
}
# A row for each of their changes would bury those of the settings.
MEASURED = ("current_temperature", "current_humidity")
_LIGHT_SETTINGS = ("brightness", "color", "rgb", "hs_color", "xy_color", "effect", "white")
LIGHT_NOTE = "HA records no brightness or colour: only the present ones, and what calls asked for."


def readings(rows: list[Json], names: Sequence[str], passive: Sequence[str] = ()) -> list[Reading]:
    """A reading for each change of the state or of an attribute that is not `passive`."""
    result: list[Reading] = []
    previous = None
    for row in rows:
        attributes = {}
        for name in names:
            if (value := row.get("a", {}).get(name)) is not None:
                attributes[name] = value
        current = (row["s"], [attributes.get(name) for name in names if name not in passive])
        if current != previous:
            result.append({"time": iso(row["lu"]), "value": row["s"], "attributes": attributes})
        previous = current
    return result


def ranges(rows: list[Json], names: Sequence[str]) -> dict[str, list[float]]:
    """The lowest and highest value of each of these attributes that is a number."""
    bounds = {}
    for name in names:
        values = [row.get("a", {}).get(name) for row in rows]
        if numbers := [value for value in values if type(value) in (int, float)]:
            bounds[name] = [min(numbers), max(numbers)]
    return bounds


def action_calls(ha: HA, since: float, until: float) -> list[Json]:
    """The recorded calls of actions, oldest first; none where Core does not tell them."""
    reply = ha.send("logbook/get_action_calls", start_time=iso(since), end_time=iso(until))
    return list(reply.result_or([], "unknown_command", "not_admin"))


def asked_of_light(ha: HA, entity_id: str, since: str, until: float) -> list[Reading]:
    """The brightness and colour that action calls asked of a light. They have no state."""
    asked: list[Reading] = []
    for call in action_calls(ha, epoch(since), until):
        data = call["service_data"]
        if call["domain"] != "light" or entity_id not in as_list(data.get("entity_id")):
            continue
        settings = [f"{key}={data[key]}" for key in data if key.startswith(_LIGHT_SETTINGS)]
        if settings:
            attributes = {"asked": " ".join(settings)}
            asked.append({"time": iso(call["when"]), "value": None, "attributes": attributes})
    return asked
