"""Check a call before it is made, as HA passes over a wrong target in silence."""

import json
import re
from collections.abc import Iterator
from typing import Any

from handrail_engine.errors import NotFoundError, RejectedError, UsageError
from handrail_engine.ha.actions import GENERIC_ACTIONS, fields_of, takes, target_domains
from handrail_engine.ha.api import HA
from handrail_engine.ha.entities import domain_of
from handrail_engine.home import Home
from handrail_engine.home.registries import Registries, find_entity
from handrail_engine.protocol.services import is_reading
from handrail_engine.util.json import Json, readable
from handrail_engine.util.masking import mask_keys
from handrail_engine.util.names import suggestions
from handrail_engine.util.prose import some

TARGET_KEYS = ("entity_id", "device_id", "area_id", "floor_id", "label_id")
_TEXT_SELECTORS = frozenset({"text", "select", "state", "template", "time", "date", "datetime"})
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?")
_SHOWN = 5
_SHOWN_CHARACTERS = 200


def find_action(services: Json, wanted: str) -> tuple[str, Json]:
    """An action's name and description."""
    owner, _, service = wanted.strip().lower().partition(".")
    if service in services.get(owner, {}):
        return f"{owner}.{service}", services[owner][service]
    names = []
    for domain, actions in services.items():
        names += [f"{domain}.{name}" for name in actions]
    close = suggestions(wanted, dict(zip(names, names, strict=True)))
    hint = f"Did you mean {', '.join(close)}?" if close else "See `handrail svc ls`."
    raise NotFoundError(f"No action {wanted!r}", hint, suggestions=close)


def reached(ha: HA, action: str, about: Json, target: Json) -> dict[str, Json]:
    """The states of the entities that an action with this target works on."""
    if not target:
        return {}
    domains = target_domains(about)
    if target.get("entity_id") == "all":
        return ha.states(domains=domains or [domain_of(action)]).result()
    extracted = ha.call("extract_from_target", target=target, expand_group=True)
    entity_ids = extracted["referenced_entities"]
    if domains:
        entity_ids = [entity_id for entity_id in entity_ids if domain_of(entity_id) in domains]
    return ha.states(ids=entity_ids).result()


def _typed(key: str, text: str, field: Json) -> Any:
    """The value of a `key=text` word, in the type that the action's field takes."""
    if key in TARGET_KEYS and not text.startswith("["):
        return text
    selector = set(field.get("selector") or ())
    if selector & _TEXT_SELECTORS and not (text.startswith('["') and text.endswith('"]')):
        return text
    if "color_rgb" in selector and not text.startswith("["):
        text = f"[{text}]"
    if _NUMBER.fullmatch(text) or text in ("true", "false", "null") or text[:1] in ("[", "{"):
        try:
            return json.loads(text)
        except ValueError as error:
            if not text.startswith(("{{", "{%")) and selector:
                raise UsageError(f"{key} is not valid JSON: {error}") from None
    return text


