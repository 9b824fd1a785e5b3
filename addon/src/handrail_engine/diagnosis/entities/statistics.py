"""A sensor's long-term statistics: what HA's own validation says, and jumps."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from handrail_engine.ha import totals
from handrail_engine.ha.api import HA
from handrail_engine.ha.history import point
from handrail_engine.util.json import Json
from handrail_engine.util.times import brief, iso

from .definition import Definition
from .meters import ENERGY_UNITS
from .remark import Remark, fault, note, suspect
from .survey import DAY, Survey

_LOOK_BACK = 30 * DAY
_JUMPS_TOLD = 3
_TOOLS = "Developer tools > Statistics"
_NOT_RECORDED = (
    "the recorder leaves it out (see its `include` and `exclude`), so it has no statistics"
)
_STATISTICS = {
    "state_class_removed": (
        f"it no longer has a `state_class`, so its statistics have stopped: give it one, or"
        f" delete them under {_TOOLS}"
    ),
    "units_changed": (
        "its unit is {state_unit} but its statistics are in {metadata_unit}, so they have"
        f" stopped: change the unit back, or mend them under {_TOOLS}"
    ),
    "mean_type_changed": f"its `state_class` no longer fits its statistics: see {_TOOLS}",
    "entity_no_longer_recorded": _NOT_RECORDED,
    "entity_not_recorded": _NOT_RECORDED,
    "no_state": f"only its statistics are left: see {_TOOLS}",
}
_ENERGY = {
    "entity_unexpected_state_class": (
        "its `state_class` is {value}, so HA keeps no sum for it: give it"
        " `state_class: total_increasing`"
    ),
    "entity_state_class_measurement_no_last_reset": (
        "its `state_class` is measurement, so HA keeps no sum for it: use total_increasing"
    ),
    "entity_unexpected_device_class": "its `device_class` is {value}, which does not fit there",
    "entity_negative_state": "its value is negative ({value})",
    "entity_state_non_numeric": "its state is no number ({value})",
    "entity_not_defined": "it does not exist",
    "entity_unavailable": "it is {value}",
    "recorder_untracked": _NOT_RECORDED,
    "statistics_not_defined": "it has no statistics; a new sensor's first ones take five minutes",
}


class Complaint(NamedTuple):
    """What one of HA's validations holds against a statistic."""

    statistic_id: str
    code: str
    message: str


class Validations:
    """HA's validation of the statistics and of the energy settings. Both are asked at once."""

    def __init__(self, ha: HA) -> None:
        self._statistics = ha.send("recorder/validate_statistics")
        self._energy = ha.send("energy/validate")

    def of_statistics(self, survey: Survey) -> Iterator[Complaint]:
        """The statistics that have stopped, or never began."""
        issues = survey.ask(self._statistics, "the long-term statistics") or {}
        for statistic_id, found in issues.items():
            for issue in found:
                words = _STATISTICS.get(issue["type"], issue["type"].replace("_", " "))
                yield Complaint(statistic_id, issue["type"], words.format_map(issue["data"] or {}))

    def of_energy(self, survey: Survey) -> Iterator[Complaint]:
        """What the energy dashboard cannot use. A lack of statistics is told only by itself."""
        issues: list[Json] = []
        for sources in (survey.ask(self._energy, "the energy settings") or {}).values():
            for found in sources:
                issues += found
        complaints = []
        for issue in issues:
            for statistic_id, value in issue["affected_entities"]:
                complaints.append(Complaint(statistic_id, issue["type"], _words(issue, value)))
        explained = {
            each.statistic_id for each in complaints if each.code != "statistics_not_defined"
        }
        for complaint in dict.fromkeys(complaints):
            if (
                complaint.code != "statistics_not_defined"
                or complaint.statistic_id not in explained
            ):
                yield complaint


