"""Describe and call HA's actions. Every call goes through the one planner and action here."""

from contextlib import closing

from handrail_engine.calls.checks import Call, find_action
from handrail_engine.calls.effects import Effects
from handrail_engine.changes.draft import Draft
from handrail_engine.errors import RefusedError, RejectedError
from handrail_engine.ha.actions import fields_of
from handrail_engine.ha.entities import domain_of
from handrail_engine.ha.translations import translations
from handrail_engine.home import Home
from handrail_engine.protocol.common import Items
from handrail_engine.protocol.services import (
    ActionDetails,
    ActionField,
    ActionResponse,
    ActionRow,
    CallAction,
    CallResult,
    ListActions,
    ReadByAction,
    RunAction,
    ShowAction,
    Units,
    is_reading,
)
from handrail_engine.util.json import Json
from handrail_engine.util.masking import is_secret_key
from handrail_engine.util.names import matches

_FORECASTS = "weather.get_forecasts"


@ListActions.handler
def ls(home: Home, request: ListActions) -> Items[ActionRow]:
    """Every action, with the names of its fields."""
    wanted_domain = request.domain.strip().lower()
    items: list[ActionRow] = []
    for domain, actions in sorted(home.ha.call("get_services").items()):
        if wanted_domain not in ("", domain):
            continue
        for name, about in sorted(actions.items()):
            if matches(request.pattern, f"{domain}.{name}", about.get("name")):
                items.append(
                    {
                        "id": f"{domain}.{name}",
                        "target": "target" in about,
                        "fields": list(fields_of(about)),
                        "returns": "response" in about,
                    }
                )
    return {"items": items}


@ShowAction.handler
def show(home: Home, request: ShowAction) -> ActionDetails:
    """One action: its fields, targets and response."""
    name, about = find_action(home.ha.call("get_services"), request.action)
    domain, _, service = name.partition(".")
    texts = translations(home.ha, "services", [domain])
    stem = f"component.{domain}.services.{service}"
    fields: list[ActionField] = []
    for key, field in fields_of(about).items():
        description = field.get("description") or texts.get(f"{stem}.fields.{key}.description")
        fields.append(
            {
                "name": key,
                "required": bool(field.get("required")),
                "selector": field.get("selector"),
                "example": field.get("example"),
                "description": description,
            }
        )
    response = None
    if about.get("response"):
        response = "optional" if about["response"]["optional"] else "always"
    return {
        "id": name,
        "description": about.get("description") or texts.get(f"{stem}.description"),
        "target": about.get("target"),
        "response": response,
        "fields": sorted(fields, key=lambda field: not field["required"]),
    }


@ReadByAction.handler
def read(home: Home, request: ReadByAction) -> ActionResponse:
    """Check and call an action that only returns data. Nothing is journalled."""
    checked = Call(home, request.action, "")
    if not is_reading(checked.name):
        raise RefusedError(f"{checked.name} is not known to only read")
    checked.fill(request.data or {}, request.words or {}, force=request.force)
    only = {"target": checked.target} if checked.target else {}
    reply = home.ha.service(checked.name, checked.data, return_response=True, **only)
    result: ActionResponse = {"response": reply["response"], "warnings": checked.warnings}
    if checked.name == _FORECASTS:
        result["units"] = _units(home.ha.states(ids=list(reply["response"])).result())
    return result


def _units(states: dict[str, Json]) -> Units:
    """A forecast has bare numbers; their units are attributes of the weather entity."""
    units: Units = {}
    for entity_id, state in states.items():
        units[entity_id] = {}
        for name, value in state["attributes"].items():
            if name.endswith("_unit"):
                units[entity_id][name.removesuffix("_unit")] = value
    return units


@CallAction.handler
def call(draft: Draft, request: CallAction) -> None:
    """Check a call of an action, or of a `script` by any of its names, and add it.

    `words` are values as typed, which get their field's type. `force` lets unlisted fields pass.
    """
    checked = Call(draft.home, request.action, request.script)
    checked.fill(request.data or {}, request.words or {}, force=request.force)
    secret_keys = [key for key in checked.data if is_secret_key(key, "data")]
    hidden = {key: checked.data.pop(key) for key in secret_keys}
    if request.script and not request.wait:
        checked.detach()
        if hidden:
            hidden = {"variables": hidden}
    run_action = RunAction(
        action=checked.name,
        data=checked.data,
        target=checked.target,
        return_response=checked.wants_response(asked=request.return_response),
        hidden=hidden,
        # Given only when true, so that it is in no other call's plan.
        **({"until_waiting": True} if request.until_waiting else {}),
    )
    draft.warn("skipped_target", *checked.warnings)
    shown = run_action.public_params | {"entities": checked.entities}
    draft.details.setdefault("calls", []).append(shown)
    draft.act(run_action, checked.summary())


@RunAction.handler
def run(home: Home, request: RunAction) -> CallResult:
    """Call an action once, and read back what became of its targets."""
    action = request.action
    data = request.data
    effects = Effects(home, action, data, request.target)
    runs = None
    if action == "automation.trigger" or domain_of(action) == "script":
        from handrail_engine.calls.outcomes import Runs

        runs = Runs(home, action, list(effects.before))
    values = data | (request.hidden or {})
    if "variables" in data and "variables" in (request.hidden or {}):
        values["variables"] = data["variables"] | values["variables"]
    with closing(effects):
        only = {"target": request.target} if request.target else {}
        calling = home.ha.start_service(
            action, values, return_response=request.return_response, **only
        )
        if runs and request.until_waiting and not runs.ends_soon(calling):
            calling.close()
            context = runs.context_so_far()
            return {**effects.settle(context), "runs": runs.outcomes(context), "unfinished": True}
        try:
            reply = calling.result()
        except RejectedError:
            if runs:
                runs.outcomes(None)  # the trace tells the cause better than HA's reply
            raise
        result = effects.settle(reply["context"]["id"])
    if request.return_response:
        result["response"] = home.masker.data(reply["response"])
    if action == _FORECASTS:
        result["units"] = _units(effects.before)
    if runs and (outcomes := runs.outcomes(reply["context"]["id"])):
        result["runs"] = outcomes
    return result
