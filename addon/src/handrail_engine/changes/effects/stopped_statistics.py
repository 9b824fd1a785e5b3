"""Edits after which HA keeps no more long-term statistics for a template sensor."""

import unicodedata
from collections.abc import Iterable, Iterator

from handrail_engine.changes.notices import Loss
from handrail_engine.journal.steps import ApiWrite
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.tree import Tag
from handrail_engine.util.json import Json

from .derived import Derivation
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


def stopped_statistics(
    view: View, derived: Iterable[Derivation], writes: Iterable[ApiWrite] = ()
) -> Iterator[Loss]:
    """The sensors that lose their state class, or get a unit that HA cannot convert."""
    changing = {}
    for entity_id, settings in (_of_files(view, derived) | _of_helpers(view, writes)).items():
        shown = view.attributes(entity_id)
        changes = {key: value for key, value in settings.items() if value != shown.get(key)}
        if entity_id.startswith("sensor.") and shown.get(_CLASS) and changes:
            changing[entity_id] = changes
    if not changing:
        return
    reply = view.ha.send("recorder/get_statistics_metadata", statistic_ids=sorted(changing))
    for kept in reply.result_or([], "unknown_command"):
        entity_id = kept["statistic_id"]
        reason = _why_they_stop(view, kept, changing[entity_id])
        # HA also gives metadata for a sensor that has no statistics as yet.
        if reason and view.ha.call("recorder/statistic_during_period", statistic_id=entity_id):
            message = f"The long-term statistics of {entity_id} would stop: {reason}"
            yield Loss("statistics_stop", entity_id, message)


def _of_files(view: View, derived: Iterable[Derivation]) -> dict[str, Json]:
    """Each YAML template entity's unit and state class, as far as its last version tells."""
    core = view.new.domains().get("homeassistant") if view.new else None
    may_be_customized = "'customize" in repr(core)
    known: dict[str, Json] = {}
    for version in derived:
        if version.entry is None:
            continue
        settings = known.setdefault(version.entity_id, {})
        for key in (_UNIT, _CLASS):
            value = version.settings.get(key)
            if isinstance(value, Tag):
                settings.pop(key, None)
            elif value is not None or key in settings or not may_be_customized:
                settings[key] = value
    return known


def _of_helpers(view: View, writes: Iterable[ApiWrite]) -> dict[str, Json]:
    """The new unit and state class of each UI template helper that gets one."""
    known = {}
    for write in writes:
        if write.resource == ResourceName.TEMPLATE_HELPER and write.before and write.after:
            before = write.before["options"]
            after = write.after["options"]
            edited = [key for key in (_UNIT, _CLASS) if before.get(key) != after.get(key)]
            for entity_id in view.of_config_entry.get(write.key, ()):
                known[entity_id] = {key: after.get(key) for key in edited}
    return known


def _why_they_stop(view: View, kept: Json, changes: Json) -> str:
    if _CLASS in changes and not changes[_CLASS]:
        return "HA keeps them only for a sensor with a `state_class`."
    if _UNIT not in changes or _converts(view, kept, changes[_UNIT]):
        return ""
    old = kept["statistics_unit_of_measurement"] or "none"
    return (
        f"HA cannot convert between their unit ({old}) and the new one"
        f" ({changes[_UNIT] or 'none'}). They go on if you change it back, or give the past values"
        " the new unit under Statistics in HA's developer tools."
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
