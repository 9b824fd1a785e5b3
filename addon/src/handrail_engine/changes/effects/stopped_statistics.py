"""Edits after which HA keeps no more long-term statistics for a template sensor."""

import unicodedata
from collections.abc import Iterator

from handrail_engine.changes.notices import Loss
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.tree import Tag
from handrail_engine.util.json import Json

from .ripple import Ripple
from .view import View

_UNIT = "unit_of_measurement"
_CLASS = "state_class"
# HA lists the units that it converts by device class, which mostly has the unit class's name.
_DEVICE_CLASSES = {
    "concentration": "volatile_organic_compounds",
    "electric_current": "current",
    "information": "data_size",
    "mass": "weight",
}
_UNITLESS = (None, "%", "ppm", "ppb")


def stopped_statistics(ripple: Ripple) -> Iterator[Loss]:
    """The sensors that lose their state class, or get a unit that HA cannot convert."""
    view = ripple.view
    changing = {}
    for entity_id, settings in _new_settings(ripple):
        shown = view.attributes(entity_id)
        changes = {key: value for key, value in settings.items() if value != shown.get(key)}
        if entity_id.startswith("sensor.") and shown.get(_CLASS) and changes:
            changing[entity_id] = changes
    if not changing:
        return
    reply = view.ha.send("recorder/get_statistics_metadata", statistic_ids=sorted(changing))
    for kept in reply.result_or([], "unknown_command"):
        entity_id = kept["statistic_id"]
        if reason := _why_they_stop(view, kept, changing[entity_id]):
            message = f"The long-term statistics of {entity_id} would stop: {reason}"
            yield Loss("statistics_stop", entity_id, message)


def _new_settings(ripple: Ripple) -> Iterator[tuple[str, Json]]:
    """Each edited template entity, with its unit and state class as far as they are known."""
    view = ripple.view
    core = view.new.domains().get("homeassistant") if view.new else None
    may_be_customized = "'customize" in repr(core)
    for entity_id in ripple.edited:
        versions = [each for each in ripple.derivations.get(entity_id, ()) if each.entry]
        if not versions:
            continue
        known = {}
        for key in (_UNIT, _CLASS):
            value = versions[-1].settings.get(key)
            is_from_elsewhere = may_be_customized and not any(key in v.settings for v in versions)
            if not is_from_elsewhere and not isinstance(value, Tag):
                known[key] = value
        yield entity_id, known
    for write in ripple.causes.writes:
        if write.resource == ResourceName.TEMPLATE_HELPER and write.before and write.after:
            before = write.before["options"]
            after = write.after["options"]
            edited = [key for key in (_UNIT, _CLASS) if before.get(key) != after.get(key)]
            for entity_id in view.of_config_entry.get(write.key, ()):
                yield entity_id, {key: after.get(key) for key in edited}


def _why_they_stop(view: View, kept: Json, changes: Json) -> str:
    if _CLASS in changes and not changes[_CLASS]:
        return "HA keeps them only for a sensor with a `state_class`."
    if _UNIT not in changes or _converts(view, kept, changes[_UNIT]):
        return ""
    old = kept["statistics_unit_of_measurement"] or "no unit"
    return (
        f"they have {old}, which HA cannot convert to {changes[_UNIT] or 'no unit'}. They go on"
        " once you fix that under Statistics in HA's developer tools."
    )


def _converts(view: View, kept: Json, unit: str | None) -> bool:
    unit_class = kept["unit_class"]
    old = kept["statistics_unit_of_measurement"]
    if unit_class is None:
        # Where it has no converter, HA takes m3 for m³.
        return unicodedata.normalize("NFKC", str(unit)) == unicodedata.normalize("NFKC", str(old))
    if unit_class == "unitless":
        return unit in _UNITLESS
    device_class = _DEVICE_CLASSES.get(unit_class, unit_class)
    listed = view.ha.call("sensor/device_class_convertible_units", device_class=device_class)
    as_shown = str(unit).replace("\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}")
    return as_shown in (old, *listed["units"])
