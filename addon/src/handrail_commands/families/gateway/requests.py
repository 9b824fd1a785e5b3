"""Requests, from the guardian's side and from the agent's."""

from collections.abc import Iterator
from typing import Annotated, Literal

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, Listing, RawText
from handrail_commands.verbs.arguments import RequestId, Since, moment
from handrail_engine.protocol.gateway import (
    DecidedRequest,
    DecideRequest,
    ListAudit,
    ListPending,
    ShowRequest,
)
from handrail_engine.util.prose import some

_PARTS: dict[Literal["losses", "flags", "targets", "notes", "reasons", "backtest"], str] = {
    "losses": "loss",
    "flags": "cannot be checked",
    "targets": "reaches",
    "notes": "note",
    "reasons": "because",
    "backtest": "twin",
}


@command("gateway pending", Effect.READ, "gateway pending")
def pending(ctx: Context) -> Listing:
    """List the requests that wait for a person."""
    reply = ctx.query(ListPending())
    items = [{**item, "because": some(item["reasons"], 1)} for item in reply["items"]]
    columns = ["id", "agent", "expires", "title", "because", "flags"]
    if any(item.get("outdated") for item in reply["items"]):
        columns.append("outdated")
    return Listing(
        items, columns, empty="Nothing waits.", findings=bool(items), warnings=reply["problems"]
    )


@command("gateway show", Effect.READ, "gateway show 3fa9c21e")
def show(ctx: Context, id: RequestId) -> RawText:
    """Show a request with all that it reaches, and its whole diff."""
    request = ctx.query(ShowRequest(id=id))
    lines = [f"{request['id']} of {request['agent']} is {request['status']}: {request['title']}"]
    if request["status"] == "pending" and request.get("outdated"):
        lines.append(f"out of date: {request['outdated']}")
    for part, word in _PARTS.items():
        lines += [f"{word}: {item}" for item in request.get(part, ())]
    return RawText("\n".join([*lines, request.get("diff", "")]), request, is_diff=True)


def _decided(id: str, *, allow: bool) -> Change:
    def said(results: list[DecidedRequest]) -> Iterator[str]:
        return (f"The request is {result['status']}." for result in results)

    return Change([DecideRequest(id=id, allow=allow)], render=said)


@command("gateway approve", Effect.ACTION, "gateway approve 3fa9c21e")
def approve(_ctx: Context, id: RequestId) -> Change:
    """Let a waiting request run, and say how it ended."""
    return _decided(id, allow=True)


@command("gateway deny", Effect.ACTION, "gateway deny 3fa9c21e")
def deny(_ctx: Context, id: RequestId) -> Change:
    """Refuse a waiting request."""
    return _decided(id, allow=False)


@command("gateway audit", Effect.READ, "gateway audit --since 24h")
def audit(
    ctx: Context,
    *,
    agent: Annotated[str, Arg("only this agent's", metavar="NAME")] = "",
    since: Since = "",
) -> Listing:
    """List every request with its verdict, approver and outcome, newest first."""
    items = ctx.query(ListAudit(agent=agent, since=since and moment(since)))
    columns = ["id", "time", "agent", "status", "approver", "title"]
    return Listing(items, columns, narrow="--agent or --since")
