"""Set up an integration, one form at a time."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, FileText, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, Listing, Look, Report
from handrail_commands.output.text import cell
from handrail_engine.errors import UsageError
from handrail_engine.protocol.flows import (
    AbortFlow,
    AnswerFlow,
    FlowStep,
    FormField,
    InspectFlow,
    ListWaitingFlows,
    StartFlow,
)

Entry = Annotated[str, Arg("its id, title or domain", metavar="ENTRY")]
Answers = Annotated[Sequence[str], Arg("a field and its value", metavar="KEY=VALUE")]
AnswerFile = Annotated[
    FileText | None, Arg("answers as YAML, which suits passwords; - is stdin", ("-f",), "FILE")
]
Unset = Annotated[Sequence[str], Arg("empty this field", metavar="KEY")]
_CHOICES_SHOWN = 12


def step_lines(step: FlowStep) -> Iterator[str]:
    """What a step asks for."""
    if step["menu"]:
        yield f"menu: {cell(step['menu'])}"
    for field in step["fields"]:
        yield _field_line(field)
    for key in ("errors", "url", "hints"):
        if step[key]:
            yield f"{key}: {cell(step[key])}"


def _field_line(field: FormField) -> str:
    marks = [field["type"]]
    if field["required"]:
        marks.append("required")
    if field["read_only"]:
        marks.append("read-only")
    about = ", ".join(filter(None, marks))
    if choices := field["choices"]:
        if len(choices) > _CHOICES_SHOWN:
            choices = [*choices[:_CHOICES_SHOWN], "..."]
        about += f": {cell(choices)}"
    value = "" if field["value"] is None else f" = {cell(field['value'])}"
    return f"  {cell(field['id'])}{value} ({about})"


def _state(step: FlowStep) -> Iterator[str]:
    if entry := step.get("entry"):
        yield f"Saved {cell(entry['title'])} as {entry['id']}; it is {entry['state']}."
    elif step["type"] == "abort":
        yield f"The flow has ended: {cell(step['reason'])}."
    else:
        yield f"Flow {step['id']} is at the {step['type']} step {cell(step['step'])}."
        yield from step_lines(step)
        answer = {"menu": "CHOICE", "form": "KEY=VALUE..."}.get(step["type"])
        if answer:
            yield f"Next: handrail integration step {step['id']} {answer} --confirm"


def _states(results: list[FlowStep]) -> Iterator[str]:
    for result in results:
        yield from _state(result)


@command("integration add", Effect.CHANGE, "integration add group --confirm")
def add(_ctx: Context, domain: Annotated[str, "the integration"]) -> Change:
    """Begin to set up an integration, and show its first step."""
    return Change([StartFlow(target=domain)], render=_states, is_prose=True)


@command("integration reconfigure", Effect.CHANGE, "integration reconfigure Lamps --options")
def reconfigure(
    _ctx: Context,
    entry: Entry,
    *,
    options: Annotated[bool, "walk through its options instead"] = False,
) -> Change:
    """Begin to change how an entry connects, and show the first step."""
    begin = StartFlow(target=entry, options=options, reconfigure=not options)
    return Change([begin], render=_states, is_prose=True)


@command(
    "integration step",
    Effect.CHANGE,
    "integration step 01JB2 name=Lamps entities=light.a,light.b --confirm",
    "integration step 01JB2 light --confirm",
)
def step(
    _ctx: Context,
    flow: Annotated[str, "the flow's id"],
    answers: Answers = (),
    *,
    file: AnswerFile = None,
    unset: Unset = (),
    abort: Annotated[bool, "give the flow up"] = False,
) -> Change:
    """Answer a form, or name a menu's choice. Fields left out keep the value shown."""
    if not abort:
        answer = AnswerFlow(flow_id=flow, pairs=answers, text=file, unset=unset)
        return Change([answer], render=_states, is_prose=True)
    if answers or file or unset:
        raise UsageError("--abort takes no answers")
    return Change([AbortFlow(flow_id=flow)], render=_states, is_prose=True)


@command("integration flows", Effect.READ, "integration flows", "integration flows 01JB2")
def inspect(ctx: Context, flow: Annotated[str | None, "the flow's id"] = None) -> Report | Listing:
    """Show what a flow asks for; without an id, list discoveries and expired logins."""
    if flow is None:
        columns = ("id", "handler", "name", "source", "step")
        return Listing(ctx.query(ListWaitingFlows()), columns, empty="No flow is waiting.")
    return Report(ctx.query(InspectFlow(flow_id=flow)), _state, narrow="--query", look=Look.PROSE)
