"""Apply a recent preview."""

from pathlib import Path
from typing import Annotated

from handrail_commands.dispatch.runner import call
from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.results import Change
from handrail_engine.errors import ConflictError, NotFoundError, UsageError


@command("confirm", Effect.ACTION, "confirm 5d1c0a7be2f4")
def confirm(ctx: Context, plan: Annotated[str, "the id that the preview printed"]) -> Change:
    """Apply a preview of the last hour, once, and accept the losses that it named.

    It is refused if the change would no longer be exactly what was shown.
    """
    plan = plan.strip().lower()
    if ctx.options.plan not in ("", plan):
        raise UsageError("--plan names another plan", "Leave it out.")
    previewed = ctx.host.previews.recall(plan) if ctx.host.previews else None
    if previewed is None:
        raise NotFoundError(
            f"No preview {plan} is kept for this home: it is over an hour old, or has been used",
            "Preview the change again. `handrail change ls` says what has been done."
            " A preview with --all is applied by its own line, with --confirm --plan ID.",
        )
    family = ctx.commands.family(previewed.command.partition(" ")[0])
    original = Invocation(family.commands[previewed.command], previewed.arguments, ctx.options)
    ctx.options.plan = plan
    ctx.options.backup |= previewed.backup
    ctx.seconds = original.seconds
    host = ctx.host.with_stdin(previewed.stdin)
    host.folder = Path(previewed.folder)
    change = call(original, ctx, host)
    if not isinstance(change, Change):
        raise ConflictError(
            f"`{previewed.command}` no longer has that to do. Nothing was written",
            "Preview the change again.",
            code="plan_changed",
        )
    return change._replace(previewed=previewed)
