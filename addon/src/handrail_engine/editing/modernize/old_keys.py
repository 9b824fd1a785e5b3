"""Finds old keys where Home Assistant reads them as syntax, and never in anybody's data."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from handrail_engine.tree import Spot, Tag
from handrail_engine.tree.entries import template_entities

from .legacy_fields import SCRIPTS

Role = Literal["triggers", "steps", "branches"]
_PLURALS = {"trigger": "triggers", "condition": "conditions", "action": "actions"}
_OF_CALL = {"service": "action", "service_template": "action", "data_template": "data"}
# Of a step with several of these keys, Home Assistant goes by the first in this order.
_STEP_TYPES = (
    *("delay", "wait_template", "condition", "and", "or", "not", "event", "device_id", "scene"),
    *("repeat", "choose", "wait_for_trigger", "variables", "if", "action", "service"),
    *("service_template", "stop", "parallel", "sequence"),
)
# The keys of each type of step that hold more of the same.
_NESTED: dict[str, dict[str, Role]] = {
    "repeat": {"repeat": "branches"},
    "choose": {"choose": "branches", "default": "steps"},
    "wait_for_trigger": {"wait_for_trigger": "triggers"},
    "if": {"then": "steps", "else": "steps"},
    "parallel": {"parallel": "steps"},
    "sequence": {"sequence": "steps"},
}
# The keys that hold steps in the template domains which never had a legacy form, or that are new.
_NEWER_SCRIPTS = ("press", "select_option", "install", "clean_segments", "turn_on", "turn_off")


@dataclass(frozen=True, eq=False)
class OldKeys:
    """Keys of one mapping that change together or not at all. A new name of None removes one."""

    mapping: Spot
    names: dict[str, str | None]
    # Why they must stay, if they must.
    obstacle: str = ""


class Finder:
    """Collects the old keys of the configs that it is shown."""

    def __init__(self, obstacle: str = "") -> None:
        self.found: list[OldKeys] = []
        # How often each of a blueprint's inputs stands for triggers, steps or branches.
        self.inputs: Counter[tuple[str, Role]] = Counter()
        self._obstacle = obstacle

    def automation(self, spot: Spot) -> None:
        """An automation, or a blueprint for one."""
        if isinstance(spot.value, dict):
            self.shared_parts(spot)
            self._rename(spot, {"hide_entity": None})

    def script(self, spot: Spot) -> None:
        """A script, or a blueprint for one."""
        self._under(spot, {"sequence": "steps"})

    def intent(self, spot: Spot) -> None:
        """One intent of `intent_script`, whose own key is still `action`."""
        self._under(spot, {"action": "steps"})

    def template_block(self, spot: Spot) -> None:
        """An item under `template:` with all its entities, or a blueprint for one."""
        if isinstance(spot.value, dict):
            self.shared_parts(spot)
            for domain, entity in template_entities(spot):
                self.template_entity(domain, entity)

    def shared_parts(self, spot: Spot) -> None:
        """The triggers, conditions and actions of an automation or of a template block."""
        for old, new in _PLURALS.items():
            self._rename(spot, {old: new})
        self._under(spot, {"trigger": "triggers", "triggers": "triggers"})
        self._under(spot, {"action": "steps", "actions": "steps"})

    def template_entity(self, domain: str, spot: Spot) -> None:
        """An entity's own scripts, and the deprecated keys of a weather entity."""
        known = (*SCRIPTS.get(domain, "").split(), *_NEWER_SCRIPTS)
        keys = [str(key) for key in spot.value]
        for key in keys:
            if key in known or key.startswith("set_") or domain == "media_player":
                self._entity_script(spot, key)
        if domain == "weather":
            old = [key for key in keys if key.endswith("_template")]
            self._rename(spot, {key: key.removesuffix("_template") for key in old})

    def _entity_script(self, spot: Spot, key: str) -> None:
        if key not in ("attributes", "variables", "conditions"):
            self._under(spot, {key: "steps"})

    def visit(self, spot: Spot, role: Role) -> None:
        """A value that Home Assistant reads as one or many triggers, steps or branches."""
        visitors: dict[Role, Callable[[Spot], None]] = {
            "triggers": self._trigger,
            "steps": self._step,
            "branches": self._branch,
        }
        value = spot.value
        if isinstance(value, Tag) and value.name == "!input":
            self.inputs[value.value, role] += 1
        elif isinstance(value, list):
            for item in spot.items():
                self.visit(item, role)
        elif isinstance(value, dict):
            visitors[role](spot)

    def _under(self, spot: Spot, roles: dict[str, Role]) -> None:
        for key, child in spot.pairs().items():
            if key in roles:
                self.visit(child, roles[key])

    def _trigger(self, spot: Spot) -> None:
        if list(spot.value) == ["triggers"]:
            self._under(spot, {"triggers": "triggers"})
        else:
            self._rename(spot, {"platform": "trigger"})

    def _branch(self, spot: Spot) -> None:
        self._under(spot, {"sequence": "steps"})

    def _step(self, spot: Spot) -> None:
        step_type = next((key for key in _STEP_TYPES if key in spot.value), "")
        if step_type in ("action", "service", "service_template"):
            for old, new in _OF_CALL.items():
                self._rename(spot, {old: new})
        elif step_type == "event":
            self._rename(spot, {"event_data_template": "event_data"})
        else:
            self._under(spot, _NESTED.get(step_type, {}))

    def _rename(self, spot: Spot, names: dict[str, str | None]) -> None:
        value = spot.value
        present = {old: new for old, new in names.items() if old in value}
        if not present:
            return
        obstacle = self._obstacle
        for new in present.values():
            if new in value:
                obstacle = f"`{new}` is there too; make one of the two"
            elif new == "action" and "service" in value and "service_template" in value:
                obstacle = "it has both `service` and `service_template`"
        self.found.append(OldKeys(spot, present, obstacle))
