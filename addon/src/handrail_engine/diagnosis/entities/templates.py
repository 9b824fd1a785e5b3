"""A template entity: what its templates give, whether that is taken, and when they are rendered."""

import math
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from handrail_engine.changes.effects.derived import Derivation
from handrail_engine.changes.effects.templates import is_true, may_compute_ids
from handrail_engine.diagnosis.causes import label
from handrail_engine.ha.entities import NO_VALUE, domain_of
from handrail_engine.ha.history import point
from handrail_engine.references import in_text
from handrail_engine.tree import Tag
from handrail_engine.util.masking import leaves
from handrail_engine.util.prose import some
from handrail_engine.util.syntax import part_of
from handrail_engine.util.templates import is_template

from .accepting import is_numeric, refusal
from .definition import Definition
from .remark import Remark, fault, note, suspect
from .rendering import Rendering, render
from .survey import Survey

_STATE_KEYS = ("state", "condition", "hvac_mode", "operation_mode", "position", "url")
_NO_TEMPLATES = ("unique_id", "default_entity_id")
# A template that asks about missing values expects them.
_GUARD = re.compile(r"unavailable|unknown|has_value|is_number|is (?:not )?(?:defined|none)")
_TRIGGER = re.compile(r"(?<![\w.'\"])trigger\b")
_CLOCK = re.compile(r"\b(?:now|utcnow|today_at|relative_time|time_since|time_until|random)\b")
_READS_STATES = re.compile(r"\b(?:states|is_state|state_attr|is_state_attr|has_value|now)\b")
_ATTRIBUTE = re.compile(r"""state_attr\(\s*['"](\w+\.\w+)['"]\s*,\s*['"]([^'"]+)['"]\s*[,)]""")
_DEFAULT = re.compile(r"\b(?:float|int)\s*\((?:[^()]|\([^()]*\))*?\b0(?:\.0)?\s*\)")
_TWO_STATES = ("binary_sensor", "switch", "light", "fan")


