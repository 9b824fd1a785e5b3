"""Watch the home during a stage of a change, and say what else happened."""

from collections.abc import Iterator

from handrail_engine.changes.notices import Notice
from handrail_engine.errors import HandrailError
from handrail_engine.ha.api import Reply
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some
from handrail_engine.util.syntax import trigger_type

from .forecast import BRIEF_SECONDS, Forecast
from .shakes import MISSING
from .templates import Jinja, is_true, render_all
from .triggers import fits, in_range, watched_by

# A second listener would take the call, or the sentence, away from the automation.
_EXCLUSIVE = ("webhook", "conversation")
_REMEMBERING = ("derivative", "history_stats", "statistics", "trend", "integration", "filter")


class Witness:
    """Listens in place of the held automations, and for any automation that runs."""

    def __init__(self, forecast: Forecast) -> None:
        self._forecast = forecast
        self._view = view = forecast.view
        self._runs = view.ha.subscribe("subscribe_events", event_type="automation_triggered")
        self._listening: list[tuple[str, Reply]] = []
        self._false_templates: list[tuple[str, Jinja]] = []
        templates = []
        for entity_id in forecast.held:
            automation = forecast.automations.all[entity_id]
            for trigger in automation.triggers:
                if quiet := self._undisturbed_part(trigger, automation.variables):
                    reply = view.ha.subscribe(
                        "subscribe_trigger", trigger=quiet, variables=automation.variables
                    )
                    self._listening.append((entity_id, reply))
                elif trigger_type(trigger) == "template":
                    jinja = Jinja(str(trigger["value_template"]), automation.variables)
                    templates.append((entity_id, jinja))
        results = render_all(view, [jinja for _, jinja in templates])
        for template, result in zip(templates, results, strict=True):
            if not is_true(result):
                self._false_templates.append(template)

    def _undisturbed_part(self, trigger: Json, variables: Json) -> Json | None:
        """A trigger without what the change disturbs, and without its countdown."""
        forecast = self._forecast
        quiet = {key: value for key, value in trigger.items() if key != "for"}
        if trigger_type(trigger) in ("state", "numeric_state"):
            disturbed = forecast.ripple.reached | forecast.waves.ripple.reached
            watched = watched_by(self._view, trigger)
            quiet["entity_id"] = [entity_id for entity_id in watched if entity_id not in disturbed]
            if not quiet["entity_id"]:
                return None
            return quiet
        if trigger_type(trigger) in _EXCLUSIVE or forecast.triggers.is_shaken(trigger, variables):
            return None
        if forecast.triggers.fired_by(trigger, variables):
            return None
        return quiet

    def close(self) -> None:
        """Stop listening."""
        for reply in (self._runs, *(reply for _, reply in self._listening)):
            reply.close()

    def report(self, states: dict[str, Json]) -> list[Notice]:
        """What was missed and what ran. `states` are those after the release."""
        notices = [Notice("ran", message) for message in dict.fromkeys(self._ran(states))]
        missed: dict[str, list[str]] = {}
        for entity_id, what in (*self._heard(), *self._changed(states)):
            missed.setdefault(entity_id, []).append(what)
        for entity_id, events in missed.items():
            was = self._view.attributes(entity_id).get("last_triggered")
            if states.get(entity_id, {}).get("attributes", {}).get("last_triggered") == was:
                what = some(dict.fromkeys(events))
                notices.append(Notice("missed", f"{entity_id} was held, and missed: {what}."))
        if deaf := list(filter(self._listens_alone, self._forecast.held)):
            message = f"A webhook or voice command for {some(deaf)} during the hold would be lost."
            notices.append(Notice("may_have_missed", message))
        return notices

    def _listens_alone(self, entity_id: str) -> bool:
        """Whether an automation has a trigger that nobody else can listen to."""
        triggers = self._forecast.automations.all[entity_id].triggers
        return any(trigger_type(trigger) in _EXCLUSIVE for trigger in triggers)

    def _heard(self) -> Iterator[tuple[str, str]]:
        for entity_id, reply in self._listening:
            try:
                while (event := reply.event(0)) is not None:
                    trigger = event["variables"]["trigger"]
                    what = trigger.get("description", "a trigger")
                    if new := (trigger.get("to_state") or {}).get("state"):
                        what += f" became {new}"
                    yield entity_id, what
            except HandrailError:  # HA does not take this trigger from outside an automation
                continue

    def _changed(self, states: dict[str, Json]) -> Iterator[tuple[str, str]]:
        """Disturbed entities that came back with another value, which a trigger was waiting for."""
        view = self._view
        forecast = self._forecast
        for entity_id in forecast.held:
            for trigger in forecast.automations.all[entity_id].triggers:
                for watched in forecast.ripple.reached.intersection(watched_by(view, trigger)):
                    old = view.value(watched)
                    new = states.get(forecast.causes.renames.get(watched, watched), {}).get("state")
                    if (
                        old != new
                        and not self._is_side_effect(watched)
                        and self._matches(trigger, old, new)
                    ):
                        yield entity_id, f"{watched} went from {old} to {new}"
        renames = forecast.causes.renames
        view.rendered.clear()
        results = render_all(view, [jinja.with_ids(renames) for _, jinja in self._false_templates])
        for (entity_id, _), result in zip(self._false_templates, results, strict=True):
            if is_true(result):
                yield entity_id, "its template became true"

    def _is_side_effect(self, entity_id: str) -> bool:
        """Whether an entity's other value is the change's own doing."""
        derivations = self._forecast.ripple.derivations.get(entity_id, ())
        remembers = any(derivation.platform in _REMEMBERING for derivation in derivations)
        is_meter = any(derivation.platform == "utility_meter" for derivation in derivations)
        if is_meter and self._view.value(entity_id) == "unknown":
            return True  # its source's return is its first reading
        return remembers or self._forecast.slow.get(entity_id, 0) > BRIEF_SECONDS

    def _matches(self, trigger: Json, old: str | None, new: str | None) -> bool:
        if new is None or old is None or "attribute" in trigger:
            return False
        if trigger_type(trigger) == "state":
            return fits(trigger, "from", old) and fits(trigger, "to", new)
        if trigger_type(trigger) == "numeric_state":
            return in_range(self._view, trigger, new) and not in_range(self._view, trigger, old)
        return old not in MISSING and new not in MISSING

    def _ran(self, states: dict[str, Json]) -> Iterator[str]:
        """A message for each automation that the change has triggered, foreseen or not."""
        view = self._view
        forecast = self._forecast
        events = {*forecast.causes.events, "entity_registry_updated"}
        reached = forecast.ripple.reached | forecast.waves.ripple.reached
        while (event := self._runs.event(0)) is not None:
            source = str(event["data"].get("source") or "")
            is_ours = any(f"'{name}'" in source for name in events)
            if event["data"]["entity_id"] in forecast.waves.listeners:
                is_ours |= "'call_service'" in source
            for entity_id in view.named_in(source) & view.states.keys():
                old = view.states[entity_id]
                new = states.get(entity_id, {})
                has_bounced = (
                    new.get("state") == old["state"] and new["last_changed"] > old["last_changed"]
                )
                is_ours |= has_bounced or entity_id in reached
            if is_ours:
                yield f"{event['data']['entity_id']} ran meanwhile, triggered by {source}."
