"""Walk through an integration's set-up or options, one form at a time."""

import re

from handrail_engine.changes.draft import Draft
from handrail_engine.errors import NotFoundError, RefusedError, RejectedError, UsageError
from handrail_engine.ha.api import HA
from handrail_engine.ha.flow_fields import answered, fields_of, hidden, to_send
from handrail_engine.ha.flows import FLOW_PATHS, answer, current_values
from handrail_engine.home import Home
from handrail_engine.protocol.flows import (
    AbortFlow,
    AnswerFlow,
    EndedFlow,
    EndFlow,
    FlowStep,
    InspectFlow,
    ListWaitingFlows,
    SendToFlow,
    StartFlow,
    WaitingFlow,
)
from handrail_engine.util.json import Json, readable
from handrail_engine.util.names import pick

from .options import find_entry, settled

# How a flow that did its job says so, when it has no new entry to show.
_SUCCESSES = ("reauth_successful", "reconfigure_successful")


def describe(home: Home, step: Json, kind: str) -> FlowStep:
    """A step, with passwords masked."""
    fields = fields_of(step.get("data_schema"))
    described: FlowStep = {
        "id": step.get("flow_id"),
        "kind": kind,
        "handler": step.get("handler"),
        "type": step["type"],
        "step": step.get("step_id"),
        "reason": step.get("reason"),
        "errors": step.get("errors"),
        "url": step.get("url"),
        "menu": list(step.get("menu_options", ())),
        "fields": [field.shown() for field in fields if field.name != "next_step_id"],
        "hints": step.get("description_placeholders"),
    }
    masked: FlowStep = home.masker.data(described)
    return masked


def _current(ha: HA, flow_id: str) -> tuple[str, Json]:
    """A flow's kind, and the step that it waits at."""
    if re.fullmatch(r"\w+", flow_id):
        for kind, path in FLOW_PATHS.items():
            try:
                return kind, ha.rest("GET", f"{path}/{flow_id}")
            except NotFoundError:
                continue
    raise NotFoundError(f"No flow {flow_id!r} is in progress", "See `handrail integration flows`.")


@InspectFlow.handler
def inspect(home: Home, request: InspectFlow) -> FlowStep:
    """The step that a flow waits at."""
    kind, step = _current(home.ha, request.flow_id)
    return describe(home, step, kind)


@ListWaitingFlows.handler
def waiting(home: Home, _request: ListWaitingFlows) -> list[WaitingFlow]:
    """The flows that HA began itself: discoveries, and logins that have expired."""
    return [_waiting_row(flow) for flow in home.ha.call("config_entries/flow/progress")]


def _waiting_row(flow: Json) -> WaitingFlow:
    placeholders = flow["context"].get("title_placeholders") or {}
    return {
        "id": flow["flow_id"],
        "handler": flow["handler"],
        "step": flow.get("step_id"),
        "source": flow["context"].get("source"),
        "name": placeholders.get("name"),
    }


@StartFlow.handler
def start(draft: Draft, request: StartFlow) -> None:
    """Begin to set up an integration, or to change an entry."""
    ha = draft.home.ha
    if request.options and request.reconfigure:
        raise UsageError("Give only one of --options and --reconfigure")
    if request.options:
        entry = _entry_with_flow(ha, request.target, "options")
        body = {"handler": entry["entry_id"]}
        summary = f"Start the options flow of {entry['title']}"
    elif request.reconfigure:
        entry = _entry_with_flow(ha, request.target, "reconfigure")
        body = {"handler": entry["domain"], "entry_id": entry["entry_id"]}
        summary = f"Start the reconfigure flow of {entry['title']}"
    else:
        handlers = ha.rest("GET", "/api/config/config_entries/flow_handlers")
        body = {"handler": pick("integration", request.target, handlers, lambda name: [name])}
        summary = f"Start setting up {body['handler']}"
        draft.notes.append("An integration that has no questions is set up at once.")
    kind = "options" if request.options else "config"
    draft.act(SendToFlow(kind=kind, flow_id="", body=body), summary)


def _entry_with_flow(ha: HA, target: str, flow: str) -> Json:
    entry = find_entry(ha, target)
    if not entry[f"supports_{flow}"]:
        raise RefusedError(f"{entry['title']} has no {flow} flow")
    return entry


@AnswerFlow.handler
def step(draft: Draft, request: AnswerFlow) -> None:
    """Answer a menu or a form; fields that are left out keep what the form shows."""
    kind, now = _current(draft.home.ha, request.flow_id)
    if now["type"] == "menu":
        choices = list(now["menu_options"])
        hint = f"The menu has: {', '.join(choices)}."
        if len(request.pairs) != 1:
            raise UsageError("This step is a menu: name one choice", hint)
        choice = request.pairs[0].removeprefix("next_step_id=")
        body = {"next_step_id": pick("choice", choice, choices, lambda name: [name], hint)}
        shown = body
    elif now["type"] == "form":
        schema = now["data_schema"]
        values = answered(
            schema, current_values(schema), request.pairs, request.text, request.unset
        )
        body = to_send(schema, values)
        shown = hidden(values, [field.name for field in fields_of(schema) if field.secret])
    else:
        raise RefusedError(
            f"The flow is at a {now['type']} step, which takes no answer",
            f"See `handrail integration flows {request.flow_id}`.",
        )
    summary = f"Answer the step {now['step_id']} of {now['handler']}"
    draft.notes.append(f"Sends {readable(draft.home.masker.data(shown))}")
    draft.act(SendToFlow(kind=kind, flow_id=request.flow_id, body=body), summary)


@AbortFlow.handler
def abort(draft: Draft, request: AbortFlow) -> None:
    """Give up a flow."""
    kind, now = _current(draft.home.ha, request.flow_id)
    draft.act(EndFlow(kind=kind, flow_id=request.flow_id), f"Give up the flow of {now['handler']}")


@SendToFlow.handler
def send(home: Home, request: SendToFlow) -> FlowStep:
    """Start or answer a flow; a form that comes back with errors is a failure."""
    flow_id = request.flow_id
    path = FLOW_PATHS[request.kind]
    try:
        if flow_id:
            now = answer(home.ha, f"{path}/{flow_id}", request.body)
        else:
            now = home.ha.rest("POST", path, request.body)
    except RejectedError as error:
        error.hint = f"The flow {flow_id} is still open." if flow_id else ""
        raise
    described = describe(home, now, request.kind)
    if now["type"] == "abort" and now["reason"] not in _SUCCESSES:
        raise RejectedError(f"Home Assistant ended the flow: {now['reason']}")
    if now["type"] == "create_entry":
        entry_id = now["handler"] if request.kind == "options" else now["result"]["entry_id"]
        entry = settled(home.ha, entry_id)
        if entry is None:
            raise RejectedError("The flow ended, but Home Assistant has no such entry")
        described["entry"] = {
            "id": entry["entry_id"],
            "title": entry["title"],
            "state": entry["state"],
        }
    return described


@EndFlow.handler
def end(home: Home, request: EndFlow) -> EndedFlow:
    """Abort a flow."""
    home.ha.rest("DELETE", f"{FLOW_PATHS[request.kind]}/{request.flow_id}")
    return {"id": request.flow_id, "type": "abort", "reason": "given up"}
