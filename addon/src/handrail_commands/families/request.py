"""Run one of the simple tools; `tools` lists them."""

from collections.abc import Sequence
from typing import Annotated, Any

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, ChangeResult, Listing, Report
from handrail_commands.verbs.actions import read_by_action
from handrail_commands.verbs.agent_tools import TOOLS, tool_result
from handrail_commands.verbs.arguments import pairs
from handrail_engine.errors import UsageError
from handrail_engine.protocol.reports import ReportStatus, as_outcome
from handrail_engine.protocol.requests import Edit, Query
from handrail_engine.protocol.services import ReadByAction, is_reading
from handrail_engine.protocol.tools import (
    CallByTool,
    FireEvent,
    GetConfig,
    GetHistory,
    GetLogbook,
    GetServices,
    GetState,
    GetStates,
    RenderForModel,
    RenderTemplate,
)
from handrail_engine.util.names import pick

_READS: dict[str, type[Query[Any]]] = {
    "ha_get_state": GetState,
    "ha_get_states": GetStates,
    "ha_get_services": GetServices,
    "ha_get_history": GetHistory,
    "ha_get_logbook": GetLogbook,
    "ha_get_config": GetConfig,
}


def _only_reads(arguments: dict[str, Any]) -> bool:
    tool = arguments["tool"]
    if tool != "ha_call_service":
        return tool in (*_READS, "ha_render_template")
    given = dict(word.partition("=")[::2] for word in arguments["values"])
    return is_reading(f"{given.get('domain')}.{given.get('service')}")


@command(
    "request",
    Effect.ACTION,
    "request ha_get_state entity_id=light.porch",
    "request ha_call_service domain=light service=turn_on entity_id=light.porch brightness=80",
    only_reads=_only_reads,
)
def request(
    ctx: Context,
    tool: Annotated[str, "such as ha_get_state"],
    values: Annotated[Sequence[str], Arg("its arguments", metavar="KEY=VALUE")] = (),
) -> Change | Listing | Report:
    """Run one of the simple tools and print JSON. It waits for approval where that is needed."""
    ctx.options.json = True
    name = pick("tool", tool, TOOLS, lambda known: [known], "See `handrail tools`.")
    about = TOOLS[name]
    given = pairs(values)
    if missing := [key for key in about.required if not given.get(key)]:
        raise UsageError(f"{name} needs {' and '.join(f'{key}=...' for key in missing)}")
    if not about.more and (extra := given.keys() - {*about.required, *about.optional}):
        raise UsageError(f"{name} does not take {', '.join(sorted(extra))}")
    if edit := _edit_for(name, given):
        if ctx.options.dry_run or not _only_reads({"tool": tool, "values": values}):
            return Change([edit], answer=tool_result)
        return _read(ctx, edit)
    reply = ctx.query(_READS[name](**given))
    if isinstance(reply, list):
        return Listing(reply, ["id"])
    return Report(reply)


def _read(ctx: Context, edit: Edit) -> Report:
    """A tool that changes nothing, though a gateway's policy may have a say in it."""
    if isinstance(edit, CallByTool):
        result = read_by_action(ctx, ReadByAction(action=edit.action, words=edit.words))
        if isinstance(result, ChangeResult):
            return tool_result(as_outcome(result.data))
        return Report({"status": ReportStatus.DONE, **result.data["results"][0]})
    if isinstance(edit, RenderTemplate) and not ctx.is_agent:
        if ctx.host.for_model:
            value = ctx.query(RenderForModel(template=edit.template))["result"]
        else:
            value = ctx.ha.render(edit.template)
        return Report({"status": ReportStatus.DONE, "result": value})
    outcome = ctx.apply(Change([edit]))
    ctx.host.progress("")
    return tool_result(outcome)


def _edit_for(tool: str, given: dict[str, str]) -> Edit | None:
    """The edit of a tool that the policy judges."""
    if tool == "ha_call_service":
        action = f"{given.pop('domain')}.{given.pop('service')}"
        return CallByTool(action=action, words=given)
    if tool == "ha_render_template":
        return RenderTemplate(template=given["template"])
    if tool == "ha_fire_event":
        return FireEvent(event_type=given.pop("event_type"), data=given)
    return None
