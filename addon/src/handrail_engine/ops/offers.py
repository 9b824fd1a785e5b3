"""The triggers and conditions that HA offers for a target."""

from typing import Literal

from handrail_engine.errors import NotFoundError
from handrail_engine.ha.api import HA
from handrail_engine.ha.entities import registry_entries
from handrail_engine.ha.flow_fields import fields_of
from handrail_engine.home import Home
from handrail_engine.home.registries import Registries
from handrail_engine.protocol.offers import ListOffers, Offer, Offers, Option
from handrail_engine.util.json import Json
from handrail_engine.util.names import matches

_TARGETS = ("entity", "area", "device", "floor", "label")
_KINDS: tuple[Literal["trigger", "condition"], ...] = ("trigger", "condition")
_BEHAVIORS = {"trigger": "each|first|all", "condition": "any|all"}


def _resolve(ha: HA, text: str) -> dict[str, str]:
    """A target in HA's words. `area_id=hall` says what it is; else the first kind that fits."""
    known = Registries(ha)
    key, _, name = text.partition("=")
    if (kind := key.removesuffix("_id")) in _TARGETS and name:
        return {f"{kind}_id": known.find_id(kind, name)}
    failures = []
    for kind in _TARGETS:
        try:
            return {f"{kind}_id": known.find_id(kind, text)}
        except NotFoundError as error:
            failures.append(error)
    raise NotFoundError(f"No entity, area, device, floor or label {text!r}", failures[0].hint)


@ListOffers.handler
def ls(home: Home, request: ListOffers) -> Offers:
    """Ask HA which fit, and for their descriptions."""
    ha = home.ha
    target = _resolve(ha, request.target)
    items: list[Offer] = []
    for kind in _KINDS:
        fitting = ha.send(f"get_{kind}s_for_target", target=target)
        descriptions = ha.subscribe(f"{kind}_platforms/subscribe").first()
        for name in sorted(fitting.result()):
            if matches(request.pattern, name):
                fields = descriptions.get(name, {}).get("fields", {})
                options = [_option(kind, key, field) for key, field in fields.items()]
                items.append({"id": name, "kind": kind, "options": options})
    own = _device_triggers(ha, target)
    own = [trigger for trigger in own if matches(request.pattern, *map(str, trigger.values()))]
    return {"target": target, "items": items, "device_triggers": own}


def _option(kind: str, name: str, field: Json) -> Option:
    (parsed,) = fields_of([{"name": name, "selector": field.get("selector")}])
    takes = "|".join(map(str, parsed.choices)) or parsed.shown()["type"]
    if parsed.kind == "automation_behavior":
        takes = _BEHAVIORS[kind]
    elif parsed.kind == "duration":
        takes = '"H:MM:SS"'
    elif parsed.kind == "numeric_threshold":
        takes = _threshold(field["selector"]["numeric_threshold"] or {})
    required = bool(field.get("required")) and "default" not in field
    return {"name": name, "required": required, "takes": takes}


def _threshold(config: Json) -> str:
    number = "number: N"
    if units := config.get("unit_of_measurement"):
        number += f", unit_of_measurement: {'|'.join(map(str, units))}"
    return f"{{type: above|below, value: {{{number}}}}}"


def _device_triggers(ha: HA, target: dict[str, str]) -> list[Json]:
    """Those that no entity stands for."""
    device_id = target.get("device_id")
    if entity_id := target.get("entity_id"):
        device_id = registry_entries(ha, [entity_id]).get(entity_id, {}).get("device_id")
    if not device_id:
        return []
    reply = ha.send("device_automation/trigger/list", device_id=device_id)
    configs = []
    for trigger in reply.result_or([], "unknown_command"):
        if "entity_id" not in trigger:
            rest = {key: trigger[key] for key in trigger if key not in ("platform", "metadata")}
            configs.append({"trigger": "device", **rest})
    return configs
