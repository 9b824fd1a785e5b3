"""A request that waits for approval, from the agent's side."""

from collections.abc import Iterator

from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import ChangeResult, Report
from handrail_commands.output.render import still_open
from handrail_commands.verbs.actions import call_lines
from handrail_commands.verbs.agent_tools import tool_result
from handrail_commands.verbs.arguments import RequestId
from handrail_commands.verbs.pictures import approved
from handrail_engine.errors import TimedOutError, UsageError
from handrail_engine.protocol.reports import OpenRequest, has_ended


def _own(ctx: Context, id: str) -> str:
    if not ctx.is_agent:
        raise UsageError("This is for the agent that made the request", "See `gateway show`.")
    return id.strip().lower()


@command("gateway wait", Effect.READ, "gateway wait 3fa9c21e --timeout 60")
def wait(ctx: Context, id: RequestId) -> ChangeResult | Report:
    """For an agent: wait for a request that is still open. A timeout leaves it waiting."""
    answer = ctx.await_request(_own(ctx, id))
    ctx.host.progress("")
    if answer is None or not has_ended(answer):
        if answer is None or ctx.options.timeout:
            raise TimedOutError(f"Request {id} is still open", "Wait again.", code="still_open")
        return Report(answer, _open, is_open=True)
    if "camera" in answer["details"]:
        return approved(ctx, answer)
    if "tool" in answer["details"]:
        ctx.options.json = True
        return tool_result(answer)
    only_calls = len(answer["details"].get("calls", ())) == len(answer.get("results", ()))
    return ChangeResult(answer, call_lines if only_calls else None, seen=ctx.host.for_model)


def _open(request: OpenRequest) -> Iterator[str]:
    yield still_open(request["status"], request["id"])


@command("gateway withdraw", Effect.READ, "gateway withdraw 3fa9c21e")
def withdraw(ctx: Context, id: RequestId) -> Report:
    """For an agent: take back a request that is still open, unless it has run."""
    try:
        standing = ctx.withdraw_request(_own(ctx, id))
    except TimedOutError as error:
        if error.code not in ("withdrawn", "lapsed"):
            raise
        return Report({"id": id, "status": error.code})
    return Report({"id": id, "status": standing["status"]}, exit_code=1)
