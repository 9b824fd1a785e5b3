"""Leave old syntax behind."""

from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change
from handrail_engine.protocol.modernize import Modernize

Target = Annotated[
    str | None,
    Arg("an automation, script, template entity or file; by default all", metavar="ID"),
]


@command(
    "config modernize",
    Effect.CHANGE,
    "config modernize",
    "config modernize sensor.old_style",
    "config modernize --config-dir .",
)
def modernize(_ctx: Context, target: Target = None) -> Change:
    """Move `platform: template` entities under `template:`, and update old keys.

    Entity ids, unique ids, history and comments stay. What has no exact modern form is named.
    """
    return Change([Modernize(target=target)])
