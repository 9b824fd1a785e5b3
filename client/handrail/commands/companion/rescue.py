"""Why Home Assistant is not running, asked of the add-on alone."""

from collections.abc import Iterator

from handrail.context import ClientContext
from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.results import Look, Report
from handrail_engine.protocol.rescue import GetRescueReport, RescueReport

_STATES = {"running": "running", "recovery": "in recovery mode", "down": "down"}


@command("companion rescue", Effect.READ, "companion rescue")
def rescue(ctx: ClientContext) -> Report:
    """Say why Core did not start: its last errors, and the files that do not parse.

    With COMPANION_URL this works while Core is down, and so do `change ls`, `undo`,
    `config file`, `config patch`, `config write` and `restart`.
    """
    report = ctx.query(GetRescueReport())
    shown = {key: value for key, value in report.items() if key != "skipped"}
    trouble = report["core"] != "running" or bool(report["broken_files"])
    return Report(shown, _render, report["skipped"], findings=trouble, look=Look.PROSE)


def _render(data: RescueReport) -> Iterator[str]:
    yield f"Home Assistant is {_STATES[data['core']]}."
    for problem in data["broken_files"]:
        yield f"Does not parse: {problem}"
    if data["errors"]:
        yield "Errors since its last start:"
    for error in data["errors"]:
        yield "  " + " ".join(error["message"].split())
    if data["core"] != "running":
        yield "Next: `handrail change ls`; `undo` or `config patch`; then `handrail restart`."
