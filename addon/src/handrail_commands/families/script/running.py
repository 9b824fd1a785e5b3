"""Diagnose and run scripts."""

from typing import Annotated

from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change
from handrail_commands.verbs.actions import Data, Force, Return, ToEnd, Words, call, json_object
from handrail_commands.verbs.arguments import pairs
from handrail_commands.verbs.entries import Target
from handrail_commands.verbs.runs import read_verbs
from handrail_engine.errors import UsageError
from handrail_engine.protocol.services import CallAction

from .editing import KIND

COMMANDS = read_verbs(KIND)


@command("script run", Effect.ACTION, "script run good_night", "script run dim level=30")
def run(
    ctx: Context,
    target: Target,
    values: Words = (),
    *,
    data: Data = None,
    return_: Return = False,
    no_wait: Annotated[bool, "only start it"] = False,
    to_end: ToEnd = False,
    force: Force = False,
) -> Change:
    """Run a script, and say what changed and how it ended or where it waits."""
    if not target.strip():
        raise UsageError("Name a script")
    if no_wait and (return_ or to_end):
        raise UsageError("--return and --to-end need to wait")
    ctx.options.no_wait |= no_wait  # nor then for an approval
    edit = CallAction(
        script=target,
        wait=not no_wait,
        return_response=return_,
        data=json_object(data),
        words=pairs(values),
        force=force,
        until_waiting=not (no_wait or return_ or to_end),
    )
    return call(edit)