def _words(issue: Json, value: object) -> str:
    if value is None:
        value = "not set"
    if issue["type"].startswith("entity_unexpected_unit"):
        units = ", ".join((issue["translation_placeholders"] or {}).values())
        words = f"its unit is {value}, and not one of {units}"
    else:
        words = _ENERGY.get(issue["type"], issue["type"].replace("_", " ")).format(value=value)
    return f"the energy dashboard cannot use it: {words}"


def statistics_of(survey: Survey, definition: Definition) -> Iterator[Remark]:
    """The remarks on a sensor's statistics."""
    entity_id = definition.entity_id
    validations = Validations(survey.ha)
    asked = totals.ask_sums(survey.ha, entity_id, iso(time.time() - _LOOK_BACK))
    codes = set()
    for complaint in (*validations.of_statistics(survey), *validations.of_energy(survey)):
        if complaint.statistic_id != entity_id or complaint.code == "entity_unavailable":
            continue
        codes.add(complaint.code)
        if complaint.code in ("entity_not_recorded", "statistics_not_defined"):
            yield suspect(complaint.code, complaint.message, definition.place())
        else:
            yield fault(complaint.code, complaint.message, definition.place())
    if not codes:
        yield from _classes(survey, definition)
    rows = (survey.ask(asked, "the long-term statistics") or {}).get(entity_id, [])
    jumps = totals.jumps(rows, survey.unit(entity_id))
    for jump in jumps[::-1][:_JUMPS_TOLD]:
        message = (
            f"its statistics jump in the hour from {brief(jump['time'])}: {jump['detail']}."
            f" Correct it with `handrail recorder fix {entity_id} --at '{brief(jump['time'])}'`"
        )
        yield fault("jump", message)
    if survey.attribute(entity_id, "state_class") in totals.STATE_CLASSES:
        yield from _falls(survey, definition)


def _classes(survey: Survey, definition: Definition) -> Iterator[Remark]:
    """Why a sensor has no statistics, or is not offered in the energy settings."""
    attributes = survey.view.attributes(definition.entity_id)
    state_class = attributes.get("state_class")
    place = definition.place()
    counts_energy = survey.unit(definition.entity_id) in ENERGY_UNITS
    is_meter = counts_energy or attributes.get("device_class") in ("gas", "water")
    if attributes.get("device_class") == "energy_storage":
        return
    if is_meter and state_class not in totals.STATE_CLASSES:
        message = (
            f"its `state_class` is {state_class or 'not set'}, so HA keeps no sum for it and the"
            " energy settings do not offer it; a meter needs total_increasing or total"
        )
        yield suspect("state_class", message, place)
    elif counts_energy and not attributes.get("device_class"):
        message = "without `device_class: energy` the energy settings do not offer it"
        yield suspect("device_class", message, place)
    elif not state_class and point(0, survey.value(definition.entity_id)).is_number:
        yield note("It has no `state_class`, so HA keeps no long-term statistics of it.")


def _falls(survey: Survey, definition: Definition) -> Iterator[Remark]:
    """What a running total did in the last day that spoils its sum."""
    entity_id = definition.entity_id
    history = survey.history(entity_id)
    increases = survey.attribute(entity_id, "state_class") == "total_increasing"
    dips = totals.dips(history)
    if increases and dips:
        message = (
            f"at {brief(dips[-1]['time'])} it {dips[-1]['detail']}, which HA takes for a new"
            " meter: the statistics count the whole reading again"
        )
        yield fault("dip", message, definition.place())
    elif increases and (count := totals.count_falls(history)) > 1:
        message = (
            f"it fell {count} times in a day without going to 0, and with total_increasing HA"
            " takes a fall for a new meter; a value that can fall needs `state_class: total`"
        )
        yield suspect("falls", message, definition.place("state_class"))
    elif not (increases or dips or survey.attribute(entity_id, "last_reset")):
        reset = totals.last_reset(history)
        if reset:
            message = (
                f"it went back to 0 at {brief(iso(reset.time))}, which with `state_class: total`"
                " and no `last_reset` counts as negative use; a meter that resets needs"
                " total_increasing"
            )
            yield suspect("reset", message, definition.place("state_class"))
