"""Helpers: input_*, counter, timer, schedule, utility meters, groups, thresholds and the like."""

from collections.abc import Sequence
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, FileText, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change
from handrail_commands.verbs.arguments import pairs
from handrail_commands.verbs.entries import Into, Kind, NewId, edit_verbs, ls_verb
from handrail_engine.protocol.helpers import CreateHelper

KIND = Kind("helper", "helper", "helper", "input_number.target", "max", "25")
COMMANDS = [ls_verb(KIND), *(verb for verb in edit_verbs(KIND) if verb.name != "helper create")]


@command(
    "helper create",
    Effect.CHANGE,
    "helper create -f new.yaml",
    "helper create input_boolean name=Guests",
    "helper create utility_meter name='Daily energy' source=sensor.meter cycle=daily",
    "helper create group name=Lamps entities=light.hall,light.porch",
)
def create(
    _ctx: Context,
    kind: Annotated[str | None, "such as input_number, utility_meter, group or threshold"] = None,
    values: Annotated[Sequence[str], Arg("a field and its value", metavar="KEY=VALUE")] = (),
    *,
    file: Annotated[FileText | None, Arg("the YAML; - reads stdin", ("-f",), "FILE")] = None,
    domain: Annotated[str | None, "the same as KIND"] = None,
    id: NewId = None,
    into: Into = None,
    ui: Annotated[bool, "make it a UI helper instead of YAML"] = False,
) -> Change:
    """Add a helper. With only its kind, the error lists the fields that it takes."""
    if kind and "=" in kind:
        values = [kind, *values]
        kind = None
    edit = CreateHelper(
        domain=kind or domain, values=pairs(values), text=file, key=id, into=into, ui=ui
    )
    return Change([edit])
