"""Utility meters, groups, thresholds and the like: helpers that HA makes and edits by forms."""

from collections.abc import Callable, Iterator
from typing import Any

from handrail_engine.errors import RejectedError, UsageError
from handrail_engine.util.json import Json
from handrail_engine.util.syntax import as_list

from .api import HA
from .entities import domain_of, is_entity_id
from .flow_fields import Field, answered, described, fields_of, to_send
from .flows import Flow, current_values

# Each with the domain of its entity, where that is always the same. Their flows are known to
# do nothing before the last form is sent, so that a preview may walk up to it.
KINDS = {
    "compensation": "sensor",
    "derivative": "sensor",
    "filter": "sensor",
    "generic_hygrostat": "humidifier",
    "generic_thermostat": "climate",
    "group": "",
    "history_stats": "sensor",
    "integration": "sensor",
    "min_max": "sensor",
    "mold_indicator": "sensor",
    "random": "",
    "statistics": "sensor",
    "switch_as_x": "",
    "threshold": "binary_sensor",
    "tod": "binary_sensor",
    "trend": "binary_sensor",
    "utility_meter": "sensor",
}
# The option in which HA keeps the choice from a flow's menu.
MENUS = {"group": "group_type", "random": "entity_type"}
# The options that name the entities which a helper switches, or stands in for.
_WORKED = {
    "group": "entities",
    "switch_as_x": "entity_id",
    "generic_thermostat": "heater",
    "generic_hygrostat": "humidifier",
}
# Each form has its own word for the same thing.
_SOURCES = ("source", "entity_id", "entity", "entities", "entity_ids", "members")
_NUMBERS = ("number", "input_number")
_MOST_FORMS = 10


def entity_domain(kind: str, options: Json) -> str:
    """The domain of a helper's entity."""
    return KINDS[kind] or str(options.get(MENUS.get(kind, "target_domain"), "sensor"))


def worked_entities(kind: str, options: Json) -> list[str]:
    """The entities that a helper switches, or stands in for."""
    named = options.get(_WORKED.get(kind, "")) or []
    return list(map(str, named)) if isinstance(named, list) else [str(named)]


def _is_last(step: Json) -> bool:
    """A filter's first form does not say that another follows."""
    is_first_of_filter = (step["handler"], step["step_id"]) == ("filter", "user")
    return step.get("last_step") is not False and not is_first_of_filter


