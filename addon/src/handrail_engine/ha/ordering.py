"""Entities in the order of their values, whatever unit each uses."""

from collections.abc import Iterable

from handrail_engine.util.json import Json

from .history import point

# Each unit with the one that it is compared in, and the factor and offset that lead there.
_CONVERSIONS: dict[str, tuple[str, float, float]] = {
    "mW": ("W", 1e-3, 0),
    "kW": ("W", 1e3, 0),
    "MW": ("W", 1e6, 0),
    "Wh": ("kWh", 1e-3, 0),
    "MWh": ("kWh", 1e3, 0),
    "mV": ("V", 1e-3, 0),
    "mA": ("A", 1e-3, 0),
    "L": ("m³", 1e-3, 0),
    "°F": ("°C", 5 / 9, -160 / 9),
    "K": ("°C", 1, -273.15),
}


def _measure(state: Json) -> tuple[str, float] | None:
    reading = point(0, state["state"])
    if not reading.is_number:
        return None
    unit = str(state["attributes"].get("unit_of_measurement") or "")
    base, factor, offset = _CONVERSIONS.get(unit, (unit, 1, 0))
    return base, reading.value * factor + offset


def by_value(states: Iterable[Json], *, descending: bool) -> list[Json]:
    """Numbers first, those of one kind of unit together; then the other states by their text."""
    numbers = []
    others = []
    for state in states:
        if measure := _measure(state):
            unit, value = measure
            numbers.append((unit, -value if descending else value, state))
        else:
            others.append(state)
    numbers.sort(key=lambda number: number[:2])
    others.sort(key=lambda state: state["state"], reverse=descending)
    return [state for _, _, state in numbers] + others
