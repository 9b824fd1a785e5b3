"""Changes of a thermostat's settings, which the logbook leaves out, and the calls behind them."""

from itertools import pairwise
from typing import Any, NamedTuple

from handrail_engine.util.json import Json
from handrail_engine.util.syntax import as_list

from .api import HA
from .attribute_history import SET_POINTS, action_calls
from .entities import domain_of

SETTINGS = {
    "climate": (*SET_POINTS, "humidity", "preset_mode", "fan_mode"),
    "water_heater": SET_POINTS,
    "humidifier": ("humidity", "mode"),
}
# How long after a call a device may report its new setting.
_LAG_SECONDS = 60


class SettingChange(NamedTuple):
    """`call` has the logbook's context keys, and is empty if no call explains the change."""

    time: float
    words: str
    call: Json


def changes(ha: HA, state: Json, rows: list[Json]) -> list[SettingChange]:
    """Each change of a setting in an entity's recorded rows, oldest first."""
    entity_id = state["entity_id"]
    moves = []
    for before, row in pairwise(rows):
        for name in SETTINGS[domain_of(entity_id)]:
            old = before.get("a", {}).get(name)
            new = row.get("a", {}).get(name)
            if old != new and None not in (old, new):
                moves.append((row["lu"], name, old, new))
    if not moves:
        return []
    calls = action_calls(ha, moves[0][0] - _LAG_SECONDS, moves[-1][0] + 1)
    found = []
    for moment, name, old, new in moves:
        recent = [call for call in calls if 0 <= moment - call["when"] <= _LAG_SECONDS]
        causes = [call for call in recent if _asks_for(call, entity_id, name, new)]
        call: Json = {}
        if causes:
            call = causes[-1]
            call["source"] = f"{call['domain']}.{call['service']}"
            del call["service_data"][name]  # so that it does not explain a later change too
        elif moment == state.get("last_updated"):  # the recorder writes some seconds late
            call = {"context_user_id": state["context"].get("user_id")}
        found.append(SettingChange(moment, f"{name} {old} -> {new}", call))
    return found


def _asks_for(call: Json, entity_id: str, name: str, value: Any) -> bool:
    """Whether a call asked for this very value, and did not name only other entities."""
    data = call["service_data"]
    named = as_list(data.get("entity_id"))
    is_aimed = not named or entity_id in named or "all" in named
    if call["domain"] != domain_of(entity_id) or not is_aimed:
        return False
    try:
        return bool(float(data.get(name)) == value)
    except (TypeError, ValueError):
        return bool(data.get(name) == value)