class Answers:
    """A user's answers, handed out to the forms that ask for them. None empties a field."""

    def __init__(self, kind: str, given: Json, find_entity: Callable[[str], str]) -> None:
        self.unused = dict(given)
        self.fields: list[Field] = []
        self._kind = kind
        self._find_entity = find_entity

    def walk(self, flow: Flow, stored: Json) -> Json:
        """Fill in each form, sending all but the last. Return the options that would be stored."""
        options = dict(stored)
        if flow.step["type"] == "menu":
            options[MENUS[self._kind]] = choice = self._choice(list(flow.step["menu_options"]))
            flow.send({"next_step_id": choice})
        for _ in range(_MOST_FORMS):
            if flow.step["type"] != "form":
                raise RejectedError(f"Home Assistant ended the flow: {flow.step.get('reason')}")
            schema = flow.step["data_schema"] or []
            before = current_values(schema) | _asked_by(schema, options)
            after = self._filled(schema, before)
            for key in dict.fromkeys(field["name"] for field in schema):
                if key not in after:
                    options.pop(key, None)
                elif not stored or after[key] != before.get(key):
                    options[key] = after[key]
            if _is_last(flow.step):
                break
            flow.send(to_send(schema, after))
        return options

    def _choice(self, choices: list[str]) -> str:
        key = MENUS[self._kind]
        choice = self.unused.pop(key, None) or self._domain_of_members()
        if choice not in choices:
            raise UsageError(
                f"A {self._kind} is of one type: {', '.join(choices)}",
                f"Give {key}=TYPE" + (", or entities=A,B of one." if key == "group_type" else "."),
            )
        return str(choice)

    def _domain_of_members(self) -> str:
        named = next((self.unused[key] for key in _SOURCES if key in self.unused), None) or []
        if isinstance(named, str):
            named = named.strip("[]").split(",")
        domains = set()
        for name in named:
            domain = domain_of(self._find_entity(str(name).strip(" '\"")))
            domains.add("sensor" if domain in _NUMBERS else domain)
        return domains.pop() if len(domains) == 1 else ""

    def _filled(self, schema: list[Json], values: Json) -> Json:
        fields = list(fields_of(schema))
        self.fields += [field for field in fields if not field.fixed]
        self._open_sections(fields)
        taken = dict(self._taken(fields))
        self._require(fields, values, taken)
        after = answered(schema, values, (), None, (), given=taken)
        for field in fields:
            if field.kind == "entity" and taken.get(field.name) is not None:
                after[field.name] = self._entities(field, after[field.name])
        return after

    def _open_sections(self, fields: list[Field]) -> None:
        """A section that is given as a whole empties the fields that it leaves out."""
        for section in dict.fromkeys(field.path[0] for field in fields if field.path[1:]):
            if section not in self.unused:
                continue
            given = self.unused.pop(section) or {}
            if not isinstance(given, dict):
                raise UsageError(f"{section} is a mapping of fields")
            self.unused |= {field.name: None for field in fields if field.path[0] == section}
            self.unused |= {f"{section}.{name}": value for name, value in given.items()}

    def _taken(self, fields: list[Field]) -> Iterator[tuple[str, Any]]:
        for field in fields:
            names = [field.name, field.path[-1]]
            if field.name in _SOURCES:
                names += _SOURCES
            name = next((name for name in names if name in self.unused), None)
            if name and not field.fixed:
                yield field.name, self.unused.pop(name)

    def _require(self, fields: list[Field], values: Json, taken: Json) -> None:
        lacking = []
        for field in fields:
            holder = values.get(field.path[0], {}) if field.path[1:] else values
            is_kept = field.path[-1] in holder and field.name not in taken
            if field.required and not is_kept and taken.get(field.name) is None:
                lacking.append(field)
        if lacking:
            others = [field for field in fields if field not in lacking and not field.fixed]
            raise UsageError(
                f"A {self._kind} needs {described(lacking)}",
                f"Give each as KEY=VALUE. It also takes: {described(others) or 'nothing'}.",
            )

    def _entities(self, field: Field, named: Any) -> Any:
        """HA takes any id, even one that nothing has."""
        entity_ids = [self._find_entity(str(name)) for name in as_list(named)]
        for entity_id in entity_ids:
            if field.domains and domain_of(entity_id) not in field.domains:
                domains = " or ".join(field.domains)
                raise UsageError(f"{field.name} takes a {domains}, which {entity_id} is not")
        if field.many:
            return entity_ids
        if len(entity_ids) != 1:
            raise UsageError(f"{field.name} takes one entity")
        return entity_ids[0]


def _asked_by(schema: list[Json], options: Json) -> Json:
    names = [field["name"] for field in schema]
    return {name: options[name] for name in names if options.get(name) is not None}


def finish(flow: Flow, kind: str, options: Json) -> Json:
    """Send these options through all of a flow's forms; return its last step."""
    if flow.step["type"] == "menu":
        flow.send({"next_step_id": options[MENUS[kind]]})
    for _ in range(_MOST_FORMS):
        if flow.step["type"] != "form":
            break
        schema = flow.step["data_schema"] or []
        flow.send(to_send(schema, _asked_by(schema, options)))
    if flow.step["type"] != "create_entry":
        raise RejectedError(f"Home Assistant ended the flow: {flow.step.get('reason')}")
    return flow.step


def hidden_by_user(ha: HA, kind: str, *versions: Json) -> list[str]:
    """The members that the user has hidden, and that saving or deleting a group may unhide."""
    entity_ids: list[str] = []
    for options in versions:
        entity_ids += filter(is_entity_id, worked_entities(kind, options))
    rows = ha.call("config/entity_registry/get_entries", entity_ids=entity_ids)
    return [key for key, row in rows.items() if row and row["hidden_by"] == "user"]
