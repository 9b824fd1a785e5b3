"""Stored runs of automations and scripts."""

from collections.abc import Iterator
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Listing, Look, Report
from handrail_commands.output.text import as_json, cell
from handrail_commands.verbs.views import at, readable, short
from handrail_engine.protocol.diagnosis import ListTraces, ShowTrace, TraceDetails, TraceStep
from handrail_engine.util.times import brief


@command("trace ls", Effect.READ, "trace ls", "trace ls porch")
def ls(
    ctx: Context, target: Annotated[str, Arg("only this automation's or script's", (), "ID")] = ""
) -> Listing:
    """List stored runs, newest first."""
    items = ctx.query(ListTraces(target=target))["items"]
    columns = ["id", "time", "of", "result", "error"]
    return Listing(readable(ctx, items, "time"), columns, narrow="an automation's id")


@command("trace show", Effect.READ, "trace show 15d85471", "trace show porch --full")
def show(
    ctx: Context,
    target: Annotated[
        str, Arg("a trace's id, or an automation or script for its newest", (), "ID")
    ],
) -> Report:
    """Show a run step by step. --full adds HA's whole trace, with variables and config."""
    trace = ctx.query(ShowTrace(target=target, full=ctx.options.full))
    return Report(trace, _steps, look=Look.PLAIN if ctx.options.full else Look.PROSE)


def _steps(data: TraceDetails) -> Iterator[str]:
    yield f"trace {data['id']} of {data['of']} at {brief(data['time'])}: {data['result']}"
    heads = {
        "trigger": data.get("fired_by") or data["trigger"],
        "no real change": data.get("no_real_change"),
        "error": data["error"],
    }
    for key, text in heads.items():
        if text:
            yield f"{key}: {short(text, 400)}"
    for step in data["steps"]:
        yield f"{step['path']} {short(step['step'], 100)}".strip() + f"{at(step)}{_outcome(step)}"
    if "trace" in data:
        yield as_json(data["trace"], pretty=True)


def _outcome(step: TraceStep) -> str:
    facts = []
    for key, value in step["result"].items():
        facts.append(cell(value) if key == "result" else f"{key} {cell(value)}")
    if step["error"]:
        facts.append(f"error: {step['error']}")
    if step["child"]:
        facts.append(f"trace {step['child']}")
    if not facts:
        return ""
    return f" -> {short(', '.join(facts))}"
