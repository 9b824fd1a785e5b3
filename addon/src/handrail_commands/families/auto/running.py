"""Diagnose, trigger and switch automations."""

from typing import Annotated

from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change
from handrail_commands.verbs.actions import ToEnd, call
from handrail_commands.verbs.entries import Target
from handrail_commands.verbs.runs import read_verbs
from handrail_engine.protocol.services import CallAction

from .editing import KIND

COMMANDS = read_verbs(KIND)


@command("auto trigger", Effect.ACTION, "auto trigger porch", "auto trigger porch --conditions")
def trigger(
    _ctx: Context,
    target: Target,
    *,
    conditions: Annotated[bool, "test its conditions first; HA otherwise skips them"] = False,
    to_end: ToEnd = False,
) -> Change:
    """Run an automation's actions now, and say how the run ended or where it waits."""
    data = {"skip_condition": False} if conditions else {}
    edit = CallAction(
        action="automation.trigger", data={"entity_id": [target], **data}, until_waiting=not to_end
    )
    return call(edit)


@command("auto enable", Effect.ACTION, "auto enable porch")
def enable(_ctx: Context, target: Target) -> Change:
    """Turn an automation on."""
    return call(CallAction(action="automation.turn_on", data={"entity_id": [target]}))


@command("auto disable", Effect.ACTION, "auto disable porch")
def disable(_ctx: Context, target: Target) -> Change:
    """Turn an automation off, which also stops a run in progress."""
    return call(CallAction(action="automation.turn_off", data={"entity_id": [target]}))