class TemplateReading:
    """One template entity, as its templates stand now."""

    def __init__(self, survey: Survey, definition: Definition, derivation: Derivation) -> None:
        self._survey = survey
        self._definition = definition
        self._derivation = derivation
        self._entity_id = definition.entity_id
        self._domain = domain_of(definition.entity_id)
        self._settings = definition.settings
        self._value = survey.value(definition.entity_id)
        self._key = next((key for key in _STATE_KEYS if key in self._settings), "state")

    @cached_property
    def texts(self) -> dict[str, str]:
        """Its templates by key; an attribute's key is `attributes.NAME`."""
        texts = {}
        for key, value in self._settings.items():
            is_main = key in (self._key, "availability") and not isinstance(value, dict | list)
            if key not in _NO_TEMPLATES and (is_main or is_template(value)):
                texts[key] = str(value)
        attributes = self._settings.get("attributes")
        if isinstance(attributes, dict):
            for name, value in attributes.items():
                if is_template(value):
                    texts[f"attributes.{name}"] = value
        return texts

    @cached_property
    def renderings(self) -> dict[str, Rendering]:
        """What those give that can be rendered outside a run."""
        due = {}
        for key, text in self.texts.items():
            if lacking := self._lacking(key, text):
                self._survey.unchecked.append(f"any `{key}` template that needs {lacking}")
            else:
                due[key] = text
        return render(self._survey, self._derivation, due)

    @property
    def main(self) -> Rendering | None:
        """That of its state."""
        return self.renderings.get(self._key)

    def _lacking(self, key: str, text: str) -> str | None:
        """What only HA has, and a template needs."""
        values = leaves([self._settings.get(key), self._variables])
        if tag := next((value for value in values if isinstance(value, Tag)), None):
            return f"a {tag.name}"
        return "a trigger's data" if self._needs_run(text) else None

    def _needs_run(self, text: str) -> bool:
        if not self._derivation.is_triggered:
            return False
        if _TRIGGER.search(text) or _TRIGGER.search(repr(self._variables)):
            return True
        made = _made_by_steps(part_of(self._derivation.block, "actions"))
        return any(re.search(rf"\b{re.escape(name)}\b", text) for name in made)

    @property
    def _variables(self) -> dict[str, Any]:
        return {key: value for key, value in self._derivation.variables.items() if key != "this"}

    def inputs(self, rendering: Rendering) -> list[str]:
        """The entities that a template read; after an error, those that it names."""
        if rendering.listeners:
            names = sorted(rendering.listeners["entities"])
        else:
            names = []
            for text in (rendering.text, *map(str, self._variables.values())):
                names += filter(None, map(self._survey.known.entity_id, in_text(text)))
        return [name for name in dict.fromkeys(names) if name != self._entity_id]

    def remarks(self) -> Iterator[Remark]:
        """Those on its state first."""
        if blocked := list(self._availability()):
            yield from blocked
            return
        if self.main:
            on_state = list(self._state(self.main))
            yield from on_state
            if not on_state and not self._derivation.is_triggered:
                yield from self._disagreement(self.main)
            yield from self._false_zero(self.main)
        elif self._key not in self.texts and self._domain in (*_TWO_STATES, "cover", "lock"):
            yield note("It has no state template, so its state is what it was last told to be.")
        if self._derivation.is_triggered:
            yield from self._triggers()
        else:
            yield from self._updates()
        yield from self._other_templates()

    def _place(self, key: str) -> tuple[str | None, int | None]:
        return self._definition.place(*key.split(".", 1))

    def _without_value(self, rendering: Rendering) -> list[str]:
        return [name for name in self.inputs(rendering) if self._survey.lacks_value(name)]

    def _because(self, names: list[str]) -> str:
        return some([f"{name} {self._survey.standing(name)}" for name in names], 3)

    def _blaming(self, code: str, message: str, key: str, names: list[str]) -> Iterator[Remark]:
        """A fault, and one more for each further input that is to blame."""
        yield fault(code, message, self._place(key), next(iter(names), ""))
        for name in names[1:3]:
            yield fault(code, f"it also reads {self._because([name])}", self._place(key), name)

    def _availability(self) -> Iterator[Remark]:
        rendering = self.renderings.get("availability")
        if rendering is None or rendering.error or is_true(rendering.result):
            return
        if self._derivation.is_triggered and self._value != "unavailable":
            return
        dead = self._without_value(rendering)
        message = f"its `availability` template gives {self._said(rendering.result)}"
        if not isinstance(rendering.result, bool):
            message += ", which counts as false"
        if read := dead[:1] or self.inputs(rendering):
            message += f": {self._because(read)}"
        if dead or not self.inputs(rendering) or not isinstance(rendering.result, bool):
            yield from self._blaming("availability", message, "availability", dead)
        else:
            yield suspect("availability", message, self._place("availability"))

    def _said(self, result: Any) -> str:
        if result == "":
            return "an empty text"
        if isinstance(result, str):
            return f"'{self._survey.shown(result)}'"
        return self._survey.shown(result)

    def _state(self, main: Rendering) -> Iterator[Remark]:
        dead = self._without_value(main)
        if self._derivation.is_triggered and self._value not in NO_VALUE:
            dead = [name for name in dead if self._survey.absence(name)]
            if main.error and not dead:
                return
        because = f"; {self._because(dead[:1])}" if dead else ""
        for words in self._lacking_attributes(main):
            because += f"; {words}"
        if main.error:
            message = f"its template fails: {_plainly(main.error)}{because}"
            yield from self._blaming("template_error", message, self._key, dead)
            return
        gives = f"its template gives {self._said(main.result)}"
        attributes = self._survey.view.attributes(self._entity_id)
        refused = refusal(self._domain, self._settings, attributes, main.result)
        # An `if` without an `else` is a common way to say off.
        is_off = self._domain == "binary_sensor" and main.result == "" and not main.warnings
        if is_off:
            yield from self._stand_in(main, dead, gives)
        elif dead and main.result in (None, *NO_VALUE):
            yield from self._blaming("input", f"{gives}{because}", self._key, dead)
        elif refused:
            yield from self._blaming("refused", f"{gives}, {refused}{because}", self._key, dead)
        elif main.warnings:
            message = f"{gives}, as {main.warnings[0]}{because}"
            yield from self._blaming("undefined", message, self._key, dead)
        elif main.result in (None, "", *NO_VALUE):
            yield suspect("no_result", f"{gives}{because}", self._place(self._key))
        else:
            yield from self._stand_in(main, dead, gives)

    def _stand_in(self, main: Rendering, dead: list[str], gives: str) -> Iterator[Remark]:
        """A valid result that rests on an input without a value."""
        place = self._place(self._key)
        is_guarded = _GUARD.search(main.text) or may_compute_ids(main.text)
        for name in dead[:3]:
            message = f"{gives} although {self._because([name])}"
            if self._survey.absence(name):
                yield fault("input", message, place, name)
            elif self._survey.value(name) == "unavailable" and not is_guarded:
                message += "; an `availability` template would keep the false value out"
                yield fault("input", message, place, name)
            elif not is_guarded:
                yield suspect("input", message, place)
        if not _GUARD.search(main.text):
            for words in self._lacking_attributes(main):
                yield suspect("no_attribute", f"{gives} although {words}", place)

    def _lacking_attributes(self, rendering: Rendering) -> Iterator[str]:
        read = self.inputs(rendering)
        for entity_id, name in dict.fromkeys(_ATTRIBUTE.findall(rendering.text)):
            if entity_id not in read or self._survey.lacks_value(entity_id):
                continue
            attributes = self._survey.view.attributes(entity_id)
            if name not in attributes:
                yield f"{entity_id} has no attribute `{name}` (it has {some(attributes) or 'none'})"
            elif attributes[name] is None:
                standing = self._survey.standing(entity_id)
                yield f"`{name}` of {entity_id} has no value while that {standing}"

    def _differs(self, main: Rendering) -> bool:
        """Whether its state is plainly not what its template gives."""
        if main.error or main.uses_this or _CLOCK.search(main.text) or self._key != "state":
            return False
        if self._domain in _TWO_STATES:
            return self._value != ("on" if is_true(main.result) else "off")
        if self._domain != "sensor" or isinstance(main.result, list | dict):
            return False
        return self._sensor_differs(main)

    def _sensor_differs(self, main: Rendering) -> bool:
        if self._value in NO_VALUE:
            return main.result not in (None, *NO_VALUE)
        is_converted = self._survey.unit(self._entity_id) != self._own_unit
        if is_converted or self._settings.get("device_class") in ("timestamp", "uptime", "date"):
            return False
        wanted = point(0, main.result)
        actual = point(0, self._value)
        if wanted.is_number and actual.is_number:
            return not math.isclose(wanted.value, actual.value, rel_tol=1e-6)
        return str(main.result) != self._value

    @property
    def _own_unit(self) -> str:
        return str(self._settings.get("unit_of_measurement") or "")

    def _disagreement(self, main: Rendering) -> Iterator[Remark]:
        if not self._differs(main) or self._has_moved_on():
            return
        message = (
            f"its template gives {self._said(main.result)} now, but it"
            f" {self._survey.standing(self._entity_id)}"
        )
        place = self._place(self._key)
        delay = "delay_on" if is_true(main.result) else "delay_off"
        if self._settings.get(delay):
            wait = self._survey.shown(self._settings[delay])
            message += f": with `{delay}`, the result must first hold for {wait} without a break"
            yield suspect("delay", message, self._place(delay))
        elif frozen := self._frozen_variables():
            message += (
                f": without a trigger, `variables` ({some(frozen)}) are worked out only when the"
                " config is loaded. Move them into the template"
            )
            yield fault("frozen_variables", message, place)
        elif self._entity_id in main.listeners["entities"]:
            message += (
                ": it reads its own state, so each result sets it off again until HA breaks the"
                " loop. Give it a trigger"
            )
            yield fault("reads_itself", message, place)
        elif main.listeners["all"] or main.listeners["domains"]:
            yield suspect("rate_limit", f"{message}: HA has not rendered it again yet", place)
        else:
            message += (
                ": the file was edited but not reloaded, its state was set by hand, or it reads"
                " something whose change HA does not listen for"
            )
            yield fault("stale", message, place)

    def _has_moved_on(self) -> bool:
        """Whether it changed between the look at its state and the rendering."""
        fresh = self._survey.ha.states(ids=[self._entity_id]).result().get(self._entity_id, {})
        return bool(
            fresh.get("last_updated") != self._survey.states[self._entity_id]["last_updated"]
        )

    def _frozen_variables(self) -> list[str]:
        frozen = []
        for name, value in self._variables.items():
            if is_template(value) and _READS_STATES.search(value):
                frozen.append(name)
        return frozen

    def _false_zero(self, main: Rendering) -> Iterator[Remark]:
        is_meter = str(self._settings.get("state_class")).startswith("total")
        if not is_meter or not is_numeric(self._settings) or "availability" in self._settings:
            return
        if _DEFAULT.search(main.text) and not _GUARD.search(main.text) and self.inputs(main):
            message = (
                f"when {some(self.inputs(main), 3)} has no value, its template counts 0 for it,"
                " and the statistics then add the whole reading again. Give it an `availability`"
                " template with `has_value`"
            )
            yield suspect("false_zero", message, self._place(self._key))

    def _triggers(self) -> Iterator[Remark]:
        block = self._derivation.block
        triggers = some(map(label, part_of(block, "triggers")), 3)
        rule = f"is rendered only when a trigger fires ({triggers})"
        if part_of(block, "conditions"):
            rule += " and its conditions pass"
        place = self._definition.place()
        errors = [
            line for line in self._survey.log.naming(self._entity_id) if line.level == "error"
        ]
        if self._value in NO_VALUE and errors:
            message = f"it {rule}, and that went wrong; HA {errors[0].text()}"
            yield fault("failed_when_triggered", message, self._place(self._key))
        elif self._value == "unknown":
            message = f"it has no value yet: it {rule}, and a start or reload is no trigger"
            yield suspect("never_triggered", message, place)
        elif self.main and self._differs(self.main):
            message = (
                f"its template would give {self._said(self.main.result)} now, but it {rule};"
                f" it last changed at {self._survey.changed(self._entity_id)}"
            )
            yield suspect("not_triggered", message, place)
        else:
            yield note(f"It {rule}.")
        if self._settings.get("auto_off"):
            yield note(f"`auto_off` turns it off after {self._settings['auto_off']}.")

    def _updates(self) -> Iterator[Remark]:
        main = self.main
        if main is None or not main.listeners or not is_template(main.text):
            return
        listeners = main.listeners
        if listeners["all"]:
            yield note("It reads all states, so HA renders it at most once a minute.")
        elif listeners["domains"]:
            domains = some(sorted(listeners["domains"]))
            yield note(f"It reads all of {domains}, so HA renders it at most once a second.")
        elif listeners["time"]:
            yield note("It reads the clock, so HA renders it at the start of each minute.")
        elif not self.inputs(main):
            message = (
                "its template reads no other entity and not the clock, so HA does not render it"
                " again until a reload; to have it change, give it a trigger"
            )
            if re.search(r"[a-z_]\s*\(|\brandom\b|\bthis\b|\w\.[a-z]", main.text):
                yield suspect("nothing_to_listen_to", message, self._place(self._key))
            else:
                yield note("Its template gives a constant.")

    def _other_templates(self) -> Iterator[Remark]:
        for key, rendering in self.renderings.items():
            problem = rendering.error or next(iter(rendering.warnings), "")
            if key != self._key and problem and not self._derivation.is_triggered:
                dead = self._without_value(rendering)[:1]
                message = f"its `{key}` template fails: {_plainly(problem)}"
                yield from self._blaming("template_error", message, key, dead)


def _plainly(error: str) -> str:
    """An error, with what to do about the commonest ones."""
    if match := re.fullmatch(r"TemplateNotFound: (.+)", error):
        return f"it imports {match[1]}, which HA has not loaded from custom_templates/"
    if match := re.match(r"(\w+) got invalid input", error):
        return f"{error}, and `{match[1]}` has no default"
    return error


def _made_by_steps(steps: Any) -> set[str]:
    """The variables that a block's actions hand to its templates."""
    names: set[str] = set()
    if isinstance(steps, list):
        for step in steps:
            names |= _made_by_steps(step)
    elif isinstance(steps, dict):
        if isinstance(steps.get("variables"), dict):
            names.update(map(str, steps["variables"]))
        if "response_variable" in steps:
            names.add(str(steps["response_variable"]))
        if steps.keys() & {"wait_template", "wait_for_trigger"}:
            names.add("wait")
        names |= _made_by_steps(list(steps.values()))
    return names