class Call:
    """A call with its names resolved and its target apart from its data."""

    def __init__(self, home: Home, action: str, script: str) -> None:
        self._home = home
        self._services = home.ha.call("get_services")
        if script:
            runnable = self._runnable("script", script)
            action = f"script.{runnable.key}"
            self._script = runnable.entity_id
        self.name, self._about = find_action(self._services, action)
        self._fields = fields_of(self._about)
        self.data: Json = {}
        self.target: Json = {}
        self.entities: list[str] = []
        self.warnings: list[str] = []

    def fill(self, data: Json, words: dict[str, str], *, force: bool) -> None:
        """Take the values, and refuse what HA would refuse or ignore."""
        data = dict(data)
        targeted = "target" in self._about
        if targeted and "target" not in self._fields and isinstance(data.get("target"), dict):
            data = _merged(data, data.pop("target"))
        typed = {key: _typed(key, text, self._fields.get(key, {})) for key, text in words.items()}
        self.data = _merged(data, typed)
        if targeted:
            for key in (*TARGET_KEYS, "exclude"):
                if key in self.data and key not in self._fields:
                    self.target[key] = self._resolved(key, self.data.pop(key))
        names_target = self.target or self.data.keys() & set(TARGET_KEYS)
        if is_reading(self.name) and target_domains(self._about) and not names_target:
            self.target = {"entity_id": "all"}
        if not force:
            self._refuse_unknown_fields()
            self._require_fields()
        self._resolve_entity_fields()
        self._check_target()

    def detach(self) -> None:
        """Turn the call of a script into one that only starts it."""
        self.name, self._about = find_action(self._services, "script.turn_on")
        self.data = {"variables": self.data} if self.data else {}
        self.entities = [self._script]
        self.target = {"entity_id": self.entities}

    def wants_response(self, *, asked: bool) -> bool:
        """Whether to ask for a response: some actions do nothing else."""
        response = self._about.get("response")
        if asked and not response:
            raise UsageError(f"{self.name} returns no response", "Leave out --return.")
        return asked or bool(response and not response["optional"])

    def summary(self) -> str:
        """The call in a line."""
        line = f"Call {self.name}"
        if self.entities:
            line += f" on {some(self.entities, _SHOWN)}"
        if self.data:
            values = readable(mask_keys(self.data, "data"))
            if len(values) > _SHOWN_CHARACTERS:
                # The start of a secret could no longer be told from other text.
                values = f"{self._home.masker.text(values)[:_SHOWN_CHARACTERS]}..."
            line += f" with {values}"
        return line

    def _runnable(self, kind: str, target: str) -> Any:
        from handrail_engine.home.runnables import find_runnable

        runnable = find_runnable(self._home, kind, target)
        if runnable.status not in ("on", "off"):
            family = "auto" if kind == "automation" else kind
            raise RejectedError(
                f"The {kind} {runnable.id} cannot run: it is {runnable.status}",
                f"See `handrail {family} why {runnable.id}`.",
            )
        return runnable

    def _resolved(self, key: str, value: Any) -> Any:
        """One part of a target, with ids for its names."""
        if key == "exclude":
            if not isinstance(value, dict) or value.keys() - set(TARGET_KEYS):
                raise UsageError(f"exclude takes a mapping of {', '.join(TARGET_KEYS)}")
            return {inner: self._resolved(inner, item) for inner, item in value.items()}
        names = _names_in(value)
        if not names or not all(isinstance(name, str) for name in names):
            raise UsageError(f"{key} must be an id, or a list of them")
        if key == "entity_id" and len(names) == 1 and names[0].strip().lower() == "all":
            return "all"
        return list(dict.fromkeys(self._ids_of(key.removesuffix("_id"), names)))

    def _ids_of(self, kind: str, names: list[str]) -> Iterator[str]:
        registries = Registries(self._home.ha)
        domains = target_domains(self._about)
        for name in names:
            if kind != "entity":
                yield registries.find_id(kind, name)
            elif domains in (["automation"], ["script"]):
                yield self._runnable(domains[0], name).entity_id
            else:
                yield registries.find_id(kind, name, domains)

    def _refuse_unknown_fields(self) -> None:
        fields = self._fields
        is_described = fields or "target" in self._about
        unknown = [key for key in self.data if key not in fields]
        if not unknown or not is_described:
            return
        if close := suggestions(unknown[0], dict(zip(fields, fields, strict=True))):
            hint = f"Did you mean {close[0]}?"
        else:
            hint = f"It takes: {', '.join(fields) or 'none'}."
        raise UsageError(
            f"{self.name} has no field {unknown[0]!r}", f"{hint} --force sends it anyway."
        )

    def _require_fields(self) -> None:
        missing = []
        for key, field in self._fields.items():
            if field.get("required") and "default" not in field and key not in self.data:
                missing.append(key)
        if missing:
            raise UsageError(
                f"{self.name} needs {', '.join(missing)}", f"See `handrail svc show {self.name}`."
            )

    def _resolve_entity_fields(self) -> None:
        """Put ids for names in the fields that take entities; raise for one that HA lacks."""
        for key, value in self.data.items():
            selector = self._fields.get(key, {}).get("selector") or ()
            if "entity" not in selector or value in ("all", "none"):
                continue
            entity_ids = [find_entity(self._home.ha, str(name)) for name in _names_in(value)]
            if isinstance(value, str) and len(entity_ids) == 1:
                self.data[key] = entity_ids[0]
            elif entity_ids:
                self.data[key] = entity_ids
        if self.name == "scene.apply" and isinstance(self.data.get("entities"), dict):
            for entity_id in self.data["entities"]:
                find_entity(self._home.ha, entity_id)

    def _without_unnamed_automations(self, states: dict[str, Json]) -> dict[str, Json]:
        """Leave out the automations that only an area, label or the like has brought in.

        Whoever switches off a room means its lights, not the automations filed under it.
        """
        unnamed = {entity_id for entity_id in states if domain_of(entity_id) == "automation"}
        if not unnamed or self.target.keys() <= {"entity_id", "exclude"}:
            return states
        if "entity_id" in self.target:
            by_name = {"entity_id": self.target["entity_id"]}
            unnamed -= reached(self._home.ha, self.name, self._about, by_name).keys()
        rest = {entity_id: state for entity_id, state in states.items() if entity_id not in unnamed}
        left_out = some(sorted(unnamed))
        if not rest:
            verb = self.name.partition(".")[2]
            raise UsageError(
                f"The target holds only automations that were not named: {left_out}",
                f"To switch those, call automation.{verb}.",
            )
        if unnamed:
            self.target = {"entity_id": sorted(rest)}
            self.warnings.append(f"Automations that were not named are left alone: {left_out}.")
        return rest

    def _takes(self, entity_id: str) -> bool:
        return takes(self._services, self.name, entity_id)

    def _check_target(self) -> None:
        if not self.target:
            if target_domains(self._about) and not self.data.keys() & set(TARGET_KEYS):
                raise UsageError(f"{self.name} needs a target", "Add entity_id=... or area_id=...")
            return
        self._check_named_entities()
        states = reached(self._home.ha, self.name, self._about, self.target)
        states = {entity_id: state for entity_id, state in states.items() if self._takes(entity_id)}
        if self.name in GENERIC_ACTIONS:
            states = self._without_unnamed_automations(states)
        self.entities = []
        away = []
        for entity_id in sorted(states):
            if states[entity_id]["state"] == "unavailable":
                away.append(entity_id)
            else:
                self.entities.append(entity_id)
        if away:
            self.warnings.append(f"Unavailable, so skipped: {', '.join(away[: _SHOWN * 2])}.")
        by_device = "device_id" in self.target and not target_domains(self._about)
        if not self.entities and not by_device:
            raise NotFoundError(f"The target has no available entity that {self.name} works on")

    def _check_named_entities(self) -> None:
        """Refuse an entity that the target names and that HA would skip."""
        named = self.target.get("entity_id", [])
        if named == "all":
            return
        named = [entity_id for entity_id in named if domain_of(entity_id) != "group"]
        states = self._home.ha.states(ids=named).result()
        for entity_id in named:
            if not self._takes(entity_id):
                raise UsageError(f"{self.name} does not work on {entity_id}")
            value = states[entity_id]["state"] if entity_id in states else "disabled"
            if entity_id not in states or value == "unavailable":
                raise RejectedError(
                    f"{entity_id} is {value}, so Home Assistant would skip it",
                    "Nothing was called.",
                    code="unavailable",
                )


def _names_in(value: Any) -> list[Any]:
    """The items of a list, or of a text with commas. Any other value has none."""
    if isinstance(value, str):
        return value.split(",")
    return value if isinstance(value, list) else []


def _merged(one: Json, other: Json) -> Json:
    if twice := [key for key in other if key in one and one[key] != other[key]]:
        raise UsageError(f"{twice[0]} is given twice, with different values")
    return one | other
