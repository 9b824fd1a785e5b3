"""The answer to `ent why`: an entity's remarks, and those of the inputs that are to blame."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from handrail_engine.checks import check_entry
from handrail_engine.diagnosis.evidence.logbook import Logbook
from handrail_engine.diagnosis.log_lines import LogLine
from handrail_engine.ha.entities import domain_of
from handrail_engine.protocol.common import CauseRow
from handrail_engine.protocol.entities import EntityVerdict, InputRow
from handrail_engine.util.json import Json
from handrail_engine.util.times import iso

from . import groups, helpers, meters
from .absent import absence, older_twin
from .definition import Definition, Definitions
from .provided import entry_fault, provided
from .remark import Remark, Weight, fault, note, suspect
from .rendering import as_json
from .statistics import statistics_of
from .survey import Survey
from .templates import TemplateReading

_DEPTH = 8
_LINES_TOLD = 3
_KINDS: dict[str, Callable[[Survey, Definition], Iterator[Remark]]] = {
    "input_boolean": helpers.input_helper,
    "input_button": helpers.input_helper,
    "input_datetime": helpers.input_helper,
    "input_number": helpers.input_helper,
    "input_select": helpers.input_helper,
    "input_text": helpers.input_helper,
    "counter": helpers.counter,
    "timer": helpers.timer,
    "schedule": helpers.schedule,
    "person": helpers.person,
    "group": groups.group,
    "generic_thermostat": groups.thermostat,
    "min_max": groups.min_max,
    "threshold": groups.threshold,
    "utility_meter": meters.utility_meter,
    "integration": meters.integral,
    "derivative": meters.derivative,
    "statistics": meters.statistics,
    "history_stats": meters.history_stats,
}
# The settings that an answer lists. Others may hold credentials, or say nothing of the value.
_SETTINGS = (
    "type", "all", "min", "max", "step", "minimum", "maximum", "duration", "restore", "lower",
    "upper", "hysteresis", "cycle", "offset", "cron", "tariffs", "delta_values", "net_consumption",
    "periodically_resetting", "method", "unit_prefix", "unit_time", "time_window",
    "max_sub_interval", "state_characteristic", "sampling_size", "max_age", "keep_last_sample",
    "ignore_non_numeric", "round", "round_digits", "start", "end", "after", "before", "delay_on",
    "delay_off", "invert", "min_gradient", "sample_duration", "max_samples", "cold_tolerance",
    "hot_tolerance", "min_cycle_duration", "ac_mode", "initial_hvac_mode", "probability_threshold",
    "scan_interval", "expire_after",
)  # fmt: skip


class Explainer:
    """Explains the entities of one survey."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.definitions = Definitions(survey)
        self._readings: dict[str, TemplateReading] = {}

    def reading(self, entity_id: str) -> TemplateReading | None:
        """The templates of a template entity, if they can be read."""
        definition = self.definitions.of(entity_id)
        if definition.platform != "template" or definition.derivation is None:
            return None
        if entity_id not in self._readings:
            reading = TemplateReading(self.survey, definition, definition.derivation)
            self._readings[entity_id] = reading
        return self._readings[entity_id]

    def remarks(self, entity_id: str) -> list[Remark]:
        """What explains one entity's state, the gravest first."""
        return sorted(self._remarks(entity_id), key=lambda remark: remark.weight)

    def _remarks(self, entity_id: str) -> Iterator[Remark]:
        survey = self.survey
        if survey.absence(entity_id) or entity_id not in survey.states:
            yield from absence(survey, self.definitions, entity_id)
            return
        definition = self.definitions.of(entity_id)
        inputs = self.definitions.inputs(entity_id)
        if reading := self.reading(entity_id):
            yield from reading.remarks()
        elif not inputs and not (definition.platform in _KINDS and self._can_read(definition)):
            yield from provided(survey, entity_id)
        elif remark := entry_fault(survey.entry(entity_id)):
            yield remark
        else:
            yield from helpers.dead_inputs(survey, definition, inputs)
            if definition.platform in _KINDS:
                yield from _KINDS[definition.platform](survey, definition)

    def _can_read(self, definition: Definition) -> bool:
        """Whether its kind has something to say. Only these kinds do without their settings."""
        return definition.is_read or definition.platform == domain_of(definition.entity_id)

    def verdict(self, entity_id: str) -> EntityVerdict:
        """Everything about one entity."""
        survey = self.survey
        definition = self.definitions.of(entity_id)
        remarks = self.remarks(entity_id)
        remarks += self._of_config(definition, remarks)
        checked = ["its state and what provides it"]
        if not survey.absence(entity_id) and entity_id in survey.states:
            remarks += self._of_running(definition, remarks)
            checked += self._checked(definition)
        causes = self._chain(entity_id, remarks, [entity_id])
        causes.sort(key=lambda cause: not cause["fault"])
        lines = self._log(entity_id, causes)
        if not survey.log.skipped:
            checked.append("the log")
        file, line = definition.place()
        return {
            "id": entity_id,
            "entity_id": entity_id,
            "state": survey.value(entity_id),
            "unit": survey.unit(entity_id) or None,
            "since": self._since(entity_id),
            "integration": definition.platform or None,
            "file": file,
            "line": line,
            "ok": not causes,
            "broken": any(cause["fault"] for cause in causes),
            "causes": causes,
            "renders": self._renders(entity_id),
            "inputs": self._input_rows(entity_id),
            "settings": _settings(definition),
            "notes": [remark.message for remark in remarks if remark.weight is Weight.NOTE],
            "log": list(map(LogLine.to_json, lines)),
            "checked": checked,
            "unchecked": list(dict.fromkeys(self._unchecked(definition))),
            "skipped": survey.log.skipped,
        }

    def _of_config(self, definition: Definition, known: list[Remark]) -> list[Remark]:
        """The findings of the checks that say more than is known."""
        if definition.entry is None:
            return []
        told = {remark.place for remark in known if remark.weight is Weight.FAULT}
        blamed = {remark.blames for remark in known} - {""}
        remarks = []
        for located in check_entry(definition.entry, self.survey.around):
            finding = located.finding
            place = located.file, located.line
            if finding.about in blamed or place in told:
                continue
            if finding.certain:
                remarks.append(fault(finding.code, finding.message, place))
            else:
                remarks.append(suspect(finding.code, finding.message, place))
        return remarks

    def _of_running(self, definition: Definition, known: list[Remark]) -> list[Remark]:
        """What only the entity in question is asked, and not its inputs."""
        survey = self.survey
        entity_id = definition.entity_id
        remarks = list(older_twin(survey, entity_id))
        if domain_of(entity_id) == "sensor":
            remarks += statistics_of(survey, definition)
        has_cause = any(remark.weight is not Weight.NOTE for remark in known)
        if survey.lacks_value(entity_id) and not has_cause:
            message = f"it {survey.standing(entity_id)}, and nothing that was checked says why"
            remarks.append(fault("no_value", message, definition.place()))
        own_unit = definition.settings.get("unit_of_measurement")
        if own_unit and survey.unit(entity_id) not in ("", own_unit):
            remarks.append(note(f"HA converts it from {own_unit} to {survey.unit(entity_id)}."))
        if author := self._author(definition):
            remarks.append(note(f"It was set at {survey.changed(entity_id)} by {author}."))
        return remarks

    def _author(self, definition: Definition) -> str | None:
        """Who or what gave it its state. A derived entity only inherits that from its input."""
        survey = self.survey
        entity_id = definition.entity_id
        if definition.derivation or domain_of(entity_id) in ("sensor", "binary_sensor"):
            return None
        state = survey.states[entity_id]
        for other, its in survey.states.items():
            is_runnable = other.startswith(("automation.", "script."))
            if is_runnable and its["context"]["id"] == state["context"]["id"]:
                return other
        logbook = Logbook(survey.home)
        entry = logbook.entry_at(entity_id, state["last_changed"])
        user_id = state["context"].get("user_id")
        author = logbook.author(entry) or logbook.user(user_id, entity_id, state["last_updated"])
        if entry and not author and definition.platform not in _KINDS:
            return "its device or integration, and no user or automation"
        return author

    def _since(self, entity_id: str) -> str | None:
        state = self.survey.states.get(entity_id)
        return iso(state["last_changed"]) if state else None

    def _chain(self, entity_id: str, remarks: list[Remark], seen: list[str]) -> list[CauseRow]:
        """Each cause, followed by those of the input that it blames."""
        since = self._since(entity_id)
        rows = []
        for remark in remarks:
            if remark.weight is Weight.NOTE:
                continue
            rows.append(remark.to_json(entity_id, self.survey.value(entity_id), since))
            blamed = remark.blames
            if blamed and blamed not in seen and len(seen) < _DEPTH:
                seen.append(blamed)
                deeper = [_beneath(remark, blamed, each) for each in self.remarks(blamed)]
                rows += self._chain(blamed, deeper, seen)
        return rows

    def _log(self, entity_id: str, causes: list[CauseRow]) -> list[LogLine]:
        """The lines that name it or its root cause, less those that repeat a cause."""
        log = self.survey.log
        reading = self.reading(entity_id)
        lines = log.naming(entity_id, templates=reading.texts.values() if reading else ())
        for cause in causes:
            if cause["code"] in ("unavailable_entity", "unknown_entity", "integration", "ghost"):
                root = str(cause["entity_id"])
                lines += log.naming(root) + log.of_integration(self.survey.integration(root))
        told = []
        # Where it works now, one error of a template tells why it did not.
        is_explained = bool(causes)
        for line in dict.fromkeys(lines):
            is_quoted = any(line.summary in cause["message"] for cause in causes)
            if not is_quoted and not (line.is_of_template and is_explained):
                told.append(line)
            is_explained |= line.is_of_template
        return told[:_LINES_TOLD]

    def _renders(self, entity_id: str) -> str | None:
        reading = self.reading(entity_id)
        if reading is None or self.survey.absence(entity_id) or entity_id not in self.survey.states:
            return None
        if reading.main is None or reading.main.error:
            return None
        return self.survey.shown(reading.main.result)

    def _input_rows(self, entity_id: str) -> list[InputRow]:
        return list(map(self._input_row, self.definitions.inputs(entity_id)))

    def _input_row(self, name: str) -> InputRow:
        return {
            "id": name,
            "state": self.survey.value(name),
            "unit": self.survey.unit(name) or None,
        }

    def _checked(self, definition: Definition) -> list[str]:
        checked = []
        if self._renders(definition.entity_id) is not None:
            checked.append("what its templates give")
        if self.definitions.inputs(definition.entity_id):
            checked.append("its inputs")
        if definition.settings:
            checked.append("its settings")
        is_sensor = domain_of(definition.entity_id) == "sensor"
        if is_sensor and "the long-term statistics" not in self.survey.unchecked:
            checked.append("its statistics")
        return checked

    def _unchecked(self, definition: Definition) -> Iterator[str]:
        yield from self.survey.unchecked
        if self.survey.log.skipped:
            yield "the log"
        if definition.is_read:
            return
        if self.survey.tree is None and not self.survey.entry(definition.entity_id):
            yield "its YAML, if it has any: that takes the add-on"
        elif definition.platform in (*_KINDS, "template"):
            yield "its settings, which were not found"
        elif definition.entity_id in self.survey.states:
            yield "whether the device or service itself is right"


def _beneath(above: Remark, entity_id: str, remark: Remark) -> Remark:
    """An input's remark, which weighs as much as the blame on that input does."""
    if remark.weight is Weight.NOTE:
        return remark
    return replace(remark, weight=above.weight, message=f"{entity_id}: {remark.message}")


def _settings(definition: Definition) -> Json:
    settings = definition.settings
    return as_json({key: settings[key] for key in _SETTINGS if key in settings})
