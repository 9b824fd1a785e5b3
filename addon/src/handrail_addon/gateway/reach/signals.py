"""What a trigger, condition or template reacts to, and what a deed gives them to react to."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple

from handrail_addon.gateway.deed import HAPPENS, UNKNOWN, Deed
from handrail_addon.gateway.home_index import HomeIndex
from handrail_addon.gateway.steps import mappings_in
from handrail_engine.errors import RejectedError
from handrail_engine.ha.entities import domain_of
from handrail_engine.references import scan
from handrail_engine.util.json import Json
from handrail_engine.util.masking import leaves
from handrail_engine.util.syntax import as_list, trigger_type
from handrail_engine.util.templates import is_template

from .meaning import amounts_to, is_computed


class Signal(NamedTuple):
    """An entity, or its device, area, floor, label or domain; an event; or a call."""

    kind: str
    name: str = ""
    # For a place: only its entities of this domain count.
    domain: str = ""


ANY_ENTITY = Signal("domain")
ANY_EVENT = Signal("event")
ANY_CALL = Signal("call")
START = "homeassistant_start"
_PLACES = ("device", "area", "floor", "label")
# A trigger such as `door.opened` goes by device class, and these entities have none of those.
_CLASSLESS = frozenset({"light", "fan", "media_player", "scene", "script", "automation"})
_BY_CLASS = "by class"
_READERS = r"states|is_state|state_attr|is_state_attr|has_value|state_(?:attr_)?translated"
_PLAIN_READ = re.compile(rf"\b(?:{_READERS})\(\s*\\?['\"][\w.]+\\?['\"]\s*[,)]|\bstates\.\w+\.\w+")
_ANY_READ = re.compile(rf"\b(?:{_READERS}|expand|closest|distance|import)\b")
_WHOLE_DOMAIN = re.compile(r"\bstates\.(\w+)\b(?![.\[])")
# What fires the triggers and events that name no entity.
_CAUSES = {
    "homeassistant": [Signal("event", START)],
    "persistent_notification": [
        Signal("call", "persistent_notification"),
        Signal("call", "notify"),
    ],
    "conversation": [Signal("call", "conversation")],
    "mqtt": [Signal("call", "mqtt")],
}
_EVENT_CAUSES = {
    "*": [ANY_ENTITY, ANY_EVENT, ANY_CALL],
    "state_changed": [ANY_ENTITY],
    "automation_triggered": [Signal("domain", "automation")],
    "script_started": [Signal("domain", "script")],
    "logbook_entry": [Signal("call", "logbook")],
    "system_log_event": [Signal("call", "system_log")],
    "homeassistant_started": [Signal("event", START)],
    "homeassistant_stop": [Signal("event", START)],
}


class Signals:
    """Names in config are read from its text. What Jinja computes is asked of Home Assistant."""

    def __init__(self, survey: HomeIndex) -> None:
        self._survey = survey

    @cached_property
    def _domains(self) -> set[str]:
        return set(map(domain_of, self._survey.states))

    def of_deed(self, deed: Deed) -> Iterator[Signal]:
        """Everything by which something may notice a deed."""
        if deed.kind in ("event", HAPPENS):
            yield from (ANY_EVENT, Signal("event", deed.subject))
        if deed.kind == "call":
            for action in (deed.action, *amounts_to(deed, self._survey.services)):
                yield from (ANY_CALL, Signal("call", action), Signal("call", domain_of(action)))
        if deed.entity:
            yield from self.of_entity(deed.entity)
        if deed.prospect:
            yield from (Signal("entity", entity) for entity in sorted(deed.prospect.ids))

    def of_entity(self, entity: str) -> Iterator[Signal]:
        """Everything by which config may refer to an entity."""
        survey = self._survey
        domain = domain_of(entity)
        yield from (ANY_ENTITY, Signal("entity", entity), Signal("domain", domain))
        area = survey.places.area(entity)
        places = [("device", survey.rows.get(entity, {}).get("device_id"))]
        places += [("device", survey.places.device(entity).get("parent_device_id"))]
        places += [("area", area.get("area_id")), ("floor", area.get("floor_id"))]
        places += [("label", label) for label in survey.label_ids(entity)]
        narrowings = ["", domain]
        if domain not in _CLASSLESS:
            narrowings.append(_BY_CLASS)
        for kind, name in places:
            yield from (Signal(kind, name, narrowing) for narrowing in narrowings if name)

    def of_trigger(self, trigger: Json, variables: Json) -> set[Signal]:
        """What may fire a trigger."""
        kind = trigger_type(trigger)
        signals = self.read_by(trigger, variables) | set(_CAUSES.get(kind, ()))
        if kind != "event":
            return signals
        data = trigger.get("event_data")
        data = data if isinstance(data, dict) else {}
        names_entities = any(signal.kind == "entity" for signal in signals)
        names_entities &= not any(map(is_template, leaves(data)))
        for event in as_list(trigger.get("event_type")):
            if is_computed(event):
                signals.update(_EVENT_CAUSES["*"])
                continue
            signals.update([Signal("event", event), Signal("event", UNKNOWN)])
            if event == "call_service":
                signals.update(_calls_heard(data, names_entities=names_entities))
            elif event.startswith("timer.") and not names_entities:
                signals.add(Signal("domain", "timer"))
            elif not names_entities:
                signals.update(_EVENT_CAUSES.get(event, ()))
        return signals

    def read_by(self, config: Any, variables: Json, *, live: bool = True) -> set[Signal]:
        """What a piece of config reads.

        `live` is for a template that Home Assistant watches. If that cannot be rendered from
        here, it may read anything. Any other may use variables that exist only while it runs.
        """
        signals = set(self._named(config))
        templates = list(filter(is_template, leaves(config)))
        if not templates:
            return signals
        used = {}
        known = {}
        for variable, value in variables.items():
            if any(str(variable) in template for template in templates):
                used[variable] = value
                if not any(map(is_template, leaves(value))):
                    known[variable] = value
        if used:
            signals.update(self._named({"variables": used}))
        for template in (*templates, *filter(is_template, leaves(used))):
            if not computes_ids(template):
                continue
            signals.update(Signal("domain", name) for name in _WHOLE_DOMAIN.findall(template))
            heard = self._listened_to(template, known)
            if heard is not None:
                signals.update(heard)
            elif live:
                signals.add(ANY_ENTITY)
        return signals

    def _named(self, config: Any) -> Iterator[Signal]:
        for reference in scan(config):
            kind, name = reference.mention[:2]
            if kind in ("entity", "entry"):
                yield Signal("entity", self._survey.by_registry_id.get(name, name))
            elif kind in _PLACES:
                yield from (Signal(kind, name, narrowing) for narrowing in self._narrowings(config))

    def _narrowings(self, config: Any) -> set[str]:
        """A trigger such as `lock.unlocked` hears only the locks of the area that it names."""
        narrowings = set()
        for part in mappings_in(config):
            kind = trigger_type(part) or str(part.get("condition"))
            if "target" in part and "." in kind:
                narrowings.add(domain_of(kind) if domain_of(kind) in self._domains else _BY_CLASS)
            elif "target" in part or ("device_id" in part and "type" in part):
                narrowings.add("")
        return narrowings or {""}

    def _listened_to(self, template: str, variables: Json) -> Iterable[Signal] | None:
        """What Home Assistant would watch for a template now; None if it does not render."""
        # Without a `timeout`, for which Home Assistant would render it twice.
        request = {"template": template, "variables": variables, "report_errors": True}
        with closing(self._survey.ha.subscribe("render_template", **request, strict=True)) as reply:
            try:
                event = reply.event()
            except RejectedError:
                return None
        if "listeners" not in event:
            return None
        heard = event["listeners"]
        if heard["all"]:
            return [ANY_ENTITY]
        signals = [Signal("entity", entity) for entity in heard["entities"]]
        signals += [Signal("domain", domain) for domain in heard["domains"]]
        return signals


def computes_ids(jinja: str) -> bool:
    """Whether Jinja may read entities that it does not spell out."""
    return bool(_ANY_READ.search(_PLAIN_READ.sub("", jinja)))


def _calls_heard(data: Json, *, names_entities: bool) -> list[Signal]:
    """The calls that a `call_service` trigger with this event data hears, besides its entities'."""
    domain = data.get("domain")
    service = data.get("service")
    if names_entities:
        return []
    if is_computed(domain):
        return [ANY_CALL]
    return [Signal("call", str(domain) if is_computed(service) else f"{domain}.{service}")]
