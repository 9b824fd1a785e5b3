"""A request that waits for approval, from the agent's side."""

from handrail.context import ClientContext
from handrail.transport.approval import Approval
from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.results import ChangeResult, Report
from handrail_commands.verbs.agent_tools import tool_result
from handrail_commands.verbs.arguments import RequestId
from handrail_commands.verbs.pictures import approved
from handrail_engine.errors import TimedOutError, UsageError


def _own(ctx: ClientContext, id: str) -> Approval:
    if not ctx.connection.instance.gateway:
        raise UsageError("This is for the agent that made the request", "See `gateway show`.")
    ctx.connection.companion.call("/api/status")  # a gateway that is down must not read as slow
    return Approval(ctx.connection, ctx.host, id.strip().lower(), ctx.options.timeout)


@command("gateway wait", Effect.READ, "gateway wait 3fa9c21e --timeout 60")
def wait(ctx: ClientContext, id: RequestId) -> ChangeResult | Report:
    """For an agent: wait for a request made with --no-wait. A timeout leaves it waiting."""
    outcome = _own(ctx, id).wait()
    ctx.host.progress("")
    if outcome is None:
        raise TimedOutError(f"Request {id} is still open", "Wait again.", code="still_open")
    if "camera" in outcome["details"]:
        return approved(ctx, outcome)
    if "tool" in outcome["details"]:
        ctx.options.json = True
        return tool_result(outcome)
    return ChangeResult(outcome)


@command("gateway withdraw", Effect.READ, "gateway withdraw 3fa9c21e")
def withdraw(ctx: ClientContext, id: RequestId) -> Report:
    """For an agent: take back a request made with --no-wait, unless it has run."""
    try:
        standing = _own(ctx, id).withdraw()
    except TimedOutError as error:
        if error.code not in ("withdrawn", "lapsed"):
            raise
        return Report({"id": id, "status": error.code})
    return Report({"id": id, "status": standing["status"]}, exit_code=1)
