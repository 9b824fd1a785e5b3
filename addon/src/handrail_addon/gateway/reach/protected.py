"""Which entities are protected, and which deeds on them each `protect` setting covers."""

import re
from functools import cached_property

from handrail_addon.gateway.deed import FOLLOWS, UNKNOWN, Deed
from handrail_addon.gateway.home_index import HomeIndex, blocks_of
from handrail_engine.ha.entities import domain_of

from .meaning import amounts_to

SAFEGUARDS = "safeguards"
_BY_DOMAIN = {
    "lock": "locks",
    "alarm_control_panel": "alarms",
    "valve": "valves",
    "siren": "sirens",
}
_WAYS_IN = ("garage", "gate", "door")
_SHADES = frozenset({"blind", "blinds", "shade", "shades", "curtain", "curtains", "awning"})
_SUPERVISOR = frozenset({"hassio", "backup"})
_FULLY_ARMED = ("away", "vacation")
_MODES = (*_FULLY_ARMED, "home", "night", "custom_bypass")
_TRIGGER = "alarm_control_panel.alarm_trigger"
# What is left to the rules. A position above zero amounts to `open_cover` as well.
_HARMLESS = frozenset(
    {_TRIGGER, *(f"alarm_control_panel.alarm_arm_{mode}" for mode in _MODES), "siren.turn_on"}
    | {"cover.close_cover", "cover.close_cover_tilt"}
    | {"cover.set_cover_position", "cover.set_cover_tilt_position"}
)
# To switch off what does only these makes a home no less safe.
OPENING = frozenset(
    {"lock.unlock", "lock.open", "alarm_control_panel.alarm_disarm"}
    | {"cover.open_cover", "cover.open_cover_tilt"}
)


def guard_of(deed: Deed) -> str:
    """Which of the policy's `protect` settings covers a deed, going by its names alone."""
    if deed.kind == "event":
        return "" if deed.triggered else "events"
    if deed.kind in ("call", "config") and "lock" in deed.domains:
        return "locks"
    if deed.kind != "call":
        return ""
    if _SUPERVISOR.intersection(deed.domains):
        return "supervisor"
    if deed.entity or deed.action in _HARMLESS:
        return ""
    return _BY_DOMAIN.get(domain_of(deed.action), "")


class Protected:
    """The locks, alarm panels, doors, valves and sirens of one home."""

    def __init__(self, survey: HomeIndex) -> None:
        self._survey = survey
        # Each with its key under `protect`.
        self.entities: dict[str, str] = {}
        prefixes = tuple(f"{domain}." for domain in (*_BY_DOMAIN, "cover"))
        for entity in survey.states:
            if not entity.startswith(prefixes):
                continue
            domain = domain_of(entity)
            if domain in _BY_DOMAIN:
                self.entities[entity] = _BY_DOMAIN[domain]
            elif self._is_way_in(entity):
                self.entities[entity] = "doors"

    def _is_way_in(self, cover: str) -> bool:
        """Many a garage door has no device class. Then its name may tell."""
        if device_class := self._survey.attribute(cover, "device_class"):
            return device_class in _WAYS_IN
        name = self._survey.attribute(cover, "friendly_name")
        words = set(re.findall(r"[a-z]+", f"{cover} {name}".lower()))
        return (
            any(word.startswith("garage") or word in _WAYS_IN for word in words)
            and not words & _SHADES
        )

    def guard(self, deed: Deed) -> str:
        """Which of the policy's `protect` settings covers a deed."""
        if by_name := guard_of(deed):
            return by_name
        # One that is yet to be made, or is disabled, has no state.
        key = self.entities.get(deed.entity) or _BY_DOMAIN.get(domain_of(deed.entity), "")
        if deed.kind == "config" or (deed.kind == FOLLOWS and deed.counted):
            return key
        return self._of_call(deed, key) if deed.kind == "call" else ""

    def _of_call(self, deed: Deed, key: str) -> str:
        if self._survey.platforms.get(deed.entity) in _SUPERVISOR:
            return "supervisor"
        if deed.computed and domain_of(deed.action) == "cover":
            closes = deed.action in ("cover.close_cover", "cover.close_cover_tilt")
            return "doors" if "doors" in self.entities.values() and not closes else ""
        if not key:
            return ""
        actions = amounts_to(deed, self._survey.services)
        return key if actions - _HARMLESS else self._weakening(deed, actions)

    def _weakening(self, deed: Deed, actions: frozenset[str]) -> str:
        """Sounding a siren and arming a panel can still take protection away."""
        state = self._survey.state(deed.entity)
        if "siren.turn_on" in actions:
            # The new call's tone, volume and duration replace those of the running one.
            return "sirens" if state == "on" else ""
        if _TRIGGER in actions and self._disarms_after_trigger:
            return "alarms"
        modes = {action.partition("alarm_arm_")[2] for action in actions} - {""}
        if modes and state in ("triggered", "pending"):
            return "sirens"
        now = state.removeprefix("armed_")
        if now in _MODES and modes - {now, *_FULLY_ARMED}:
            return SAFEGUARDS
        return ""

    @cached_property
    def _disarms_after_trigger(self) -> bool:
        panels = blocks_of(self._survey.home.tree.domains(), "alarm_control_panel")
        return any(isinstance(p, dict) and p.get("disarm_after_trigger") for p in panels)

    def is_wide_open(self, entity: str) -> bool:
        """Whether a door is open so far that nothing can open it further."""
        position = self._survey.attribute(entity, "current_position")
        return self._survey.state(entity) == "open" and position in (None, 100)


def any_action(entity: str) -> str:
    """Stands for whichever action of an entity's domain."""
    return f"{domain_of(entity)}.{UNKNOWN}"
