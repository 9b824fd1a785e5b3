"""Template entities, in YAML or made in the UI; render Jinja."""

from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, FileText, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, ChangeResult, RawText
from handrail_commands.output.text import as_json
from handrail_commands.verbs.entries import Kind, edit_verbs, ls_verb
from handrail_engine.errors import UsageError
from handrail_engine.protocol.reports import ReportStatus
from handrail_engine.protocol.tools import RenderForModel, RenderTemplate
from handrail_engine.util.masking import mask_keys

KIND = Kind("tpl", "template", "template entity", "dew_point", "unit_of_measurement", "°C")
COMMANDS = [ls_verb(KIND), *edit_verbs(KIND)]


@command("tpl eval", Effect.READ, "tpl eval \"{{ states('sun.sun') }}\"", "tpl eval -f test.jinja")
def evaluate(
    ctx: Context,
    template: Annotated[str | None, "the Jinja"] = None,
    *,
    file: Annotated[
        FileText | None, Arg("read it from a file; - is stdin", ("-f",), "FILE")
    ] = None,
) -> RawText | ChangeResult:
    """Have Home Assistant render a template. An undefined name is an error."""
    if (template is None) == (file is None):
        raise UsageError("Give the template either in place or with -f")
    source = template or file or ""
    if ctx.is_agent:  # an agent's Jinja is rendered only as the policy says
        outcome = ctx.apply(Change([RenderTemplate(template=source)]))
        ctx.host.progress("")
        if outcome["status"] != ReportStatus.DONE:
            return ChangeResult(outcome)
        value = outcome["results"][0]["result"]
    elif ctx.host.for_model:
        value = ctx.query(RenderForModel(template=source))["result"]
    else:
        value = mask_keys(ctx.ha.render(source))
    text = as_json(value) if isinstance(value, dict | list) else str(value)
    return RawText(f"{text}\n", {"result": value})
