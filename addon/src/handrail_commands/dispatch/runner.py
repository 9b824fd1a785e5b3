"""Run a parsed command. Every front end comes through here."""

import time
from pathlib import Path
from typing import Any

from handrail_commands.framework.command import BACKUP_SECONDS, Effect, FileText, InlineText, Param
from handrail_commands.framework.context import Context
from handrail_commands.framework.host import Host
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.previews import Previewed
from handrail_commands.framework.results import Change, ChangeResult, Result
from handrail_engine.errors import (
    ConflictError,
    HandrailError,
    LimitError,
    LossError,
    RefusedError,
    UsageError,
)
from handrail_engine.protocol.reports import Preview


def require_same_home(invocation: Invocation) -> None:
    """In a session with one home: refuse a line that would leave it, or act on this machine."""
    options = invocation.options
    if invocation.effect is Effect.LOCAL:
        raise RefusedError(f"`{invocation.command.name}` can only be run from a shell")
    if options.dir or options.config_dir or options.all:
        raise RefusedError("The home is fixed here: --dir, --config-dir and --all are refused")


def run(invocation: Invocation, ctx: Context) -> Result:
    """Run a command; a Change that it returns is previewed or applied as the options say."""
    host = ctx.host
    options = invocation.options
    if options.query:
        from handrail_commands.output.narrow import compile_query

        compile_query(options.query)  # a mistake must show before a write, not after it
    if options.backtest and options.writes(invocation.effect):
        raise UsageError(
            "--backtest goes with a preview. Nothing was changed",
            "Leave out --confirm; for an action, add --dry-run.",
        )
    result = call(invocation, ctx, host)
    if not isinstance(result, Change):
        return result
    if options.writes(invocation.effect):
        return _apply(invocation, ctx, result)
    preview = ctx.preview(result)
    if options.backup and preview["steps"]:
        preview["notes"].append("A backup is made first.")
    if options.backtest and preview["steps"]:
        from handrail_commands.framework.backtests import of_change

        preview["backtest"] = of_change(ctx, result)
    return ChangeResult(preview, apply_by=_keep(invocation, host, result, preview))


def _apply(invocation: Invocation, ctx: Context, result: Change) -> Result:
    host = ctx.host
    options = invocation.options
    if host.previews and options.plan:
        host.previews.forget(options.plan)
    host.progress("Working...")
    try:
        note = _back_up(ctx, result) if options.backup else ""
        with result.meanwhile():
            outcome = ctx.apply(result, options.plan)
        if note:
            outcome["notes"] = [*outcome["notes"], note]
        plain = ChangeResult(outcome, result.render, is_prose=result.is_prose)
        answer = result.answer(outcome) if result.answer else plain
    except LossError as error:
        if line := _keep(invocation, host, result, error.fields["preview"]):
            error.hint = f"Try again later, or accept that with: {line}"
        raise
    finally:
        host.progress("")
    if isinstance(answer, ChangeResult):
        return answer._replace(seen=result.previewed is not None)
    return answer


def _keep(invocation: Invocation, host: Host, change: Change, preview: Preview) -> str:
    """Keep a preview for `confirm`, and return the line that applies it, if there is one."""
    if host.previews is None or host.has_asked or not preview["steps"]:
        return ""
    previewed = Previewed(
        command=invocation.command.name,
        arguments=invocation.arguments,
        stdin=host.sent_text(),
        backup=invocation.options.backup,
        folder=str(host.folder.absolute()),
        time=time.time(),
    )
    return host.previews.keep(preview["plan"], change.previewed or previewed)


def _back_up(ctx: Context, change: Change) -> str:
    """Make a backup, unless the change would fail or do nothing; say which it is."""
    from handrail_engine.protocol.backups import CreateBackup

    if ctx.is_agent:
        raise RefusedError("An agent cannot make backups", "Leave out --backup.")
    plan = ctx.preview(change)
    if ctx.options.plan.partition("-")[0] not in ("", plan["plan"].partition("-")[0]):
        raise ConflictError(
            f"The plan is now {plan['plan']}, not {ctx.options.plan}. Nothing was written",
            "Preview the change again.",
            code="plan_changed",
        )
    if not plan["steps"]:
        return ""
    ctx.allow(ctx.options.timeout or BACKUP_SECONDS)
    name = f"Before: {plan['title']}"[:60]
    try:
        (made,) = ctx.apply(Change([CreateBackup(name=name)]))["results"]
    except HandrailError as error:
        error.message = f"The change was not made, for want of a backup. {error.message}"
        raise
    ctx.allow(ctx.seconds)
    return f"The backup {made['id']} was made first."


def call(invocation: Invocation, ctx: Context, host: Host) -> Result | Change:
    """Read a command's file parameters as the host allows, and call its function."""
    command = invocation.command
    arguments = {p.name: _load(host, p, invocation.arguments[p.name]) for p in command.params}
    ctx.host = host
    result: Result | Change = command.function(ctx, **arguments)
    return result


def _load(host: Host, param: Param, value: Any) -> Any:
    if isinstance(value, list):
        return [_load(host, param, item) for item in value]
    if not isinstance(value, str):
        return value
    try:
        value.encode()
    except UnicodeEncodeError:
        raise UsageError(f"{param.metavar} is not valid UTF-8") from None
    if param.type is Path:
        return host.path(value)
    if param.type is FileText:
        return FileText(host.read(value))
    if param.type is InlineText:
        inline = value != "-" and not value.startswith("@")
        return InlineText(value if inline else host.read(value.removeprefix("@")))
    return value


def as_error(error: BaseException) -> HandrailError:
    """Whatever a command raised, as an error that can be shown instead of a traceback."""
    if isinstance(error, HandrailError):
        return error
    if isinstance(error, RecursionError):
        return LimitError("The input or the reply is nested too deeply")
    if isinstance(error, OSError):
        return HandrailError(str(error), code="io")
    return HandrailError(
        f"Handrail failed with {type(error).__name__}: {error}",
        "A garbled reply or a bug. HANDRAIL_DEBUG=1 shows where.",
        code="internal",
    )
