"""The journal of changes; many edits as one transaction."""

import shlex
from typing import Annotated, Any

from handrail_commands.framework.command import Arg, Effect, FileText, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, Listing, RawText
from handrail_commands.output.moments import as_clock_times
from handrail_commands.output.text import fields
from handrail_commands.verbs.journals import all_changes, find_change
from handrail_commands.verbs.views import without
from handrail_engine.errors import HandrailError, NotFoundError, UsageError
from handrail_engine.protocol.changes import ShowChange, ShowClientChange
from handrail_engine.protocol.requests import Edit, Where
from handrail_engine.util.masking import mask_keys

_EDIT_FORM = "An edit is a command line, or a mapping with `run` (the line) and `stdin`."


@command("change ls", Effect.READ, "change ls --top 5")
def ls(ctx: Context) -> Listing:
    """List what was done through Handrail, newest first."""
    rows, skipped = all_changes(ctx)
    for row in rows:
        row["time"] = row["time"][:19] + row["time"][23:]
    columns = ("id", "time", "status", "actor", "title", "note", "ending")
    return Listing(rows, columns, skipped, "--top", "No changes yet.")


@command("change show", Effect.READ, "change show 3fa9c21e")
def show(
    ctx: Context, change: Annotated[str, "its id; by default the newest still in force"] = ""
) -> RawText:
    """Show one change: who made it, how it ended, and its diff."""
    row = find_change(ctx, change)
    if row is None:
        raise NotFoundError("No change is in force", "See `handrail change ls`.")
    if row["journal"] == "client":
        details = ctx.query(ShowClientChange(change=row["id"]))
    else:
        details = ctx.query(ShowChange(change=row["id"]))
    masked = mask_keys(details) | {"diff": details["diff"]}
    head = without(masked, "diff", "in_force", "plan")
    return RawText(
        "\n".join([*fields(as_clock_times(head)), details["diff"]]), masked, is_diff=True
    )


@command("change apply", Effect.CHANGE, "change apply -f edits.yaml")
def apply(
    ctx: Context,
    *,
    file: Annotated[FileText, Arg("a YAML or JSON list of edits; - reads stdin", ("-f",), "FILE")],
) -> Change:
    """Make many edits as one change: one plan, one reload per domain, one undo.

    Each edit is the command line of a change, without `handrail`. Where that reads `-f -`,
    write {run: LINE, stdin: TEXT OR YAML}.
    """
    from handrail_engine.tree import parse_value

    listed = parse_value(file)
    if isinstance(listed, dict) and listed.keys() == {"edits"}:
        listed = listed["edits"]
    if not isinstance(listed, list) or not listed:
        raise UsageError("The file must hold a list of edits", _EDIT_FORM)
    parts = []
    for number, item in enumerate(listed, 1):
        try:
            parts.append(_part(ctx, item))
        except HandrailError as error:
            error.message = f"Edit {number}: {error.message}"
            raise
    if len({part.runs_in is Where.CLIENT_ONLY for part in parts}) > 1:
        raise UsageError("Edits to apps or backups cannot share a change with other edits")
    edits: list[Edit] = []
    for part in parts:
        edits += part.edits
    return Change(edits)


def _part(ctx: Context, item: Any) -> Change:
    from handrail_commands.dispatch.parser import parse_line
    from handrail_commands.dispatch.runner import call
    from handrail_commands.framework.invocation import Invocation
    from handrail_engine.tree import dump

    if isinstance(item, str):
        item = {"run": item}
    if not isinstance(item, dict) or not item.keys() <= {"run", "stdin"} or "run" not in item:
        raise UsageError("This is not an edit", f"{_EDIT_FORM} Quote a line that holds `: `.")
    line = item["run"]
    stdin = item.get("stdin")
    parsed = parse_line(
        ctx.commands, shlex.join(map(str, line)) if isinstance(line, list) else str(line)
    )
    if not isinstance(parsed, Invocation) or parsed.effect is not Effect.CHANGE:
        raise UsageError(f"`{line}` is not a change")
    if parsed.command.name == "change apply" or parsed.options.given():
        raise UsageError("An edit takes no global options, and cannot be `change apply`")
    text = stdin if stdin is None or isinstance(stdin, str) else dump(stdin)
    built = call(parsed, ctx, ctx.host.with_stdin(text))
    if not isinstance(built, Change):
        raise UsageError(f"`{line}` cannot be part of a larger change")
    return built
